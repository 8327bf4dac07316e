// Sums over a row. LANES threads share each row, and a workgroup holds THREADS / LANES rows.
// Every thread of the workgroup must make each call, so spare threads loop over nothing and do not return early.

var<workgroup> partials: array<f32, THREADS>;

fn lane_fold(thread: Thread, value: f32, largest: bool) -> f32 {
    if LANES == 1u {
        return value;
    }
    workgroupBarrier();
    partials[thread.local] = value;
    for (var apart = LANES / 2u; apart > 0u; apart /= 2u) {
        workgroupBarrier();
        if thread.local % LANES < apart {
            let own = partials[thread.local];
            let other = partials[thread.local + apart];
            partials[thread.local] = select(own + other, max(own, other), largest);
        }
    }
    workgroupBarrier();
    return partials[thread.local / LANES * LANES];
}

fn lane_sum(thread: Thread, value: f32) -> f32 {
    return lane_fold(thread, value, false);
}

// The row that a thread works on, its first feature, and the end of its loop.
struct Lane {
    row: u32,
    first: u32,
    end: u32,
}

fn lane_of(thread: Thread, rows: u32, width: u32) -> Lane {
    let row = thread_index(thread) / LANES;
    return Lane(min(row, rows - 1u), thread.local % LANES, select(0u, width, row < rows));
}

// True for one thread of each live row.
fn leads(lane: Lane) -> bool {
    return lane.first == 0u && lane.end > 0u;
}
