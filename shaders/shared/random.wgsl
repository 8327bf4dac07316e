// Counter-based random numbers, identical to those of src/op/random.rs.

const GOLDEN = 0x9e3779b9u;

fn scramble(seeds: vec4u) -> vec4u {
    var bits = (seeds ^ (seeds >> vec4u(16u))) * 0x7feb352du;
    bits = (bits ^ (bits >> vec4u(15u))) * 0x846ca68bu;
    return bits ^ (bits >> vec4u(16u));
}

fn fork(key: u32, branch: u32) -> u32 {
    return scramble(vec4u(key) ^ scramble(vec4u(branch + GOLDEN))).x;
}

fn random_signs(key: u32, draws: vec4u) -> vec4f {
    return select(vec4f(1.0), vec4f(-1.0), scramble(key + draws * GOLDEN) >= vec4u(0x80000000u));
}

fn random_sign(key: u32, draw: u32) -> f32 {
    return random_signs(key, vec4u(draw)).x;
}

// Returns values that are uniform in [−1, 1).
fn random_uniforms(key: u32, draws: vec4u) -> vec4f {
    return vec4f(scramble(key + draws * GOLDEN) >> vec4u(8u)) * (1.0 / 8388608.0) - 1.0;
}
