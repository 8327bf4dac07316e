// Images and their generators, one value of one example to a thread.
//
// A generator's columns are (u, thicken), (v, noise) and (gain, offset, 0, 0): see `Generator` in src/op.

// Read in plane SOURCE, and written in others.
@group(1) @binding(0) var<storage, read_write> jets: array<f32>;
// Read: the user's own zero, at ZERO.
@group(1) @binding(1) var<storage, read> tensors: array<f32>;

const LAST = vec2i(i32(COLUMNS) - 1, i32(HEIGHT) - 1);
const CENTRE = vec2f(LAST) * 0.5;

struct Pixel {
    example: u32,
    feature: u32,
    place: vec2i,
}

fn pixel_of(thread: Thread) -> Pixel {
    let feature = thread_index(thread) % WIDTH;
    let place = vec2u(feature / CHANNELS % COLUMNS, feature / CHANNELS / COLUMNS);
    return Pixel(thread_index(thread) / WIDTH, feature, vec2i(place));
}

fn address(pixel: Pixel, plane: u32) -> u32 {
    return jet_row(plane, pixel.example) * STRIDE + pixel.feature;
}

// The pixel's channel at another place, with the edge repeated.
fn value_at(pixel: Pixel, place: vec2i) -> f32 {
    let inside = vec2u(clamp(place, vec2i(0), LAST));
    let feature = (inside.y * COLUMNS + inside.x) * CHANNELS + pixel.feature % CHANNELS;
    return jets[jet_row(SOURCE, pixel.example) * STRIDE + feature];
}

// (I_x, I_y).
fn gaussian_gradient(pixel: Pixel) -> vec2f {
    var gradient = vec2f(0.0);
    if NEEDS_GRADIENT {
        for (var down = 0u; down < 7u; down++) { // unroll
            var row = vec2f(0.0);
            for (var across = 0u; across < 7u; across++) { // unroll
                row += TAPS[across].yx * value_at(pixel, pixel.place + vec2i(i32(across), i32(down)) - 3);
            }
            gradient += TAPS[down] * row;
        }
    }
    return gradient;
}

fn spatial_terms(generator: mat3x4f, pixel: Pixel, gradient: vec2f) -> f32 {
    let place = vec3f(1.0, vec2f(pixel.place) - CENTRE);
    let motion = vec2f(dot(generator[0].xyz, place), dot(generator[1].xyz, place));
    return dot(motion + generator[0].w * gradient, gradient);
}

fn pointwise_terms(generator: mat3x4f, pixel: Pixel, noise: u32) -> f32 {
    let above_zero = jets[address(pixel, SOURCE)] - tensors[ZERO + pixel.feature];
    return generator[2].x * above_zero + generator[2].y + generator[1].w * random_sign(noise, pixel.feature);
}

// The generator of one example's finite move, with each ξ = fixed + spread × uniform.
fn finite_move(key: u32, fixed: f32, spread: f32) -> mat3x4f {
    var sum: mat3x4f;
    for (var at = 0u; at < GENERATOR_COUNT; at++) { // unroll
        sum += (fixed + spread * random_uniform(key, at)) * GENERATORS[at];
    }
    return sum;
}
