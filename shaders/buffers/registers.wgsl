// Accessors for a buffer in registers. A thread can reach only its own quad of the example that `turn_to` last
// selected, so only the matrix products can use such a buffer. See device.wgsl for the accessors.
//
// uses: shared/team, shared/quads
// constants: HELD, SLABS, WIDTH

var<private> quads: array<array<vec4f, SLABS>, HELD>;

fn read(example: u32, slab: u32, quad: u32) -> vec4f {
    return quads[held][slab];
}

fn write(example: u32, slab: u32, quad: u32, values: vec4f) {
    quads[held][slab] = trimmed(values, quad, WIDTH);
}
