// The factor on all of an example's terms. Without weights it is the constant 1, which the compiler removes.
//
// constants: WEIGHTED
// buffers: example_weights

fn example_weight(example: u32) -> f32 {
    if WEIGHTED {
        return read_example_weights(example, 0u, 0u).x;
    }
    return 1.0;
}
