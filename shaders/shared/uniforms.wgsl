// The values that the host writes for each block and each update. They must match src/backend/gpu/queue.rs.

struct Uniforms {
    // The step's random key.
    key: u32,
    // How many examples the block has.
    count: u32,
    // Where the examples' entries start in `lists`.
    examples: u32,
    // Where the tensors' entries start in `lists`.
    tensors: u32,
    // One over the size of the whole batch.
    scale: f32,
    // Only the update kernel reads the remaining fields.
    adam: u32,
    rate: f32,
    decay: f32,
    corrections: vec2f,
    momentum: f32,
}

@group(0) @binding(0) var<uniform> uniforms: Uniforms;
// For each example: its row in the tables, and its index in the whole data set.
// For each tensor: how many of its gradient's slots hold a partial sum.
@group(0) @binding(1) var<storage, read> lists: array<vec2u>;
