// A buffer in registers. A thread reaches only its own quad of the example that it has turned to, so only the matrix
// products can use one. See device.wgsl for the functions.
//
// uses: shared/team, shared/quads
// constants: HELD, PLANES, WIDTH

var<private> quads: array<array<vec4f, PLANES>, HELD>;

fn read(example: u32, plane: u32, quad: u32) -> vec4f {
    return quads[held][plane];
}

fn write(example: u32, plane: u32, quad: u32, values: vec4f) {
    quads[held][plane] = trimmed(values, quad, WIDTH);
}
