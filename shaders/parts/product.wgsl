// A tiled, register-blocked matrix product. Its operands, `left` and `right`, are each a copy of operand.wgsl.
//
// A workgroup has PARTS × DOWN × ACROSS threads, and each accumulates ROWS × VECTORS quads. Each part takes every
// PARTS-th quad of the depth (the summed dimension), so the order of summation depends on PARTS but not on the tile.
//
// uses: shared/entry, shared/quads, parts/partial_sums
// constants: PARTS, DOWN, ACROSS, ROWS, ROW_GROUPS, VECTORS, SLICE_QUADS, STEPS, LEFT_ALONG_DEPTH, RIGHT_ALONG_DEPTH
// calls: begin_left, prefetch_left, skip_left, commit_left, block_left
// calls: begin_right, prefetch_right, skip_right, commit_right, block_right

const SLICE = 4u * SLICE_QUADS;

// Whether this thread holds complete sums after `add_parts`. Only the first part does.
fn has_results() -> bool {
    return PARTS == 1u || thread < DOWN * ACROSS;
}

// Returns this thread's row of threads, counted over all tiles. Each row covers ROW_GROUPS groups of the left matrix.
fn thread_row(tile: vec2u) -> u32 {
    return tile.y * DOWN + thread / ACROSS % DOWN;
}

// Returns the quad of the result row that one of this thread's sums belongs to. Adjacent threads get adjacent quads.
fn result_quad(tile: vec2u, vector: u32) -> u32 {
    return (tile.x * VECTORS + vector) * ACROSS + thread % ACROSS;
}

// Accumulates the depths `start..end` for the tile at (column, row) `tile`. If either matrix's rows run along the
// depth, both limits must be multiples of four. Call `add_parts` afterwards to complete the sums.
fn multiply(tile: vec2u, start: u32, end: u32) {
    begin_left(tile.y * DOWN * ROW_GROUPS);
    begin_right(tile.x * VECTORS * ACROSS);
    // The slices are counted back from the end, so that only the first is short and the loop needs no guards.
    let slices = (end - start + SLICE - 1u) / SLICE;
    var depth = end - slices * SLICE;
    prefetch_left(depth);
    prefetch_right(depth);
    skip_left(start - depth);
    skip_right(start - depth);
    commit_left();
    commit_right();
    for (; depth != end; depth += SLICE) {
        workgroupBarrier();
        prefetch_left(depth + SLICE);
        prefetch_right(depth + SLICE);
        for (var turn = 0u; turn < STEPS; turn++) {
            multiply_blocks(turn, thread / (DOWN * ACROSS));
        }
        workgroupBarrier();
        commit_left();
        commit_right();
    }
}

fn multiply_blocks(turn: u32, part: u32) {
    // Each column of these blocks holds the values at one depth.
    var rights: array<mat4x4f, VECTORS>;
    for (var vector = 0u; vector < VECTORS; vector++) { // unroll
        rights[vector] = block_right(turn, part, result_quad(vec2u(0u), vector));
        if RIGHT_ALONG_DEPTH {
            rights[vector] = transpose(rights[vector]);
        }
    }
    // Each column of these blocks contributes to one row of the result.
    var lefts: array<mat4x4f, ROW_GROUPS>;
    for (var group = 0u; group < ROW_GROUPS; group++) { // unroll
        lefts[group] = block_left(turn, part, thread_row(vec2u(0u)) * ROW_GROUPS + group);
        if !LEFT_ALONG_DEPTH {
            lefts[group] = transpose(lefts[group]);
        }
    }
    for (var row = 0u; row < ROWS; row++) { // unroll
        for (var vector = 0u; vector < VECTORS; vector++) { // unroll
            let sum = sums[row * VECTORS + vector];
            sums[row * VECTORS + vector] = add_product(sum, lefts[row / 4u][row % 4u], rights[vector]);
        }
    }
}
