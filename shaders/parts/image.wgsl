// Applies generators of transformations to the image in slab SOURCE. Each thread handles four values of one example.
//
// A generator's columns are (u, thicken), (v, noise) and (gain, offset, 0, 0): see `Generator` in src/op.
//
// uses: shared/block, shared/quads, shared/random
// constants: SOURCE, HEIGHT, COLUMNS, CHANNELS, ZERO, NEEDS_GRADIENT, TAPS, GENERATOR_COUNT
// settings: GENERATORS
// buffers: jets

const CENTRE = vec2f(f32(COLUMNS - 1u), f32(HEIGHT - 1u)) * 0.5;

struct Pixels {
    example: u32,
    quad: u32,
    x: vec4i,
    y: vec4i,
}

fn pixels_of(example: u32, quad: u32) -> Pixels {
    let places = features_of(quad) / CHANNELS;
    return Pixels(example, quad, vec4i(places % COLUMNS), vec4i(places / COLUMNS));
}

// Reads the image at other coordinates, in the same channels as `pixels`. Coordinates are clamped to the edge.
fn values_at(pixels: Pixels, x: vec4i, y: vec4i) -> vec4f {
    let columns = vec4u(clamp(x, vec4i(0), vec4i(i32(COLUMNS) - 1)));
    let lines = vec4u(clamp(y, vec4i(0), vec4i(i32(HEIGHT) - 1)));
    let at = (lines * COLUMNS + columns) * CHANNELS + features_of(pixels.quad) % CHANNELS;
    let image = row_jets(pixels.example, SOURCE);
    return vec4f(value_jets(image, at.x), value_jets(image, at.y), value_jets(image, at.z), value_jets(image, at.w));
}

// Returns the image gradient, from derivative-of-Gaussian filters. The columns are I_x and I_y.
fn gaussian_gradient(pixels: Pixels) -> mat2x4f {
    var gradient = mat2x4f();
    if NEEDS_GRADIENT {
        var taps = TAPS;
        for (var down = 0; down < 7; down++) {
            var blurred = vec4f(0.0);
            var slope = vec4f(0.0);
            for (var across = 0u; across < 7u; across++) { // unroll
                let values = values_at(pixels, pixels.x + (i32(across) - 3), pixels.y + (down - 3));
                blurred += TAPS[across].x * values;
                slope += TAPS[across].y * values;
            }
            gradient += mat2x4f(taps[down].x * slope, taps[down].y * blurred);
        }
    }
    return gradient;
}

// One component of the generator's flow, at points measured from the centre.
fn velocity(coefficients: vec4f, x: vec4f, y: vec4f) -> vec4f {
    return coefficients.x + coefficients.y * x + coefficients.z * y;
}

fn spatial_terms(generator: mat3x4f, pixels: Pixels, gradient: mat2x4f) -> vec4f {
    let x = vec4f(pixels.x) - CENTRE.x;
    let y = vec4f(pixels.y) - CENTRE.y;
    let thicken = generator[0].w;
    return (velocity(generator[0], x, y) + thicken * gradient[0]) * gradient[0]
        + (velocity(generator[1], x, y) + thicken * gradient[1]) * gradient[1];
}

fn pointwise_terms(generator: mat3x4f, pixels: Pixels, noise: u32) -> vec4f {
    let above_zero = read_jets(pixels.example, SOURCE, pixels.quad) - tensors[ZERO + pixels.quad];
    return generator[2].x * above_zero + generator[2].y + generator[1].w * random_signs(noise, features_of(pixels.quad));
}

// Returns Σ ξ G over the generators G, which generates one example's finite transformation. Each amount is
// ξ = fixed + spread × r, with r uniform in [−1, 1).
fn finite_move(key: u32, fixed: f32, spread: f32) -> mat3x4f {
    var sum = mat3x4f();
    for (var at = 0u; at < GENERATOR_COUNT; at++) {
        sum += (fixed + spread * random_uniforms(key, vec4u(at)).x) * GENERATORS[at];
    }
    return sum;
}
