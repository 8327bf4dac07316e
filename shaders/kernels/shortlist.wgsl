// Turns each pair's products into a lower bound on its squared distance, and keeps each query's lowest bounds.
// src/neighbors/solve.rs derives the bound.
//
// Each workgroup handles one query. Each of its LANES threads takes every LANES-th example and keeps its own sorted
// list, so the threads never synchronise. No bound that a list has dropped is lower than the list's last entry.
//
// uses: shared/entry
// constants: QUERY_SLABS, EXAMPLE_SLABS, EXAMPLES, SOLVED, MARGIN, LANES, KEPT

struct Page {
    // The index of the page's first jet, and its number of jets.
    first: u32,
    count: u32,
    // For each plane, the squared length of its foot (its point nearest the centre), minus an allowance for rounding.
    heights: array<f32>,
}

struct Entry {
    // The bitwise complement of the bound, so a lower bound has a greater merit. Zero marks an empty entry.
    merit: u32,
    example: u32,
}

@group(0) @binding(1) var<storage, read> queries: Page;
// Read and written: [query][KEPT][LANES].
@group(0) @binding(2) var<storage, read_write> lists: array<Entry>;
@group(1) @binding(1) var<storage, read> examples: Page;
// Read: the output of `pair_products`.
@group(2) @binding(0) var<storage, read_write> products: array<f32>;

// The entry for row i and column j ≤ i of a lower triangle is at i (i + 1) / 2 + j.
const TRIANGLE = SOLVED * (SOLVED + 1u) / 2u;

fn product(query: u32, row: u32, example: u32, column: u32) -> f32 {
    return products[((query * QUERY_SLABS + row) * EXAMPLE_SLABS + column) * EXAMPLES + example];
}

// Returns the lower bound for one pair. SOLVED is the size of the Gram matrix: EXAMPLE_SLABS, or 1 if the query has no
// tangents, because the example's basis then stays orthonormal and needs no elimination.
fn bound(query: u32, example: u32) -> f32 {
    var gram = array<f32, TRIANGLE>();
    gram[0] = queries.heights[query] + examples.heights[example] - 2.0 * product(query, 0u, example, 0u);
    for (var i = 1u; i < EXAMPLE_SLABS; i++) { // unroll
        let along = product(query, 0u, example, i);
        if SOLVED == 1u {
            gram[0] -= along * along;
        } else {
            gram[i * (i + 1u) / 2u % TRIANGLE] = -along;
            gram[(i * (i + 1u) / 2u + i) % TRIANGLE] = 1.0 - MARGIN;
        }
    }
    for (var row = 1u; row < QUERY_SLABS; row++) { // unroll
        var b: array<f32, SOLVED>;
        for (var i = 0u; i < SOLVED; i++) { // unroll
            b[i] = product(query, row, example, i);
            for (var j = 0u; j < SOLVED; j++) { // unroll
                if j <= i {
                    gram[i * (i + 1u) / 2u + j] -= b[i] * b[j];
                }
            }
        }
    }
    var least_pivot = 1.0;
    for (var done = 1u; done < SOLVED; done++) { // unroll
        let last = SOLVED - done;
        let start = last * (last + 1u) / 2u;
        least_pivot = min(least_pivot, gram[start + last]);
        // Elimination stops after a pivot that is too small, so that nothing overflows.
        let inverse = select(0.0, 1.0 / max(gram[start + last], MARGIN), least_pivot > MARGIN);
        for (var i = 0u; i < SOLVED; i++) { // unroll
            for (var j = 0u; j < SOLVED; j++) { // unroll
                if j <= i && i < last {
                    gram[i * (i + 1u) / 2u + j] -= gram[start + i] * inverse * gram[start + j];
                }
            }
        }
    }
    return select(0.0, gram[0], least_pivot > MARGIN && gram[0] > 0.0);
}

fn run(query: u32) {
    if query >= queries.count {
        return;
    }
    let list = query * KEPT * LANES + thread;
    let last = list + (KEPT - 1u) * LANES;
    // The lane follows from the example's index in the whole set, so short pages do not all go to the first lanes.
    for (var example = (thread - examples.first) % LANES; example < examples.count; example += LANES) {
        let entry = Entry(~bitcast<u32>(bound(query, example)), examples.first + example);
        if entry.merit > lists[last].merit {
            var at = last;
            for (; at > list && entry.merit > lists[at - LANES].merit; at -= LANES) {
                lists[at] = lists[at - LANES];
            }
            lists[at] = entry;
        }
    }
}
