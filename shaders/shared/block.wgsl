// The device buffers that a pass uses, and the lookup of the examples in its current block (a part of the batch).
//
// Rows are stored as quads, which are groups of four values. The last quad of a row is padded with zeros.
//
// uses: shared/uniforms, shared/random

// Read: every tensor, as one row of outputs for each input.
@group(1) @binding(1) var<storage, read> tensors: array<vec4f>;
// Read: the transposes of the small tensors, as one row of inputs for each output.
@group(1) @binding(2) var<storage, read> transposes: array<vec4f>;
// Read: the examples' inputs, targets, tangents, target derivatives and weights.
@group(1) @binding(3) var<storage, read> tables: array<vec4f>;
// Read and written: those of the pass's buffers that are in device memory.
@group(1) @binding(4) var<storage, read_write> jets: array<vec4f>;

// Returns an example's row in the tables and its index in the data set. Examples past the end of the block repeat the
// last one, and are left out of all sums.
fn entry_of(example: u32) -> vec2u {
    return lists[uniforms.examples + min(example, uniforms.count - 1u)];
}

fn example_key(stream: u32, example: u32) -> u32 {
    return fork(fork(uniforms.key, entry_of(example).y), stream);
}
