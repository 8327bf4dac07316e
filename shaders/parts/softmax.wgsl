// The softmax of an example's outputs. Probabilities are recomputed when needed, and never stored.
//
// uses: shared/quads, parts/rows
// constants: WIDTH, LANES, UNKNOWN
// buffers: outputs

struct Softmax {
    example: u32,
    // A class to leave out of the softmax, or WIDTH to include them all.
    without: u32,
    top: f32,
    total: f32,
}

fn takes_part(without: u32, quad: u32) -> vec4<bool> {
    return (features_of(quad) < vec4u(WIDTH)) & (features_of(quad) != vec4u(without));
}

fn probabilities(softmax: Softmax, quad: u32) -> vec4f {
    let powers = exp(read_outputs(softmax.example, 0u, quad) - softmax.top);
    return select(vec4f(0.0), powers / softmax.total, takes_part(softmax.without, quad));
}

fn softmax_of(lane: Lane, without: u32) -> Softmax {
    var top = vec4f(-UNKNOWN);
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        top = select(top, max(top, read_outputs(lane.example, 0u, quad)), takes_part(without, quad));
    }
    let unscaled = Softmax(lane.example, without, row_max(top), 1.0);
    var total = vec4f(0.0);
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        total += probabilities(unscaled, quad);
    }
    return Softmax(lane.example, without, unscaled.top, row_sum(total));
}
