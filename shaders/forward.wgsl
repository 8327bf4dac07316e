// One layer, forward: z → a = Wz + b → z′ = σ(a), and ż → ȧ = Wż → ż′ = σ′(a) ȧ.
// shared/layer.wgsl has the buffers and the product; this is its epilogue.

fn finish(row: u32, column: u32, jet: array<vec4f, JOINED>) {
    let at = row * STRIDE + column;
    var first = jet[0];
    if row < clock.live {
        first += tensors[BIAS + column];
    }
    if !GATED {
        result[at] = first;
    } else if FIRST_PLANE > 0u {
        result[at] = activate(memo[row % clock.live * STRIDE + column]).slope * first;
        if PULLED {
            first *= memo[at];
        }
        memo[at] = first;
    } else {
        let sigma = activate(first);
        memo[at] = first;
        result[at] = sigma.value;
        for (var plane = 1u; plane < JOINED; plane++) { // unroll
            let tangent_at = at + plane * clock.live * STRIDE;
            memo[tangent_at] = jet[plane];
            result[tangent_at] = sigma.slope * jet[plane];
        }
    }
}
