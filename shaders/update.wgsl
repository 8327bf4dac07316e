// The optimiser's step, four parameters to a thread. It first adds the gradient's slots, and clears them.
//
// SLOTS has, for each tensor: its start, its length, its gradient's start and its number of splits.
// RATES has its multiple of the learning rate, and its rate as a running mean.

@group(1) @binding(0) var<storage, read_write> tensors: array<vec4f>;
@group(1) @binding(1) var<storage, read_write> first_moments: array<vec4f>;
@group(1) @binding(2) var<storage, read_write> second_moments: array<vec4f>;
@group(1) @binding(3) var<storage, read_write> gradient: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let at = thread_index(thread);
    var slot = vec4u(0u);
    var rates = vec2f(0.0);
    for (var tensor = 0u; tensor < TENSORS; tensor++) { // unroll
        if at - SLOTS[tensor].x < SLOTS[tensor].y {
            slot = SLOTS[tensor];
            rates = RATES[tensor];
        }
    }
    if slot.w == 0u {
        return;
    }
    let own = slot.z + at - slot.x;
    var slope = vec4f(0.0);
    for (var split = 0u; split < slot.w; split++) {
        slope += gradient[own + split * slot.y];
    }
    for (var split = 0u; split < slot.w; split++) {
        gradient[own + split * slot.y] = vec4f(0.0);
    }
    if rates.y > 0.0 {
        tensors[at] -= rates.y * slope;
        return;
    }

    var first = first_moments[at];
    var direction: vec4f;
    if clock.adam == 1u {
        let second = second_moments[at] + FRESH_SECOND * (slope * slope - second_moments[at]);
        second_moments[at] = second;
        first += FRESH_FIRST * (slope - first);
        direction = first * clock.corrections.x / (sqrt(second * clock.corrections.y) + EPSILON);
    } else {
        first = clock.momentum * first + slope;
        direction = first;
    }
    first_moments[at] = first;
    let rate = rates.x * clock.rate;
    tensors[at] = (1.0 - rate * clock.decay) * tensors[at] - rate * direction;
}
