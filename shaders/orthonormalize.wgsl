// Gram–Schmidt on each example's planes. LANES threads share an example, and each keeps to its own features.

// PLANES planes from FIRST_PLANE on are rewritten.
@group(1) @binding(0) var<storage, read_write> jets: array<f32>;

fn row_dot(thread: Thread, lane: Lane, one: u32, other: u32) -> f32 {
    var sum = 0.0;
    for (var d = lane.first; d < lane.end; d += LANES) {
        sum += jets[one + d] * jets[other + d];
    }
    return lane_sum(thread, sum);
}

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let lane = lane_of(thread, clock.live, WIDTH);
    for (var plane = 0u; plane < PLANES; plane++) {
        let own = jet_row(FIRST_PLANE + plane, lane.row) * STRIDE;
        let before = row_dot(thread, lane, own, own);
        // A second sweep removes what rounding left of the first.
        for (var sweep = 0u; sweep < 2u * plane; sweep++) {
            let earlier = jet_row(FIRST_PLANE + sweep % plane, lane.row) * STRIDE;
            let overlap = row_dot(thread, lane, own, earlier);
            for (var d = lane.first; d < lane.end; d += LANES) {
                jets[own + d] -= overlap * jets[earlier + d];
            }
        }
        let after = row_dot(thread, lane, own, own);
        let scale = select(0.0, inverseSqrt(after), after > NOTHING_LEFT * before + 1.1754944e-38);
        for (var d = lane.first; d < lane.end; d += LANES) {
            jets[own + d] *= scale;
        }
    }
}
