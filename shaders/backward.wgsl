// One layer, backward, from the products δz′ = Wᵀδa and δż′ = Wᵀδȧ of JOINED slabs of the layer above:
//
//     δȧ = σ′(a) δż′
//     δa = σ′(a) δz′ + Σ σ″(a) ȧ δż′
//
// Tangents that go backward without slab 0 leave their terms of that sum in `saved`. Slab 0 later adds the terms of the
// slabs from DEFERRED_START up to DEFERRED_END. A BACKWARD_FIRST slab has no ȧ yet;
// see `SavedActivation` in src/op.
//
// uses: shared/activation
// constants: JOINED, HAS_PRIMAL, ACTIVATED, ACTIVATION, BACKWARD_FIRST, DEFERRED_START, DEFERRED_END
// buffers: result, saved

fn finish(example: u32, first_slab: u32, quad: u32, products: array<vec4f, JOINED>) {
    var delta = products;
    var terms: array<vec4f, JOINED>;
    if ACTIVATED {
        let sigma = activate(ACTIVATION, read_saved(example, 0u, quad));
        for (var at = 0u; at < JOINED; at++) { // unroll
            delta[at] = sigma.first * products[at];
            terms[at] = sigma.second * products[at];
            if !BACKWARD_FIRST {
                terms[at] *= read_saved(example, first_slab + at, quad);
            }
            if HAS_PRIMAL && at > 0u {
                delta[0] += terms[at];
            }
        }
        for (var slab = DEFERRED_START; slab < DEFERRED_END; slab++) { // unroll if short
            delta[0] += read_saved(example, slab, quad);
        }
    }
    for (var at = 0u; at < JOINED; at++) { // unroll
        write_result(example, first_slab + at, quad, delta[at]);
        if !HAS_PRIMAL {
            write_saved(example, first_slab + at, quad, terms[at]);
        }
    }
}
