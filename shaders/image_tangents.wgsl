// Computes an image's tangents, one slab for each generator. With MIXES, each of the SLABS slabs instead gets the sum
// of all the tangents, with random signs.
//
// uses: shared/block, shared/random, parts/items, parts/image
// constants: FIRST_SLAB, SLABS, MIXES, FIRST_DIRECTION, ADDS, GENERATOR_COUNT, SIGNS, NOISE
// settings: GENERATORS
// buffers: jets

fn process(example: u32, quad: u32) {
    let pixels = pixels_of(example, quad);
    let gradient = gaussian_gradient(pixels);
    for (var slab = 0u; slab < SLABS; slab++) {
        var generator = mat3x4f();
        if MIXES {
            let signs = fork(example_key(SIGNS, example), slab);
            for (var at = 0u; at < GENERATOR_COUNT; at++) {
                generator += random_sign(signs, FIRST_DIRECTION + at) * GENERATORS[at];
            }
        } else {
            generator = GENERATORS[slab];
        }
        let noise = fork(example_key(NOISE, example), slab);
        var tangent = spatial_terms(generator, pixels, gradient) + pointwise_terms(generator, pixels, noise);
        if ADDS {
            tangent += read_jets(example, FIRST_SLAB + slab, quad);
        }
        write_jets(example, FIRST_SLAB + slab, quad, tangent);
    }
}
