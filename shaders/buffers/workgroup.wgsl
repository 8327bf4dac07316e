// A buffer in workgroup memory, for the workgroup's own examples. See device.wgsl for the functions.
//
// uses: shared/team, shared/quads
// constants: EXAMPLES, PLANES, WIDTH, QUADS, STRIDE

// Each index of a nested array is clamped by itself, so that a constant one costs nothing.
var<workgroup> rows: array<array<vec4f, STRIDE>, PLANES * EXAMPLES>;

fn row(example: u32, plane: u32) -> u32 {
    return plane * EXAMPLES + (example - first_example);
}

fn load(start: u32, quad: u32) -> vec4f {
    return rows[start][quad];
}

fn value(start: u32, feature: u32) -> f32 {
    return rows[start][feature / 4u][feature % 4u];
}

fn read(example: u32, plane: u32, quad: u32) -> vec4f {
    return load(row(example, plane), quad);
}

fn write(example: u32, plane: u32, quad: u32, values: vec4f) {
    if quad < QUADS {
        rows[row(example, plane)][quad] = trimmed(values, quad, WIDTH);
    }
}
