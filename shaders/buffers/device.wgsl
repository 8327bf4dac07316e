// A buffer in device memory, as [example][slab][quad] from START on.
//
// Every file in this folder offers these functions, or those of them that it can. A file that names the buffer
// `outputs` calls them as `read_outputs` and so on, and does not know where the buffer is.
//
// uses: shared/block, shared/quads
// constants: START, SLABS, WIDTH, QUADS

// Finds a row once, for many calls of `load` and `value`.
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
