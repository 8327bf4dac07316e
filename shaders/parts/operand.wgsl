// One side of a tiled product, on its way through workgroup memory: SLICE_QUADS × GROUPS blocks of 4×4 values.
//
// The matrix's rows run either ALONG_DEPTH or across it. Both kinds are copied as they are, a quad to a thread, and a
// block is transposed in registers, which costs nothing. Neighbouring threads take neighbouring quads of a row, and
// PADDING sends those to different banks.
//
// uses: shared/entry
// constants: THREADS, PARTS, SLICE_QUADS, GROUPS, PADDING, FETCHES, ALONG_DEPTH
// buffers: matrix

const BLOCKS = SLICE_QUADS * GROUPS;

// [row of the block][turn][part][group], where the depth is 4 (turn × PARTS + part).
// Each index of a nested array is clamped by itself, so that a constant one costs nothing.
var<workgroup> tile: array<array<array<array<vec4f, GROUPS + PADDING>, PARTS>, SLICE_QUADS / PARTS>, 4>;
// The next slice waits here while this one is multiplied.
var<private> fetched: array<vec4f, FETCHES>;
// What stays the same from slice to slice: the start of a row along the depth, or the quad of a row across it.
var<private> anchors: array<u32, FETCHES>;

// Which row of which block one of this thread's quads is, as (row, depth / 4, group). Constants are kept apart from the
// thread's number, so that fetches share their arithmetic.
fn element(fetch: u32) -> vec3u {
    let at = thread + fetch * THREADS % BLOCKS;
    let row = fetch * THREADS / BLOCKS + select(at / BLOCKS, 0u, BLOCKS % THREADS == 0u);
    let along = vec2u(at % SLICE_QUADS, at / SLICE_QUADS % GROUPS);
    return vec3u(row, select(vec2u(at / GROUPS % SLICE_QUADS, at % GROUPS), along, ALONG_DEPTH));
}

// Its depth, in the slice that starts at `start`.
fn depth_of(fetch: u32, start: u32) -> u32 {
    return start + 4u * element(fetch).y + select(element(fetch).x, 0u, ALONG_DEPTH);
}

// Groups past the edge of the matrix read whatever is there. Their sums are never stored.
fn begin(first_group: u32) {
    for (var fetch = 0u; fetch < FETCHES; fetch++) { // unroll
        anchors[fetch] = first_group + element(fetch).z;
        if ALONG_DEPTH {
            anchors[fetch] = row_matrix(4u * anchors[fetch] + element(fetch).x);
        }
    }
}

// The first slice may start below zero.
fn prefetch(start: u32) {
    for (var fetch = 0u; fetch < FETCHES; fetch++) { // unroll
        if ALONG_DEPTH {
            fetched[fetch] = load_matrix(anchors[fetch], u32(i32(start) >> 2u) + element(fetch).y);
        } else {
            fetched[fetch] = load_matrix(row_matrix(depth_of(fetch, start)), anchors[fetch]);
        }
    }
}

// Zeroes so many depths at the start of the fetched slice.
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

// Four rows of the matrix, whichever way they run.
fn block(turn: u32, part: u32, group: u32) -> mat4x4f {
    var rows: mat4x4f;
    for (var row = 0u; row < 4u; row++) { // unroll
        rows[row] = tile[row][turn][part][group];
    }
    return rows;
}
