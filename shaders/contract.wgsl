// The gradient of λ Σ_j σ′(a_j)² ‖W_j‖². LANES threads share each four units.

// Read: the weights, at WEIGHTS, one row for each of INPUTS inputs.
@group(1) @binding(0) var<storage, read> tensors: array<vec4f>;
// Read: a.
@group(1) @binding(1) var<storage, read> memo: array<vec4f>;
// Added to: δa.
@group(1) @binding(2) var<storage, read_write> adjoints: array<vec4f>;
// Added to: the weights' first slot, at GRADIENT.
@group(1) @binding(3) var<storage, read_write> gradient: array<vec4f>;
// Added to: (E, Ω, Ẽ), one entry for each four units.
@group(1) @binding(4) var<storage, read_write> terms: array<vec4f>;

const VECTORS = STRIDE / 4u;

fn lane_sums(thread: Thread, v: vec4f) -> vec4f {
    return vec4f(lane_sum(thread, v.x), lane_sum(thread, v.y), lane_sum(thread, v.z), lane_sum(thread, v.w));
}

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let inputs = lane_of(thread, VECTORS, INPUTS);
    let examples = lane_of(thread, VECTORS, clock.live);
    let units = inputs.row;
    let twice_weight = 2.0 * WEIGHT * clock.scale;
    var lengths = vec4f(0.0);
    for (var input = inputs.first; input < inputs.end; input += LANES) {
        let weights = tensors[WEIGHTS + input * VECTORS + units];
        lengths += weights * weights;
    }
    lengths = select(vec4f(0.0), lane_sums(thread, lengths), 4u * units + vec4u(0u, 1u, 2u, 3u) < vec4u(WIDTH));

    var openness = vec4f(0.0);
    for (var example = examples.first; example < examples.end; example += LANES) {
        let sigma = activate(memo[example * VECTORS + units]);
        adjoints[example * VECTORS + units] += twice_weight * sigma.slope * sigma.bend * lengths;
        openness += sigma.slope * sigma.slope;
    }
    openness = lane_sums(thread, openness);

    for (var input = inputs.first; input < inputs.end; input += LANES) {
        let at = input * VECTORS + units;
        gradient[GRADIENT + at] += twice_weight * openness * tensors[WEIGHTS + at];
    }
    if leads(inputs) {
        terms[units] += dot(lengths, openness) * clock.scale * vec4f(0.0, 1.0, WEIGHT, 0.0);
    }
}
