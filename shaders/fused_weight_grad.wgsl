// Computes a small layer's gradient inside the fused kernel: δW = Σ z δᵀ over the rows of all slabs, and δb = Σ δa.
//
// The sums stay in registers until the workgroup has processed all its examples. Each thread accumulates BLOCKS blocks
// of δW, each HEIGHT inputs by one quad. Threads share δ through slab 0 of `staged`. If `input` is in registers
// (STAGED), they share z through slab 1. `operand` is whichever buffer z is then read from.
//
// uses: shared/entry, shared/uniforms, shared/team, shared/gradient, parts/partial_sums
// constants: THREADS, EXAMPLES, HELD, TEAM, INPUTS, QUADS, ACROSS, BLOCKS, HEIGHT, UNROLLED, STAGED, HELD_SLABS
// constants: WEIGHT_TENSOR, BIAS_TENSOR
// buffers: input, adjoints, staged, operand

var<private> weight_sums: array<array<vec4f, HEIGHT>, max(BLOCKS, 1u)>;

fn first_input(block: u32) -> u32 {
    return (block * (THREADS / ACROSS) + thread / ACROSS) * HEIGHT;
}

fn add_row(example: u32, slab: u32) {
    let delta = read_staged(example, 0u, thread % ACROSS);
    let row = row_operand(example, select(slab, 1u, STAGED));
    for (var block = 0u; block < BLOCKS; block++) { // unroll
        var z = vec4f(value_operand(row, first_input(block)));
        if HEIGHT == 4u {
            z = load_operand(row, first_input(block) / 4u);
        }
        for (var at = 0u; at < HEIGHT; at++) { // unroll
            weight_sums[block][at] = fma(vec4f(z[at]), delta, weight_sums[block][at]);
        }
    }
}

fn stage(slab: u32) {
    for (var own = 0u; own < HELD; own++) { // unroll
        let example = turn_to(own);
        let delta = select(vec4f(0.0), read_adjoints(example, slab, team_lane()), example < uniforms.count);
        if slab == 0u {
            sums[0] += delta;
        }
        write_staged(example, 0u, team_lane(), delta);
        if STAGED {
            write_staged(example, 1u, team_lane(), read_input(example, slab, team_lane()));
        }
    }
}

fn add_slabs(slabs: u32) {
    for (var slab = 0u; slab < slabs; slab++) {
        // Registers can be indexed only by constants, so if a buffer is in registers, each slab gets its own branch.
        for (var named = 0u; named < HELD_SLABS; named++) { // unroll
            if slab == named {
                stage(named);
            }
        }
        if HELD_SLABS == 0u {
            stage(slab);
        }
        workgroupBarrier();
        if THREADS / ACROSS * HEIGHT <= INPUTS || first_input(0u) < INPUTS {
            for (var turn = 0u; turn < EXAMPLES / UNROLLED; turn++) {
                for (var next = 0u; next < UNROLLED; next++) { // unroll
                    add_row(first_example + (turn * UNROLLED + next), slab);
                }
            }
        }
        workgroupBarrier();
    }
}

fn store(slot: u32) {
    let quad = thread % ACROSS;
    for (var block = 0u; block < BLOCKS; block++) { // unroll
        for (var at = 0u; at < HEIGHT; at++) { // unroll
            if first_input(block) + at < INPUTS && quad < QUADS {
                store_gradient(WEIGHT_TENSOR, slot, (first_input(block) + at) * QUADS + quad, weight_sums[block][at]);
            }
        }
    }
    // Each team holds a partial sum of δb.
    add_parts(thread < TEAM);
    if thread < QUADS {
        store_gradient(BIAS_TENSOR, slot, thread, sums[0]);
    }
}
