// One layer, backward: δz′ = Wᵀδ, then δȧ = σ′ δż′ and δa = σ′ δz′ + σ″ Σ ȧ δż′.
// shared/layer.wgsl has the buffers and the product; this is its epilogue.

fn finish(row: u32, column: u32, jet: array<vec4f, JOINED>) {
    let at = row * STRIDE + column;
    if !GATED {
        result[at] = jet[0];
    } else if FIRST_PLANE > 0u {
        let sigma = activate(memo[row % clock.live * STRIDE + column]);
        result[at] = sigma.slope * jet[0];
        var note = sigma.bend * jet[0];
        if !PULLED {
            note *= memo[at];
        }
        memo[at] = note;
    } else {
        let sigma = activate(memo[at]);
        var adjoint = sigma.slope * jet[0];
        for (var plane = 1u; plane < JOINED; plane++) { // unroll
            let tangent_at = at + plane * clock.live * STRIDE;
            adjoint += sigma.bend * jet[plane] * memo[tangent_at];
            result[tangent_at] = sigma.slope * jet[plane];
        }
        for (var plane = SETTLED_START; plane < SETTLED_END; plane++) {
            adjoint += memo[at + plane * clock.live * STRIDE];
        }
        result[at] = adjoint;
    }
}
