// The optimiser's step, on four parameters at a time. First, PARTS threads add up their gradient over its slots.
//
// PLACES holds, for each tensor: its first quad, its number of inputs, the quads in a row, and the first quad of its
// transpose or NO_TRANSPOSE. RATES holds its learning-rate multiplier in x or, for a running mean, a fixed rate in y.
//
// uses: shared/entry, shared/uniforms, shared/gradient, parts/partial_sums
// constants: PARTS, APART, SLOT_QUADS, TENSORS, PLACES, NO_TRANSPOSE, ONE_MINUS_BETA1, ONE_MINUS_BETA2, EPSILON
// settings: RATES

@group(1) @binding(1) var<storage, read_write> tensors: array<vec4f>;
// Indexed by scalar, because one quad of a tensor is spread over four rows of its transpose.
@group(1) @binding(2) var<storage, read_write> transposes: array<f32>;
@group(1) @binding(3) var<storage, read_write> first_moments: array<vec4f>;
@group(1) @binding(4) var<storage, read_write> second_moments: array<vec4f>;

// Updates the moments, and returns the step direction of Adam or of gradient descent with momentum.
fn direction(at: u32, slope: vec4f) -> vec4f {
    if uniforms.adam == 0u {
        first_moments[at] = uniforms.momentum * first_moments[at] + slope;
        return first_moments[at];
    }
    let first = first_moments[at] + ONE_MINUS_BETA1 * (slope - first_moments[at]);
    let second = second_moments[at] + ONE_MINUS_BETA2 * (slope * slope - second_moments[at]);
    first_moments[at] = first;
    second_moments[at] = second;
    return first * uniforms.corrections.x / (sqrt(second * uniforms.corrections.y) + EPSILON);
}

fn store_transposed(place: vec4u, at: u32, values: vec4f) {
    let stride = (place.y + 3u) / 4u * 4u;
    let first = 4u * place.w + 4u * ((at - place.x) % place.z) * stride + (at - place.x) / place.z;
    for (var output = 0u; output < 4u; output++) { // unroll
        transposes[first + output * stride] = values[output];
    }
}

fn run(group: u32) {
    let at = group * APART + thread % APART;
    var place = vec4u(0u);
    var rates = vec4f(0.0);
    var slots = 0u;
    for (var tensor = 0u; tensor < TENSORS; tensor++) { // unroll
        if at - PLACES[tensor].x < PLACES[tensor].y * PLACES[tensor].z {
            place = PLACES[tensor];
            rates = RATES[tensor];
            slots = filled_slots(tensor);
        }
    }
    for (var slot = thread / APART; slot < slots; slot += PARTS) {
        sums[0] += gradient[slot * SLOT_QUADS + at];
    }
    add_parts(thread < APART);
    if thread >= APART || all(rates == vec4f(0.0)) {
        return;
    }

    var values = tensors[at];
    if rates.y > 0.0 {
        values -= rates.y * sums[0];
    } else {
        let rate = rates.x * uniforms.rate;
        values = (1.0 - rate * uniforms.decay) * values - rate * direction(at, sums[0]);
    }
    tensors[at] = values;
    if place.w != NO_TRANSPOSE {
        store_transposed(place, at, values);
    }
}
