// One layer, backward, from the products δz′ = Wᵀδa and δż′ = Wᵀδȧ of JOINED planes of the layer above:
//
//     δȧ = σ′(a) δż′
//     δa = σ′(a) δz′ + Σ σ″(a) ȧ δż′
//
// Planes that go without plane 0 leave their terms of that sum in `saved`, and plane 0 later adds those from
// DEFERRED_START up to DEFERRED_END. A PULLED plane has no ȧ yet; see `Gate` in src/op.
//
// uses: shared/activation
// constants: JOINED, HAS_PRIMAL, ACTIVATED, ACTIVATION, PULLED, DEFERRED_START, DEFERRED_END
// buffers: result, saved

fn finish(example: u32, first_plane: u32, quad: u32, products: array<vec4f, JOINED>) {
    var delta = products;
    var shares: array<vec4f, JOINED>;
    if ACTIVATED {
        let sigma = activate(ACTIVATION, read_saved(example, 0u, quad));
        for (var at = 0u; at < JOINED; at++) { // unroll
            delta[at] = sigma.first * products[at];
            shares[at] = sigma.second * products[at];
            if !PULLED {
                shares[at] *= read_saved(example, first_plane + at, quad);
            }
            if HAS_PRIMAL && at > 0u {
                delta[0] += shares[at];
            }
        }
        for (var plane = DEFERRED_START; plane < DEFERRED_END; plane++) { // unroll if short
            delta[0] += read_saved(example, plane, quad);
        }
    }
    for (var at = 0u; at < JOINED; at++) { // unroll
        write_result(example, first_plane + at, quad, delta[at]);
        if !HAS_PRIMAL {
            write_saved(example, first_plane + at, quad, shares[at]);
        }
    }
}
