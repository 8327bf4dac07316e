// Runs an operation that reduces along rows. Each example has ROWS rows, and LANES threads share each row.
// The reductions contain barriers, so spare threads get an empty range of quads and must not return early.
//
// uses: shared/entry, shared/uniforms, shared/team, shared/exchange, shared/terms
// constants: THREADS, EXAMPLES, ROWS, QUADS, LANES, ROUNDS, UNKNOWN
// calls: process

// A thread's part of a row: every LANES-th quad from `first` up to `end`.
struct Lane {
    example: u32,
    // The index of the row within its example.
    index: u32,
    first: u32,
    end: u32,
}

fn run() {
    for (var turn = 0u; turn < ROUNDS; turn++) {
        let wanted = (shard * ROUNDS + turn) * (THREADS / LANES) + thread / LANES;
        let row = min(wanted, EXAMPLES * ROWS - 1u);
        process(Lane(first_example + row / ROWS, row % ROWS, thread % LANES, select(0u, QUADS, wanted == row)));
    }
}

// Sums all four components of `values` over the threads that share the row.
fn row_sum(values: vec4f) -> f32 {
    return fold_lanes(vec4f(dot(values, vec4f(1.0))), LANES, false).x;
}

fn row_max(values: vec4f) -> f32 {
    return fold_lanes(vec4f(max(max(values.x, values.y), max(values.z, values.w))), LANES, true).x;
}

// True for one thread of each row.
fn leads(lane: Lane) -> bool {
    return lane.first == 0u && lane.end > 0u;
}

// Returns `values`, with zero where the target is unknown.
fn where_known(values: vec4f, targets: vec4f) -> vec4f {
    return select(values, vec4f(0.0), targets >= vec4f(UNKNOWN));
}

// Returns found − target, or zero where the target is unknown.
fn residual(found: vec4f, targets: vec4f) -> vec4f {
    return where_known(found - targets, targets);
}

// Adds a row's fit E, penalty Ω and objective Ẽ to their means over the batch.
fn count_terms(lane: Lane, fit: f32, penalty: f32, objective: f32) {
    if leads(lane) && lane.example < uniforms.count {
        own_terms += uniforms.scale * vec4f(fit, penalty, objective, 0.0);
    }
}
