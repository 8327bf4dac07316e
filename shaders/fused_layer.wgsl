// Multiplies jets by a small layer's weights, inside the fused kernel.
// Each product goes to `finish` in forward.wgsl or backward.wgsl.
//
// A thread accumulates one output quad of JOINED slabs for each of its team's examples, and reads the weights through
// the cache. If `source` is in registers (STAGED), it is first copied to `staged` in workgroup memory, so that the
// whole team can read it. `operand` is whichever of those two buffers the product reads.
//
// uses: shared/block, shared/team, shared/quads, parts/partial_sums
// constants: HELD, TEAM, FIRST_SLAB, JOINED, SUMS, DEPTH, QUADS, PARTS, APART, UNROLLED, STAGED, WEIGHTS, TRANSPOSED
// settings: TURNS
// buffers: source, staged, operand
// calls: finish

const DEPTH_QUADS = (DEPTH + 3u) / 4u;

// Loads one quad of weights. Past DEPTH it repeats the last row, which is harmless because the operand is zero there.
fn weights_at(depth: u32, column: u32) -> vec4f {
    let at = WEIGHTS + select(min(depth, DEPTH - 1u), depth, DEPTH % 4u == 0u) * QUADS + column;
    if TRANSPOSED {
        return transposes[at];
    }
    return tensors[at];
}

fn multiply(part: u32, column: u32) {
    var rows: array<u32, SUMS>;
    for (var own = 0u; own < HELD; own++) { // unroll
        for (var slab = 0u; slab < JOINED; slab++) { // unroll
            rows[own * JOINED + slab] = row_operand(turn_to(own), select(FIRST_SLAB, 0u, STAGED) + slab);
        }
    }
    // TURNS is a setting so that the compiler cannot see its value. The compiler would otherwise unroll this loop, and
    // keep a layer's weights in registers from one use to the next.
    for (var turn = 0u; turn < TURNS; turn++) {
        for (var next = 0u; next < UNROLLED; next++) { // unroll
            let quad = (turn * UNROLLED + next) * PARTS + part % PARTS;
            if DEPTH_QUADS % (UNROLLED * PARTS) == 0u || quad < DEPTH_QUADS {
                var weights: mat4x4f;
                for (var depth = 0u; depth < 4u; depth++) { // unroll
                    weights[depth] = weights_at(4u * quad + depth, column);
                }
                for (var at = 0u; at < SUMS; at++) { // unroll
                    sums[at] = add_product(sums[at], load_operand(rows[at], quad), weights);
                }
            }
        }
    }
}

fn run() {
    if STAGED {
        for (var own = 0u; own < HELD; own++) { // unroll
            let example = turn_to(own);
            for (var slab = 0u; slab < JOINED; slab++) { // unroll
                write_staged(example, slab, team_lane(), read_source(example, FIRST_SLAB + slab, team_lane()));
            }
        }
        workgroupBarrier();
    }
    let part = team_lane() / APART;
    for (var first = 0u; first < QUADS; first += APART) {
        let column = first + team_lane() % APART;
        sums = array<vec4f, SUMS>();
        if PARTS * APART == TEAM || part < PARTS {
            multiply(part, column);
        }
        add_parts(part == 0u);
        // Every thread calls `finish`, because a register that is written conditionally stays allocated throughout. A
        // thread with no result passes a quad past the end of the row, where writes to memory are ignored.
        let quad = select(QUADS, column, part == 0u);
        for (var own = 0u; own < HELD; own++) { // unroll
            var jet: array<vec4f, JOINED>;
            for (var slab = 0u; slab < JOINED; slab++) { // unroll
                jet[slab] = sums[own * JOINED + slab];
            }
            finish(turn_to(own), FIRST_SLAB, quad, jet);
        }
    }
}
