// Copies each of a table's DIRECTIONS directions into its own slab. With MIXES, each slab instead gets the sum of all
// the directions, with random signs.
//
// uses: shared/block, shared/random, parts/items
// constants: FIRST_SLAB, QUADS, DIRECTIONS, MIXES, FIRST_DIRECTION, ADDS, SIGNS
// buffers: table, jets

fn process(example: u32, item: u32) {
    let slab = item / QUADS;
    let quad = item % QUADS;
    var sum = vec4f(0.0);
    if !MIXES {
        sum = read_table(example, slab, quad);
    } else {
        if ADDS {
            sum = read_jets(example, FIRST_SLAB + slab, quad);
        }
        let signs = fork(example_key(SIGNS, example), slab);
        for (var direction = 0u; direction < DIRECTIONS; direction++) {
            sum += random_sign(signs, FIRST_DIRECTION + direction) * read_table(example, direction, quad);
        }
    }
    write_jets(example, FIRST_SLAB + slab, quad, sum);
}
