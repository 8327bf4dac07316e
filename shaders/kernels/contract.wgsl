// Adds the gradient of the contractive penalty λ Σ_j σ′(a_j)² ‖W_j‖² to δa (in `adjoints`) and to δW. Each workgroup
// handles four units j.
//
// uses: shared/entry, shared/uniforms, shared/block, shared/activation, shared/exchange, shared/terms, shared/gradient
// constants: THREADS, INPUTS, QUADS, ACTIVATION, WEIGHT_TENSOR
// settings: WEIGHT
// buffers: saved, adjoints

fn weights_at(input: u32, units: u32) -> vec4f {
    return tensors[WEIGHT_TENSOR.y + input * QUADS + units];
}

fn contract(units: u32) {
    let twice_weight = 2.0 * WEIGHT * uniforms.scale;
    // The squared norm ‖W_j‖² of each unit's weights.
    var lengths = vec4f(0.0);
    for (var input = thread; input < INPUTS; input += THREADS) {
        lengths += weights_at(input, units) * weights_at(input, units);
    }
    lengths = fold_lanes(lengths, THREADS, false);

    // The sum of σ′(a_j)² over the examples.
    var slopes = vec4f(0.0);
    for (var example = thread; example < uniforms.count; example += THREADS) {
        let sigma = activate(ACTIVATION, read_saved(example, 0u, units));
        let through_a = twice_weight * sigma.first * sigma.second * lengths;
        write_adjoints(example, 0u, units, read_adjoints(example, 0u, units) + through_a);
        slopes += sigma.first * sigma.first;
    }
    own_terms = dot(lengths, slopes) * uniforms.scale * vec4f(0.0, 1.0, WEIGHT, 0.0);
    store_terms(units);
    slopes = fold_lanes(slopes, THREADS, false);

    for (var input = thread; input < INPUTS; input += THREADS) {
        store_gradient(WEIGHT_TENSOR, 0u, input * QUADS + units, twice_weight * slopes * weights_at(input, units));
    }
}

fn run(group: u32) {
    if group < QUADS {
        contract(group);
    }
}
