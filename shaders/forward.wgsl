// One layer, forward, from the products Wz and Wż of JOINED slabs:
//
//     a = Wz + b        z′ = σ(a)
//     ȧ = Wż            ż′ = σ′(a) ȧ
//
// `saved` keeps a and ȧ for the backward pass. For BACKWARD_FIRST, see `SavedActivation` in src/op.
//
// uses: shared/block, shared/activation
// constants: JOINED, HAS_PRIMAL, BIAS, ACTIVATED, ACTIVATION, BACKWARD_FIRST
// buffers: result, saved

fn finish(example: u32, first_slab: u32, quad: u32, products: array<vec4f, JOINED>) {
    var a = products;
    if first_slab == 0u {
        a[0] += tensors[BIAS + quad];
    }
    var z = a;
    if ACTIVATED {
        var primal = a[0];
        if !HAS_PRIMAL {
            primal = read_saved(example, 0u, quad);
        }
        let sigma = activate(ACTIVATION, primal);
        for (var at = 0u; at < JOINED; at++) { // unroll
            z[at] = select(sigma.first * a[at], sigma.value, HAS_PRIMAL && at == 0u);
            if BACKWARD_FIRST {
                a[at] *= read_saved(example, first_slab + at, quad);
            }
        }
    }
    for (var at = 0u; at < JOINED; at++) { // unroll
        write_result(example, first_slab + at, quad, z[at]);
        write_saved(example, first_slab + at, quad, a[at]);
    }
}
