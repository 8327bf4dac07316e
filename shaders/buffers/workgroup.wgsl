// Accessors for a buffer in workgroup memory, which holds only this workgroup's examples. See device.wgsl.
//
// uses: shared/team, shared/quads
// constants: EXAMPLES, SLABS, WIDTH, QUADS, STRIDE

// The array is nested because each index is bounds-checked separately, and the check on a constant index is free.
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
