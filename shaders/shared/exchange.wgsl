// Scratch space in workgroup memory, for reductions across threads.
//
// uses: shared/entry
// constants: THREADS, EXCHANGED

var<workgroup> exchange: array<array<vec4f, THREADS>, EXCHANGED>;

// Returns the sum, or with `largest` the maximum, over each group of `lanes` consecutive threads. It contains barriers,
// so every thread of the workgroup must call it.
fn fold_lanes(values: vec4f, lanes: u32, largest: bool) -> vec4f {
    var folded = values;
    if lanes > 1u {
        workgroupBarrier();
        exchange[0][thread] = values;
        for (var apart = lanes / 2u; apart > 0u; apart /= 2u) {
            workgroupBarrier();
            if thread % lanes < apart {
                let other = exchange[0][thread + apart];
                folded = select(folded + other, max(folded, other), largest);
                exchange[0][thread] = folded;
            }
        }
        workgroupBarrier();
        folded = exchange[0][thread / lanes * lanes];
    }
    return folded;
}
