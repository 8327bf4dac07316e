// Placeholder accessors for a buffer that is absent or never read. See device.wgsl for the accessors.

fn row(example: u32, slab: u32) -> u32 {
    return 0u;
}

fn load(start: u32, quad: u32) -> vec4f {
    return vec4f(0.0);
}

fn value(start: u32, feature: u32) -> f32 {
    return 0.0;
}

fn read(example: u32, slab: u32, quad: u32) -> vec4f {
    return vec4f(0.0);
}

fn write(example: u32, slab: u32, quad: u32, values: vec4f) {}
