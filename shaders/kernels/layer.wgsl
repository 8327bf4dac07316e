// Multiplies jets by a large layer's weights, in tiles. Each product goes to `finish` in forward.wgsl or backward.wgsl.
//
// Each thread computes ITEMS items of JOINED slabs each. An item is a whole example if `finish` needs all its slabs
// together, and otherwise one slab of one example.
//
// uses: shared/uniforms, shared/block, parts/product, parts/partial_sums
// constants: FIRST_SLAB, SLABS, JOINED, ITEMS, ROWS, ROW_GROUPS, VECTORS, TILES_ACROSS, DEPTH, WEIGHTS, WEIGHT_QUADS
// buffers: source
// calls: finish

// Returns an item's example and its first slab.
fn place_of(item: u32) -> vec2u {
    return vec2u(item / (SLABS / JOINED), FIRST_SLAB + item % (SLABS / JOINED));
}

fn row_left(index: u32) -> u32 {
    let own = min(index % (4u * ROW_GROUPS), ROWS - 1u);
    let place = place_of(index / (4u * ROW_GROUPS) * ITEMS + own / JOINED);
    return row_source(min(place.x, uniforms.count - 1u), place.y + own % JOINED);
}

fn load_left(start: u32, quad: u32) -> vec4f {
    return load_source(start, quad);
}

fn row_right(index: u32) -> u32 {
    return WEIGHTS + index * WEIGHT_QUADS;
}

fn load_right(start: u32, quad: u32) -> vec4f {
    return tensors[start + quad];
}

fn run(group: u32) {
    let tile = vec2u(group % TILES_ACROSS, group / TILES_ACROSS);
    // The source's padding is zero, so it does not matter which weights follow the last row.
    multiply(tile, 0u, (DEPTH + 3u) / 4u * 4u);
    add_parts(has_results());
    for (var item = 0u; item < ITEMS; item++) { // unroll
        let place = place_of(thread_row(tile) * ITEMS + item);
        if has_results() && place.x < uniforms.count {
            for (var vector = 0u; vector < VECTORS; vector++) { // unroll
                var jet: array<vec4f, JOINED>;
                for (var slab = 0u; slab < JOINED; slab++) { // unroll
                    jet[slab] = sums[(item * JOINED + slab) * VECTORS + vector];
                }
                finish(place.x, place.y, result_quad(tile, vector), jet);
            }
        }
    }
}
