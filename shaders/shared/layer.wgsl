// Jets times a layer's weights, for the forward and backward kernels. The kernel supplies `finish`.
//
// A thread's rows are a few items by JOINED planes. With JOINED above 1 an item is an example, whose
// planes meet in the epilogue. Otherwise each row of the PLANES planes is an item of its own.

// Read: rows of DEPTH values.
@group(1) @binding(0) var<storage, read> source: array<vec4f>;
// Read: every tensor. The weights are at WEIGHTS, one row of WEIGHT_STRIDE vectors for each input.
@group(1) @binding(1) var<storage, read> tensors: array<vec4f>;
// Written: rows of COLUMNS values.
@group(1) @binding(2) var<storage, read_write> result: array<vec4f>;
// Read and written: a in plane 0, and in the others the notes that `Gate` in src/op describes.
@group(1) @binding(3) var<storage, read_write> memo: array<vec4f>;

const SOURCE_STRIDE = (DEPTH + 3u) / 4u;
const STRIDE = (COLUMNS + 3u) / 4u;
const LEFT_ALONG_DEPTH = true;
const RIGHT_ALONG_DEPTH = TRANSPOSED;

fn item_count() -> u32 {
    return PLANES / JOINED * clock.live;
}

// Rows past the end repeat the last item; their sums are never stored.
fn row_of(tile_row: u32) -> u32 {
    return jet_row(FIRST_PLANE + tile_row % JOINED, min(tile_row / JOINED, item_count() - 1u));
}

fn left_quad(first_row: u32, depth: u32, end: u32) -> mat4x4f {
    var quad: mat4x4f;
    if depth < end {
        for (var row = 0u; row < 4u; row++) { // unroll
            quad[row] = source[row_of(first_row + row) * SOURCE_STRIDE + depth / 4u];
        }
    }
    return quad;
}

fn right_quad(depth: u32, vector: u32, end: u32) -> mat4x4f {
    let corner = select(vec2u(depth, vector), vec2u(4u * vector, depth / 4u), TRANSPOSED);
    var quad: mat4x4f;
    for (var row = 0u; row < 4u; row++) { // unroll
        if corner.x + row < select(DEPTH, COLUMNS, TRANSPOSED) && corner.y < WEIGHT_STRIDE {
            quad[row] = tensors[WEIGHTS + (corner.x + row) * WEIGHT_STRIDE + corner.y];
        }
    }
    if TRANSPOSED {
        quad = transpose(quad);
        for (var row = 0u; row < 4u; row++) { // unroll
            quad[row] = select(vec4f(0.0), quad[row], depth + row < end);
        }
    }
    return quad;
}

fn see_right_tile(local: u32, first_row: u32, depth: u32) {}

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let tiles_across = (STRIDE + TILE_VECTORS - 1u) / TILE_VECTORS;
    let first_row = group_index(thread) / tiles_across * TILE_ROWS;
    let first_vector = group_index(thread) % tiles_across * TILE_VECTORS;
    multiply(thread.local, first_row, first_vector, 0u, DEPTH);

    for (var own = 0u; own < ITEMS; own++) { // unroll
        let item = (first_row + thread.local / ACROSS * ROWS) / JOINED + own;
        for (var vector = 0u; vector < VECTORS; vector++) { // unroll
            let column = first_vector + vector_in_tile(thread.local, vector);
            var jet: array<vec4f, JOINED>;
            for (var plane = 0u; plane < JOINED; plane++) { // unroll
                jet[plane] = sums[own * JOINED + plane][vector];
            }
            if item < item_count() && column < STRIDE {
                finish(jet_row(FIRST_PLANE, item), column, jet);
            }
        }
    }
}
