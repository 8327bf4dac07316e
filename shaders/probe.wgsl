// The output vectors v that a backward pass turns into Jᵀv. LANES threads share each one.

// Read: y, and ẏ in the planes that are written.
@group(1) @binding(0) var<storage, read> outputs: array<f32>;
// Written: PLANES planes from FIRST_PLANE on.
@group(1) @binding(1) var<storage, read_write> vectors: array<f32>;
// Read: WIDTH values or a class for each example.
@group(1) @binding(2) var<storage, read> targets: array<f32>;
// Read: a, where the last layer is activated.
@group(1) @binding(3) var<storage, read> memo: array<f32>;

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let lane = lane_of(thread, PLANES * clock.live, WIDTH);
    let example = lane.row % clock.live;
    let index = lane.row / clock.live;
    let primal = example * STRIDE;
    let own = jet_row(FIRST_PLANE + index, example) * STRIDE;
    var truth = 0u;
    var softmax: Softmax;
    if CLASS_ERROR {
        truth = u32(targets[table_row(example)]);
        // Without the true class, the softmax is e / (1 − p_class) for all the others.
        softmax = softmax_of(thread, lane, primal, select(WIDTH, truth, ASCENT));
    }
    for (var k = lane.first; k < lane.end; k += LANES) {
        var entry: f32;
        if UNITS {
            entry = f32(k == index);
        } else if RANDOM {
            entry = random_sign(fork(example_key(PROBE, example), FIRST_PLANE + index), k);
        } else if TANGENTS {
            entry = outputs[own + k];
        } else if CLASS_ERROR {
            entry = select(probability(softmax, k), 0.0, ASCENT && k == truth) - f32(k == truth);
        } else {
            entry = outputs[primal + k] - targets[table_row(example) * WIDTH + k];
        }
        if GATED {
            entry *= activate(vec4f(memo[primal + k])).slope.x;
        }
        vectors[own + k] = entry;
    }
}
