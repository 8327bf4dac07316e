// One step of an attack, one feature of one example to a thread.

// Plane 0 is moved. Plane ORIGIN remembers where it began, and plane GRADIENT is read.
@group(1) @binding(0) var<storage, read_write> jets: array<f32>;

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let example = thread_index(thread) / WIDTH;
    let feature = thread_index(thread) % WIDTH;
    if example >= clock.live {
        return;
    }
    let at = example * STRIDE + feature;
    let plane = clock.live * STRIDE;
    if BEGINS {
        jets[at + ORIGIN * plane] = jets[at];
    }
    let origin = jets[at + ORIGIN * plane];
    let along = select(sign(jets[at + GRADIENT * plane]), random_uniform(example_key(ATTACKSTART, example), feature), RANDOM);
    jets[at] = keep_in_range(clamp(jets[at] + STEP * along, origin - RADIUS, origin + RADIUS), origin, LOW, HIGH);
}
