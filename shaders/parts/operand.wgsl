// Stages one operand of a tiled product in workgroup memory, one slice of the depth (the summed dimension) at a time. A
// slice is SLICE_QUADS × GROUPS blocks of 4×4 values.
//
// The matrix's rows run either along the depth (ALONG_DEPTH) or across it. Both layouts are copied unchanged, one quad
// per thread, because a block can be transposed in registers for free. Adjacent threads take adjacent quads of a row,
// and PADDING keeps their stores free of bank conflicts.
//
// uses: shared/entry
// constants: THREADS, PARTS, SLICE_QUADS, GROUPS, PADDING, FETCHES, ALONG_DEPTH
// buffers: matrix

const BLOCKS = SLICE_QUADS * GROUPS;

// Laid out as [row of the block][turn][part][group], where the depth is 4 (turn × PARTS + part).
// The array is nested because each index is bounds-checked separately, and the check on a constant index is free.
var<workgroup> tile: array<array<array<array<vec4f, GROUPS + PADDING>, PARTS>, SLICE_QUADS / PARTS>, 4>;
// The next slice is prefetched into these registers while the current one is multiplied.
var<private> fetched: array<vec4f, FETCHES>;
// The part of each address that is the same for every slice: the row's start if ALONG_DEPTH, and otherwise the quad.
var<private> anchors: array<u32, FETCHES>;

// Locates one of this thread's quads in the slice, as (row of the block, depth / 4, group). The constant terms are kept
// separate from the thread index, so that the fetches can share their index arithmetic.
fn element(fetch: u32) -> vec3u {
    let at = thread + fetch * THREADS % BLOCKS;
    let row = fetch * THREADS / BLOCKS + select(at / BLOCKS, 0u, BLOCKS % THREADS == 0u);
    let along = vec2u(at % SLICE_QUADS, at / SLICE_QUADS % GROUPS);
    return vec3u(row, select(vec2u(at / GROUPS % SLICE_QUADS, at % GROUPS), along, ALONG_DEPTH));
}

// Returns the depth of one of this thread's quads, in the slice that starts at `start`.
fn depth_of(fetch: u32, start: u32) -> u32 {
    return start + 4u * element(fetch).y + select(element(fetch).x, 0u, ALONG_DEPTH);
}

// Sets the anchors for a tile. Groups past the matrix's edge read arbitrary values, but their sums are never stored.
fn begin(first_group: u32) {
    for (var fetch = 0u; fetch < FETCHES; fetch++) { // unroll
        anchors[fetch] = first_group + element(fetch).z;
        if ALONG_DEPTH {
            anchors[fetch] = row_matrix(4u * anchors[fetch] + element(fetch).x);
        }
    }
}

// Loads the slice at depth `start` into `fetched`. For the first slice, `start` may have wrapped below zero.
fn prefetch(start: u32) {
    for (var fetch = 0u; fetch < FETCHES; fetch++) { // unroll
        if ALONG_DEPTH {
            fetched[fetch] = load_matrix(anchors[fetch], u32(i32(start) >> 2u) + element(fetch).y);
        } else {
            fetched[fetch] = load_matrix(row_matrix(depth_of(fetch, start)), anchors[fetch]);
        }
    }
}

// Zeroes the prefetched slice at its first `depths` depths.
fn skip(depths: u32) {
    for (var fetch = 0u; fetch < FETCHES; fetch++) { // unroll
        fetched[fetch] = select(fetched[fetch], vec4f(0.0), depth_of(fetch, 0u) < depths);
    }
}

fn commit() {
    for (var fetch = 0u; fetch < FETCHES; fetch++) { // unroll
        let at = element(fetch);
        if (fetch + 1u) * THREADS <= 4u * BLOCKS || at.x < 4u {
            tile[at.x][at.y / PARTS][at.y % PARTS][at.z] = fetched[fetch];
        }
    }
}

// Returns one 4×4 block. Its vectors are pieces of four rows of the matrix, whichever way those run.
fn block(turn: u32, part: u32, group: u32) -> mat4x4f {
    var rows: mat4x4f;
    for (var row = 0u; row < 4u; row++) { // unroll
        rows[row] = tile[row][turn][part][group];
    }
    return rows;
}
