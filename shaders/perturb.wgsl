// x + Σ ξ τ for generators that move no pixel, with thickening kept in range.
// shared/image.wgsl has the buffers.

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let pixel = pixel_of(thread);
    if pixel.example >= clock.live {
        return;
    }
    let generator = finite_move(example_key(PERTURBAMOUNTS, pixel.example), FIXED, SPREAD);
    let began = jets[address(pixel, SOURCE)];
    let thickened = keep_in_range(began + spatial_terms(generator, pixel, gaussian_gradient(pixel)), began, LOW, HIGH);
    jets[address(pixel, INTO)] = thickened + pointwise_terms(generator, pixel, example_key(PERTURBNOISE, pixel.example));
}
