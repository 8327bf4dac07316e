// One layer's gradient: δW += leftᵀ right over the rows of all planes, and δb += Σ δa.
//
// The result is small and the sum long, so the sum is cut into SPLITS parts, each with its own workgroups and
// its own slot. The update adds the slots in a fixed order.

// Read: the layer's inputs z, and its adjoints δ; the other way round for tied weights.
@group(1) @binding(0) var<storage, read> left: array<vec4f>;
@group(1) @binding(1) var<storage, read> right: array<vec4f>;
// Added to: each tensor's slots, one after another.
@group(1) @binding(2) var<storage, read_write> gradient: array<vec4f>;

const LEFT_STRIDE = (LEFT_WIDTH + 3u) / 4u;
const STRIDE = (COLUMNS + 3u) / 4u;
const LEFT_ALONG_DEPTH = false;
const RIGHT_ALONG_DEPTH = false;

var<private> bias_sums: array<vec4f, VECTORS>;

fn left_quad(first_row: u32, depth: u32, end: u32) -> mat4x4f {
    var quad: mat4x4f;
    for (var row = 0u; row < 4u; row++) { // unroll
        if depth + row < end && first_row < LEFT_WIDTH {
            quad[row] = left[(depth + row) * LEFT_STRIDE + first_row / 4u];
        }
    }
    return transpose(quad);
}

fn right_quad(depth: u32, vector: u32, end: u32) -> mat4x4f {
    var quad: mat4x4f;
    for (var row = 0u; row < 4u; row++) { // unroll
        if depth + row < end && vector < STRIDE {
            quad[row] = right[(depth + row) * STRIDE + vector];
        }
    }
    return quad;
}

fn sums_bias(local: u32, first_row: u32) -> bool {
    return HAS_BIAS && first_row == 0u && local < ACROSS;
}

// The bias's gradient is the sum of plane 0, which passes through the tile anyway.
fn see_right_tile(local: u32, first_row: u32, depth: u32) {
    if sums_bias(local, first_row) {
        for (var row = 0u; row < SLICE && depth + row < clock.live; row++) {
            for (var vector = 0u; vector < VECTORS; vector++) { // unroll
                bias_sums[vector] += right_tile[row * TILE_VECTORS + vector_in_tile(local, vector)];
            }
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let tiles_across = (STRIDE + TILE_VECTORS - 1u) / TILE_VECTORS;
    let tiles = tiles_across * max(1u, (LEFT_WIDTH + TILE_ROWS - 1u) / TILE_ROWS);
    let split = group_index(thread) / tiles;
    let first_row = group_index(thread) % tiles / tiles_across * TILE_ROWS;
    let first_vector = group_index(thread) % tiles_across * TILE_VECTORS;
    let depth = PLANES * clock.live;
    let part = (depth + SPLITS * SLICE - 1u) / (SPLITS * SLICE) * SLICE;
    if split * part >= depth {
        return;
    }
    multiply(thread.local, first_row, first_vector, split * part, min(depth, (split + 1u) * part));

    for (var vector = 0u; vector < VECTORS; vector++) { // unroll
        let column = first_vector + vector_in_tile(thread.local, vector);
        for (var own = 0u; own < ROWS; own++) { // unroll
            let row = first_row + thread.local / ACROSS * ROWS + own;
            if row < LEFT_WIDTH && column < STRIDE {
                gradient[WEIGHTS + (split * LEFT_WIDTH + row) * STRIDE + column] += sums[own][vector];
            }
        }
        if sums_bias(thread.local, first_row) && column < STRIDE {
            gradient[BIAS + split * STRIDE + column] += bias_sums[vector];
        }
    }
}
