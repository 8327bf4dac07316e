// Writes the cotangents v, which a backward pass turns into the vector-Jacobian products Jᵀv. Each goes in one slab,
// starting at FIRST_SLAB.
//
// v is a unit vector (UNITS), random ±1 (RANDOM), the output tangent ẏ (TANGENTS), or else the loss gradient ∂E/∂y. If
// the last layer has an activation, v is then multiplied by σ′(a).
//
// `outputs` holds y and ẏ, `targets` holds a class or WIDTH values, and `saved` holds the pre-activation a.
//
// uses: shared/block, shared/quads, shared/random, shared/activation, parts/rows, parts/softmax
// constants: FIRST_SLAB, WIDTH, LANES, UNITS, RANDOM, TANGENTS, CLASS_ERROR, ASCENT, ACTIVATED, ACTIVATION, COTANGENTS
// buffers: outputs, vectors, targets, saved

fn process(lane: Lane) {
    let example = lane.example;
    let slab = FIRST_SLAB + lane.index;
    var truth = 0u;
    var softmax: Softmax;
    if CLASS_ERROR {
        truth = u32(read_targets(example, 0u, 0u).x);
        // ASCENT leaves the true class out of the softmax. That divides ∂E/∂y by 1 − p_class, so it cannot underflow.
        softmax = softmax_of(lane, select(WIDTH, truth, ASCENT));
    }
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        var v: vec4f;
        if UNITS {
            v = vec4f(features_of(quad) == vec4u(lane.index));
        } else if RANDOM {
            v = random_signs(fork(example_key(COTANGENTS, example), slab), features_of(quad));
        } else if TANGENTS {
            v = read_outputs(example, slab, quad);
        } else if CLASS_ERROR {
            v = probabilities(softmax, quad) - vec4f(features_of(quad) == vec4u(truth));
        } else {
            v = residual(read_outputs(example, 0u, quad), read_targets(example, 0u, quad));
        }
        if ACTIVATED {
            v *= activate(ACTIVATION, read_saved(example, 0u, quad)).first;
        }
        write_vectors(example, slab, quad, v);
    }
}
