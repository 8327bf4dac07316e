// Accessors for a buffer that would only hold a copy of the inputs and their tangents. They read the example tables
// directly, which saves the copy. See device.wgsl for the accessors.
//
// uses: shared/block
// buffers: inputs, tangents

fn row(example: u32, slab: u32) -> u32 {
    return select(row_tangents(example, slab - 1u), row_inputs(example, 0u), slab == 0u);
}

fn load(start: u32, quad: u32) -> vec4f {
    return tables[start + quad];
}

fn read(example: u32, slab: u32, quad: u32) -> vec4f {
    return load(row(example, slab), quad);
}
