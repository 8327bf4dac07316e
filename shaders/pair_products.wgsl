// The dot product of every row of a page of queries' jets with every row of a page of examples' jets.

// Read: [query][plane][depth] and [example][plane][depth], with rows padded by zeros to STRIDE vectors.
@group(0) @binding(0) var<storage, read> queries: array<vec4f>;
@group(1) @binding(0) var<storage, read> examples: array<vec4f>;
// Written: [query][its plane][the example's plane][example], so that `shortlist` reads neighbouring addresses.
@group(2) @binding(0) var<storage, read_write> products: array<vec4f>;

const QUERY_ROWS = QUERIES * QUERY_PLANES;
const ROW_VECTORS = EXAMPLE_PLANES * EXAMPLES / 4u;
const LEFT_ALONG_DEPTH = true;
const RIGHT_ALONG_DEPTH = true;

// A short page repeats its last row; what follows from that is never read.
fn left_quad(first_row: u32, depth: u32, end: u32) -> mat4x4f {
    var quad: mat4x4f;
    if depth < end {
        for (var row = 0u; row < 4u; row++) { // unroll
            quad[row] = queries[min((first_row + row) * STRIDE + depth / 4u, arrayLength(&queries) - 1u)];
        }
    }
    return quad;
}

fn right_quad(depth: u32, vector: u32, end: u32) -> mat4x4f {
    let plane = 4u * vector / EXAMPLES;
    var quad: mat4x4f;
    if depth < end {
        for (var column = 0u; column < 4u; column++) { // unroll
            let row = (4u * vector % EXAMPLES + column) * EXAMPLE_PLANES + plane;
            quad[column] = examples[min(row * STRIDE + depth / 4u, arrayLength(&examples) - 1u)];
        }
    }
    return transpose(quad);
}

fn see_right_tile(local: u32, first_row: u32, depth: u32) {}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let first_row = group.y * TILE_ROWS;
    let first_vector = group.x * TILE_VECTORS;
    multiply(local, first_row, first_vector, 0u, 4u * STRIDE);

    for (var own = 0u; own < ROWS; own++) { // unroll
        let row = first_row + local / ACROSS * ROWS + own;
        for (var vector = 0u; vector < VECTORS; vector++) { // unroll
            let column = first_vector + vector_in_tile(local, vector);
            if row < QUERY_ROWS && column < ROW_VECTORS {
                products[row * ROW_VECTORS + column] = sums[own][vector];
            }
        }
    }
}
