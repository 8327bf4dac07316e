// What every kernel knows of the block of examples that it works on.
//
// The host puts each kernel's sizes in front of it as constants, in capitals. A buffer holds
// [plane][example][feature] for the live examples only, with rows padded to a multiple of four.

// Written by the host for each block, and for each update.
struct Clock {
    // The step's random key.
    key: u32,
    // How many examples the block has.
    live: u32,
    // Where they start in `places`.
    first: u32,
    // One over the size of the whole batch.
    scale: f32,
    // The rest is for the update.
    adam: u32,
    rate: f32,
    decay: f32,
    momentum: f32,
    corrections: vec2f,
}

@group(0) @binding(0) var<uniform> clock: Clock;
// For each queued example: its row in the tables, and its place in the whole data set.
@group(0) @binding(1) var<storage, read> places: array<vec2u>;

fn table_row(example: u32) -> u32 {
    return places[clock.first + example].x;
}

fn example_key(stream: u32, example: u32) -> u32 {
    return fork(fork(clock.key, places[clock.first + example].y), stream);
}

fn jet_row(plane: u32, example: u32) -> u32 {
    return plane * clock.live + example;
}

// Workgroups are launched in rows, since one dimension holds only 65,535. The last row may have spare ones.
struct Thread {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) local: u32,
}

fn group_index(thread: Thread) -> u32 {
    return thread.group.y * thread.groups.x + thread.group.x;
}

fn thread_index(thread: Thread) -> u32 {
    return group_index(thread) * THREADS + thread.local;
}

// slope − wanted, or zero where the wanted slope is unknown.
fn residual(slope: f32, wanted: f32) -> f32 {
    return select(slope - wanted, 0.0, wanted >= UNKNOWN);
}

// Keeps a value in the range or, if it began outside, no further out.
fn keep_in_range(value: f32, began: f32, low: f32, high: f32) -> f32 {
    return min(max(value, min(began, low)), max(began, high));
}
