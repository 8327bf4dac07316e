// Orthonormalises SLABS slabs of each example by Gram–Schmidt. Each thread reads and writes only its own quads.
//
// uses: parts/rows
// constants: FIRST_SLAB, SLABS, LANES, NOTHING_LEFT
// buffers: jets

fn slab_dot(lane: Lane, one: u32, other: u32) -> f32 {
    var sum = vec4f(0.0);
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        sum += read_jets(lane.example, one, quad) * read_jets(lane.example, other, quad);
    }
    return row_sum(sum);
}

fn process(lane: Lane) {
    let example = lane.example;
    for (var done = 0u; done < SLABS; done++) {
        let own = FIRST_SLAB + done;
        let before = slab_dot(lane, own, own);
        // Orthogonalise twice: the second time removes the rounding error of the first.
        for (var round_number = 0u; round_number < 2u * done; round_number++) {
            let earlier = FIRST_SLAB + round_number % done;
            let overlap = slab_dot(lane, own, earlier);
            for (var quad = lane.first; quad < lane.end; quad += LANES) {
                write_jets(example, own, quad, read_jets(example, own, quad) - overlap * read_jets(example, earlier, quad));
            }
        }
        let after = slab_dot(lane, own, own);
        let scale = select(0.0, inverseSqrt(after), after > NOTHING_LEFT * before + 1.1754944e-38);
        for (var quad = lane.first; quad < lane.end; quad += LANES) {
            write_jets(example, own, quad, scale * read_jets(example, own, quad));
        }
    }
}
