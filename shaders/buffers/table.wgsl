// Read-only accessors for a table of example data. The slab index selects a direction, such as one tangent. ROW_STEP is
// zero if all examples share one row. See device.wgsl for the accessors.
//
// uses: shared/block
// constants: ROW_STEP, QUADS
// settings: START

fn row(example: u32, slab: u32) -> u32 {
    return START + entry_of(example).x * ROW_STEP + slab * QUADS;
}

fn read(example: u32, slab: u32, quad: u32) -> vec4f {
    return tables[row(example, slab) + quad];
}
