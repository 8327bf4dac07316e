// Accessors for a buffer in device memory. It starts at quad START and is laid out as [example][slab][quad].
//
// Every file in this folder defines the same accessors, or as many of them as it can support. A shader that lists the
// buffer `outputs` calls them as `read_outputs` and so on, and need not know where the buffer is stored.
//
// uses: shared/block, shared/quads
// constants: START, SLABS, WIDTH, QUADS

// Returns the address of a row, so that many calls of `load` and `value` can share one address calculation.
fn row(example: u32, slab: u32) -> u32 {
    return START + (example * SLABS + slab) * QUADS;
}

fn load(start: u32, quad: u32) -> vec4f {
    return jets[start + quad];
}

fn value(start: u32, feature: u32) -> f32 {
    return jets[start + feature / 4u][feature % 4u];
}

fn read(example: u32, slab: u32, quad: u32) -> vec4f {
    return load(row(example, slab), quad);
}

// Keeps the padding zero, and ignores a quad past the end of the row.
fn write(example: u32, slab: u32, quad: u32, values: vec4f) {
    if quad < QUADS {
        jets[row(example, slab) + quad] = trimmed(values, quad, WIDTH);
    }
}
