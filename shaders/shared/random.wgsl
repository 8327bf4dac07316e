// Counter-based random numbers, the same as src/op/random.rs makes.

const GOLDEN = 0x9e3779b9u;

fn scramble(seed: u32) -> u32 {
    var bits = (seed ^ (seed >> 16u)) * 0x7feb352du;
    bits = (bits ^ (bits >> 15u)) * 0x846ca68bu;
    return bits ^ (bits >> 16u);
}

fn fork(key: u32, branch: u32) -> u32 {
    return scramble(key ^ scramble(branch + GOLDEN));
}

fn random_sign(key: u32, draw: u32) -> f32 {
    return select(1.0, -1.0, scramble(key + draw * GOLDEN) >= 0x80000000u);
}

// In [−1, 1).
fn random_uniform(key: u32, draw: u32) -> f32 {
    return f32(scramble(key + draw * GOLDEN) >> 8u) * (1.0 / 8388608.0) - 1.0;
}
