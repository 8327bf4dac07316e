// The gradient is accumulated in several copies, called slots, so that workgroups need no atomics and the order of
// summation is fixed. Slots are never cleared: the first kernel to write one after an update overwrites it, and later
// kernels add to it.
//
// uses: shared/uniforms
// constants: SLOT_QUADS

// Each slot has the same layout as `tensors`.
@group(0) @binding(2) var<storage, read_write> gradient: array<vec4f>;

// Returns how many of a tensor's slots earlier blocks have filled since the last update.
fn filled_slots(tensor: u32) -> u32 {
    return lists[uniforms.tensors + tensor].x;
}

// Accumulates one quad of a gradient into a slot. `tensor` holds the tensor's index, its first quad, and how many slots
// earlier kernels of this block have filled.
fn store_gradient(tensor: vec3u, slot: u32, quad: u32, part: vec4f) {
    let at = slot * SLOT_QUADS + tensor.y + quad;
    var sum = part;
    if slot < max(filled_slots(tensor.x), tensor.z) {
        sum += gradient[at];
    }
    gradient[at] = sum;
}
