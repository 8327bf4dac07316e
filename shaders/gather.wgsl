// Copies or mixes table rows into planes, one feature of one example to a thread.

// Read: DIRECTIONS × WIDTH values for each example, ROW_STEP apart.
@group(1) @binding(0) var<storage, read> table: array<f32>;
// Written: PLANES planes from FIRST_PLANE on.
@group(1) @binding(1) var<storage, read_write> jets: array<f32>;

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let example = thread_index(thread) / WIDTH;
    let feature = thread_index(thread) % WIDTH;
    if example >= clock.live {
        return;
    }
    let start = table_row(example) * ROW_STEP + feature;
    for (var sample = 0u; sample < PLANES; sample++) {
        let at = jet_row(FIRST_PLANE + sample, example) * STRIDE + feature;
        if SIGNED {
            let signs = fork(example_key(SIGNS, example), sample);
            var sum = select(0.0, jets[at], ADDS);
            for (var direction = 0u; direction < DIRECTIONS; direction++) {
                sum += random_sign(signs, FIRST_DIRECTION + direction) * table[start + direction * WIDTH];
            }
            jets[at] = sum;
        } else {
            jets[at] = table[start + sample * WIDTH];
        }
    }
}
