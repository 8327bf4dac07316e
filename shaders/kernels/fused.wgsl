// Takes a few examples at a time through a run of operations, which may be a whole pass. No operation but a weight
// gradient looks beyond one example, so a workgroup needs nothing from the others.
//
// The host writes `run_operations`, which calls a copy of each operation's file with barriers between them, and
// `store_sums`, which stores the terms and gradients that were summed on the way.
//
// uses: shared/uniforms, shared/team
// constants: EXAMPLES, SHARDS
// settings: GROUPS
// calls: run_operations, store_sums

fn run(group: u32) {
    if group < GROUPS * SHARDS {
        shard = group % SHARDS;
        for (var first = group / SHARDS * EXAMPLES; first < uniforms.count; first += GROUPS * EXAMPLES) {
            first_example = first;
            run_operations();
        }
        store_sums(group);
    }
}
