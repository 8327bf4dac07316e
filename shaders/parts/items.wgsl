// Runs an operation that has ITEMS independent work items for each example. Each item goes to one thread.
//
// uses: shared/entry, shared/team
// constants: THREADS, EXAMPLES, ITEMS, ROUNDS
// calls: process

fn run() {
    for (var turn = 0u; turn < ROUNDS; turn++) {
        let item = (shard * ROUNDS + turn) * THREADS + thread;
        if item < EXAMPLES * ITEMS {
            process(first_example + item / ITEMS, item % ITEMS);
        }
    }
}
