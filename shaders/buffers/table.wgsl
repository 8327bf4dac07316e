// A table of the examples, whose slabs are its directions. It is only read. See device.wgsl for the functions.
// ROW_STEP is zero where one row serves every example.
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
