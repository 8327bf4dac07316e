// Computes x + Σ ξ τ for the transformations that change pixel values without moving pixels. The thickening term is
// clamped to the range LOW to HIGH.
//
// uses: shared/block, shared/quads, parts/items, parts/image
// constants: SOURCE, INTO, PERTURB_AMOUNTS, PERTURB_NOISE
// settings: FIXED, SPREAD, LOW, HIGH
// buffers: jets

fn process(example: u32, quad: u32) {
    let pixels = pixels_of(example, quad);
    let generator = finite_move(example_key(PERTURB_AMOUNTS, example), FIXED, SPREAD);
    let began = read_jets(example, SOURCE, quad);
    let thickened = keep_in_range(began + spatial_terms(generator, pixels, gaussian_gradient(pixels)), began, LOW, HIGH);
    write_jets(example, INTO, quad, thickened + pointwise_terms(generator, pixels, example_key(PERTURB_NOISE, example)));
}
