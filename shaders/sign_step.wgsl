// One step of an adversarial attack: x ← x + STEP sign(g), kept within RADIUS of the starting point.
// Slab 0 holds x, slab ORIGIN holds the starting point, and slab GRADIENT holds the gradient g.
//
// uses: shared/block, shared/quads, shared/random, parts/items
// constants: ORIGIN, GRADIENT, BEGINS, RANDOM, ATTACK_START
// settings: STEP, RADIUS, LOW, HIGH
// buffers: jets

fn process(example: u32, quad: u32) {
    let x = read_jets(example, 0u, quad);
    if BEGINS {
        write_jets(example, ORIGIN, quad, x);
    }
    let origin = read_jets(example, ORIGIN, quad);
    var along = sign(read_jets(example, GRADIENT, quad));
    if RANDOM {
        along = random_uniforms(example_key(ATTACK_START, example), features_of(quad));
    }
    let moved = clamp(x + STEP * along, origin - RADIUS, origin + RADIUS);
    write_jets(example, 0u, quad, keep_in_range(moved, origin, LOW, HIGH));
}
