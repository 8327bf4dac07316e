// Computes the dot product of every row in a page of query jets with every row in a page of example jets.
//
// uses: parts/product, parts/partial_sums
// constants: QUERIES, QUERY_SLABS, EXAMPLES, EXAMPLE_SLABS, QUADS, ROWS, VECTORS, TILES_ACROSS

// Read: [query][slab][depth] and [example][slab][depth], with rows padded by zeros to QUADS quads.
@group(0) @binding(0) var<storage, read> queries: array<vec4f>;
@group(1) @binding(0) var<storage, read> examples: array<vec4f>;
// Written: [query][query slab][example slab][example], so that the reads in `shortlist` are coalesced.
@group(2) @binding(0) var<storage, read_write> products: array<vec4f>;

const RESULT_QUADS = EXAMPLE_SLABS * EXAMPLES / 4u;

// Rows past the end of a short page repeat its last row. Their products are never read.
fn row_left(index: u32) -> u32 {
    return min(index * QUADS, arrayLength(&queries) - QUADS);
}

fn load_left(start: u32, quad: u32) -> vec4f {
    return queries[start + quad];
}

fn row_right(index: u32) -> u32 {
    return min((index % EXAMPLES * EXAMPLE_SLABS + index / EXAMPLES) * QUADS, arrayLength(&examples) - QUADS);
}

fn load_right(start: u32, quad: u32) -> vec4f {
    return examples[start + quad];
}

fn run(group: u32) {
    let tile = vec2u(group % TILES_ACROSS, group / TILES_ACROSS);
    multiply(tile, 0u, 4u * QUADS);
    add_parts(has_results());
    for (var own = 0u; own < ROWS; own++) { // unroll
        let row = thread_row(tile) * ROWS + own;
        for (var vector = 0u; vector < VECTORS; vector++) { // unroll
            let quad = result_quad(tile, vector);
            if has_results() && row < QUERIES * QUERY_SLABS && quad < RESULT_QUADS {
                products[row * RESULT_QUADS + quad] = sums[own * VECTORS + vector];
            }
        }
    }
}
