// The fused kernel: each workgroup takes a few examples at a time through a sequence of operations, which may be a
// whole pass. Only weight gradients combine examples, so workgroups never need to communicate.
//
// The host generates two functions. `run_operations` calls a copy of each operation's shader, with barriers between
// them. `store_sums` stores the objective's terms and the gradients that those operations accumulated.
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
