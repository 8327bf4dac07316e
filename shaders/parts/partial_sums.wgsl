// A thread's SUMS running sums. Where a sum is long and there are few of them, PARTS threads that are APART apart
// each take a part of it.
//
// uses: shared/entry, shared/exchange
// constants: SUMS, PARTS, APART, BATCH, BATCHES

var<private> sums: array<vec4f, SUMS>;

// Leaves the whole sums with the first part, which `leads`. Every thread of the workgroup must make the call.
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
