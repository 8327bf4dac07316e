// The softmax of a row of `outputs`. Probabilities are computed again when needed, and never stored.

struct Softmax {
    start: u32,
    top: f32,
    total: f32,
}

// Over every class but `without`.
fn softmax_of(thread: Thread, lane: Lane, start: u32, without: u32) -> Softmax {
    var top = -UNKNOWN;
    for (var k = lane.first; k < lane.end; k += LANES) {
        top = select(max(top, outputs[start + k]), top, k == without);
    }
    top = lane_fold(thread, top, true);
    var total = 0.0;
    for (var k = lane.first; k < lane.end; k += LANES) {
        total += select(exp(outputs[start + k] - top), 0.0, k == without);
    }
    return Softmax(start, top, lane_sum(thread, total));
}

fn probability(softmax: Softmax, k: u32) -> f32 {
    return exp(outputs[softmax.start + k] - softmax.top) / softmax.total;
}
