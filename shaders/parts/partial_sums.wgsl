// Each thread's SUMS accumulators. If the sums are long and few, each one is split among PARTS threads, whose indices
// are APART apart.
//
// uses: shared/entry, shared/exchange
// constants: SUMS, PARTS, APART, BATCH, BATCHES

var<private> sums: array<vec4f, SUMS>;

// Adds the partial sums into the threads of the first part, for which `leads` is true. It contains barriers, so every
// thread of the workgroup must call it.
fn add_parts(leads: bool) {
    for (var batch = 0u; batch < BATCHES; batch++) { // unroll
        workgroupBarrier();
        for (var at = 0u; at < BATCH; at++) { // unroll
            exchange[at][thread] = sums[batch * BATCH + at];
        }
        workgroupBarrier();
        if leads {
            for (var part = 1u; part < PARTS; part++) {
                for (var at = 0u; at < BATCH; at++) { // unroll
                    sums[batch * BATCH + at] += exchange[at][thread + part * APART];
                }
            }
        }
    }
}
