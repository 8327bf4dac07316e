// One step of an attack: x ← x + α sign(g), within RADIUS of where it began.
// Slab 0 is moved, slab ORIGIN remembers where it began, and slab GRADIENT holds g.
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
