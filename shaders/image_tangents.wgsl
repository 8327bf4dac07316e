// An image's tangents: one plane for each generator, or PLANES random mixtures of them all.
// shared/image.wgsl has the buffers.

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let pixel = pixel_of(thread);
    if pixel.example >= clock.live {
        return;
    }
    let gradient = gaussian_gradient(pixel);
    for (var sample = 0u; sample < PLANES; sample++) {
        let signs = fork(example_key(SIGNS, pixel.example), sample);
        var generator = mat3x4f();
        for (var at = 0u; at < GENERATOR_COUNT; at++) { // unroll
            generator += select(f32(at == sample), random_sign(signs, FIRST_DIRECTION + at), SIGNED) * GENERATORS[at];
        }
        let noise = fork(example_key(NOISE, pixel.example), sample);
        let at = address(pixel, FIRST_PLANE + sample);
        let tangent = spatial_terms(generator, pixel, gradient) + pointwise_terms(generator, pixel, noise);
        jets[at] = select(0.0, jets[at], ADDS) + tangent;
    }
}
