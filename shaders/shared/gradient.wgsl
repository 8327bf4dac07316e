// The gradient is summed in a few slots, so that workgroups need no atomics and the order of the sum is fixed.
// Nothing clears a slot: the first kernel to reach it after an update overwrites it, and later ones add to it.
//
// uses: shared/uniforms
// constants: SLOT_QUADS

// Each slot is laid out as the tensors are.
@group(0) @binding(2) var<storage, read_write> gradient: array<vec4f>;

// How many slots earlier blocks have filled.
fn filled_slots(tensor: u32) -> u32 {
    return lists[uniforms.tensors + tensor].x;
}

// `tensor` has its number, its first quad, and how many slots earlier kernels of this block have filled.
fn store_gradient(tensor: vec3u, slot: u32, quad: u32, part: vec4f) {
    let at = slot * SLOT_QUADS + tensor.y + quad;
    var sum = part;
    if slot < max(filled_slots(tensor.x), tensor.z) {
        sum += gradient[at];
    }
    gradient[at] = sum;
}
