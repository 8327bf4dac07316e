// The block of examples that a pass works on, and the device memory that it works in.
//
// Rows are stored as quads: runs of four values, of which the last is padded with zeros.
//
// uses: shared/uniforms, shared/random

// Read: every tensor, as one row of outputs for each input.
@group(1) @binding(1) var<storage, read> tensors: array<vec4f>;
// Read: the small tensors again, as one row of inputs for each output.
@group(1) @binding(2) var<storage, read> transposes: array<vec4f>;
// Read: the examples' inputs, targets, tangents and slopes.
@group(1) @binding(3) var<storage, read> tables: array<vec4f>;
// Read and written: those of the pass's buffers that are in device memory.
@group(1) @binding(4) var<storage, read_write> jets: array<vec4f>;

// Examples past the end of the block repeat its last one, and count for nothing.
fn entry_of(example: u32) -> vec2u {
    return lists[uniforms.examples + min(example, uniforms.count - 1u)];
}

fn example_key(stream: u32, example: u32) -> u32 {
    return fork(fork(uniforms.key, entry_of(example).y), stream);
}
