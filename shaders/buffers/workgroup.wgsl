// A buffer in workgroup memory, for the workgroup's own examples. See device.wgsl for the functions.
//
// uses: shared/team, shared/quads
// constants: EXAMPLES, SLABS, WIDTH, QUADS, STRIDE

// Each index of a nested array is clamped by itself, so that a constant one costs nothing.
var<workgroup> rows: array<array<vec4f, STRIDE>, SLABS * EXAMPLES>;

fn row(example: u32, slab: u32) -> u32 {
    return slab * EXAMPLES + (example - first_example);
}

fn load(start: u32, quad: u32) -> vec4f {
    return rows[start][quad];
}

fn value(start: u32, feature: u32) -> f32 {
    return rows[start][feature / 4u][feature % 4u];
}

fn read(example: u32, slab: u32, quad: u32) -> vec4f {
    return load(row(example, slab), quad);
}

fn write(example: u32, slab: u32, quad: u32, values: vec4f) {
    if quad < QUADS {
        rows[row(example, slab)][quad] = trimmed(values, quad, WIDTH);
    }
}
