// A tiled, register-blocked matrix product. The kernel supplies `left_quad`, `right_quad` and `see_right_tile`.
//
// A workgroup is ACROSS × DOWN threads. Each keeps ROWS × VECTORS vec4 sums in registers. The two matrices pass
// through workgroup memory in slices of depth SLICE, and the next slice is fetched while this one is multiplied.
// They are fetched in 4×4 quads, so that a transposed matrix is read in whole vec4s too.
//
// The host writes out each loop marked `unroll`, so that no driver can leave the sums in memory.

const TILE_ROWS = DOWN * ROWS;
const TILE_VECTORS = ACROSS * VECTORS;
const SLICE_QUADS = SLICE / 4u;

// [depth / 4][row], with four depths in each vector.
var<workgroup> left_tile: array<vec4f, SLICE_QUADS * TILE_ROWS>;
// [depth][column / 4].
var<workgroup> right_tile: array<vec4f, SLICE * TILE_VECTORS>;
var<private> sums: array<array<vec4f, VECTORS>, ROWS>;

// Which quad a thread fetches, as (depth, other). Neighbouring threads take neighbouring addresses.
fn quad_of(index: u32, others: u32, along_depth: bool) -> vec2u {
    return select(vec2u(index / others, index % others), vec2u(index % SLICE_QUADS, index / SLICE_QUADS), along_depth);
}

// The vec4 column of a thread's sums. They interleave, so that threads read neighbouring addresses.
fn vector_in_tile(local: u32, vector: u32) -> u32 {
    return vector * ACROSS + local % ACROSS;
}

fn multiply(local: u32, first_row: u32, first_vector: u32, start: u32, end: u32) {
    var lefts: array<mat4x4f, LEFT_FETCHES>;
    var rights: array<mat4x4f, RIGHT_FETCHES>;
    // Each round fetches the slice at `depth`, and multiplies the one before it.
    for (var depth = start; depth < end + SLICE; depth += SLICE) {
        if depth < end {
            for (var fetch = 0u; fetch < LEFT_FETCHES; fetch++) { // unroll
                let index = local + fetch * THREADS;
                let quad = quad_of(index, TILE_ROWS / 4u, LEFT_ALONG_DEPTH);
                if index < SLICE_QUADS * TILE_ROWS / 4u {
                    lefts[fetch] = left_quad(first_row + 4u * quad.y, depth + 4u * quad.x, end);
                }
            }
            for (var fetch = 0u; fetch < RIGHT_FETCHES; fetch++) { // unroll
                let index = local + fetch * THREADS;
                let quad = quad_of(index, TILE_VECTORS, RIGHT_ALONG_DEPTH);
                if index < SLICE_QUADS * TILE_VECTORS {
                    rights[fetch] = right_quad(depth + 4u * quad.x, first_vector + quad.y, end);
                }
            }
        }
        if depth > start {
            multiply_slice(local);
            see_right_tile(local, first_row, depth - SLICE);
        }
        workgroupBarrier();
        for (var fetch = 0u; fetch < LEFT_FETCHES; fetch++) { // unroll
            let index = local + fetch * THREADS;
            let quad = quad_of(index, TILE_ROWS / 4u, LEFT_ALONG_DEPTH);
            if index < SLICE_QUADS * TILE_ROWS / 4u {
                for (var row = 0u; row < 4u; row++) { // unroll
                    left_tile[quad.x * TILE_ROWS + 4u * quad.y + row] = lefts[fetch][row];
                }
            }
        }
        for (var fetch = 0u; fetch < RIGHT_FETCHES; fetch++) { // unroll
            let index = local + fetch * THREADS;
            let quad = quad_of(index, TILE_VECTORS, RIGHT_ALONG_DEPTH);
            if index < SLICE_QUADS * TILE_VECTORS {
                for (var row = 0u; row < 4u; row++) { // unroll
                    right_tile[(4u * quad.x + row) * TILE_VECTORS + quad.y] = rights[fetch][row];
                }
            }
        }
        workgroupBarrier();
    }
}

fn multiply_slice(local: u32) {
    for (var quad = 0u; quad < SLICE_QUADS; quad++) {
        var right: array<array<vec4f, 4>, VECTORS>;
        for (var vector = 0u; vector < VECTORS; vector++) { // unroll
            for (var depth = 0u; depth < 4u; depth++) { // unroll
                right[vector][depth] = right_tile[(4u * quad + depth) * TILE_VECTORS + vector_in_tile(local, vector)];
            }
        }
        for (var row = 0u; row < ROWS; row++) { // unroll
            let left = left_tile[quad * TILE_ROWS + local / ACROSS * ROWS + row];
            for (var vector = 0u; vector < VECTORS; vector++) { // unroll
                for (var depth = 0u; depth < 4u; depth++) { // unroll
                    sums[row][vector] = fma(vec4f(left[depth]), right[vector][depth], sums[row][vector]);
                }
            }
        }
    }
}
