// The gradient of the objective by the outputs, and the terms of the objective. Each row is one example.
//
//     δy = ∂E/∂y        δẏ = λ(ẏ − s)
//
// `outputs` has y and ẏ, and `adjoints` gets δy and δẏ. The penalty covers SLABS slabs from FIRST_SLAB on.
// `targets` has a class or WIDTH values, and `slopes` has s for KNOWN directions. `drift` gets the gradient of the mean
// class shares. With p = softmax(y), H = diag(p) − ppᵀ, so that (Hv)_k = p_k (v_k − p·v).
//
// uses: shared/uniforms, shared/block, shared/quads, shared/random, shared/activation, parts/rows, parts/softmax
// uses: parts/example_weight
// constants: WIDTH, LANES, SOFTMAX, BERNOULLI, HAS_FIT, HAS_ENTROPY, HAS_SHARES, EXPECTED_SHARES, MEAN_SHARES, CURVED_SLAB
// constants: FIRST_SLAB, SLABS, ON_LOGITS, ON_PROBABILITIES, ON_DIVERGENCE, SAMPLED, FIRST_KNOWN, KNOWN, SIGNS
// settings: FIT, WEIGHT, SHARE, ENTROPY, SHARES_WEIGHT
// buffers: outputs, adjoints, targets, slopes, drift

// Writes one slab's δẏ, and returns this thread's part of twice its penalty.
fn penalize(lane: Lane, softmax: Softmax, slab: u32) -> vec4f {
    let lambda = example_weight(lane.example) * WEIGHT * SHARE * uniforms.scale;
    let mean = mean_slope(lane, softmax, slab);
    var squares = vec4f(0.0);
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        let r = slope_residual(softmax, lane.example, slab, quad, mean);
        // δẏ = λ(ẏ − s)
        write_adjoints(lane.example, slab, quad, lambda * r);
        squares += r * select(r, read_outputs(lane.example, slab, quad), ON_DIVERGENCE);
    }
    if ON_PROBABILITIES {
        through_softmax(lane, softmax, slab, mean, lambda);
    }
    return squares;
}

// r = ẏ − s. On the probabilities or the divergence, Hẏ takes the place of ẏ. `mean` is p·ẏ.
fn slope_residual(softmax: Softmax, example: u32, slab: u32, quad: u32, mean: f32) -> vec4f {
    var r = read_outputs(example, slab, quad);
    if !ON_LOGITS {
        r = probabilities(softmax, quad) * (r - mean);
    }
    if SAMPLED {
        let signs = fork(example_key(SIGNS, example), slab - FIRST_SLAB);
        for (var l = 0u; l < KNOWN; l++) {
            r -= random_sign(signs, l) * read_slopes(example, l, quad);
        }
    } else if slab - FIRST_KNOWN < KNOWN {
        r = residual(r, read_slopes(example, slab - FIRST_KNOWN, quad));
    }
    return r;
}

// Returns two columns: ∂E/∂y, and these four outputs' terms of E.
fn loss(softmax: Softmax, example: u32, quad: u32) -> mat2x4f {
    let y = read_outputs(example, 0u, quad);
    if SOFTMAX {
        let is_truth = features_of(quad) == vec4u(u32(read_targets(example, 0u, 0u).x));
        let surprise = select(vec4f(0.0), softmax.top - y + log(softmax.total), is_truth);
        return mat2x4f(probabilities(softmax, quad) - vec4f(is_truth), surprise);
    }
    let t = read_targets(example, 0u, quad);
    if BERNOULLI {
        return mat2x4f(logistic(y).value - t, trimmed(softplus(y) - t * y, quad, WIDTH));
    }
    let r = residual(y, t);
    return mat2x4f(r, 0.5 * r * r);
}

// p·v, for the v in one slab of the outputs.
fn expected(lane: Lane, softmax: Softmax, slab: u32) -> f32 {
    var sum = vec4f(0.0);
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        sum += probabilities(softmax, quad) * read_outputs(lane.example, slab, quad);
    }
    return row_sum(sum);
}

// p·ẏ, which a penalty on the logits does not need.
fn mean_slope(lane: Lane, softmax: Softmax, slab: u32) -> f32 {
    if ON_LOGITS {
        return 0.0;
    }
    return expected(lane, softmax, slab);
}

// The adjoints of ½λ‖r‖² where r = Hẏ − s: δẏ = λHr, and a term of δy, since H depends on y.
fn through_softmax(lane: Lane, softmax: Softmax, slab: u32, mean: f32, lambda: f32) {
    let example = lane.example;
    // The terms of p·r and of p·(r ⊙ (ẏ − p·ẏ)).
    var moments = mat2x4f();
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        let weighted = probabilities(softmax, quad) * slope_residual(softmax, example, slab, quad, mean);
        moments += mat2x4f(weighted, weighted * (read_outputs(example, slab, quad) - mean));
    }
    let means = vec2f(row_sum(moments[0]), row_sum(moments[1]));
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        let centred = slope_residual(softmax, example, slab, quad, mean) - means.x;
        let p = probabilities(softmax, quad);
        write_adjoints(example, slab, quad, lambda * p * centred);
        let through_p = lambda * p * (centred * (read_outputs(example, slab, quad) - mean) - means.y);
        write_adjoints(example, 0u, quad, read_adjoints(example, 0u, quad) + through_p);
    }
}

fn log_share_ratio(quad: u32) -> vec4f {
    return trimmed(log(tensors[MEAN_SHARES + quad] / tensors[EXPECTED_SHARES + quad] + 1e-6), quad, WIDTH);
}

fn process(lane: Lane) {
    let example = lane.example;
    var softmax: Softmax;
    var mean_curved = 0.0;
    var mean_logit = 0.0;
    var mean_ratio = 0.0;
    var unlabelled_terms = 0.0;
    if SOFTMAX {
        softmax = softmax_of(lane, WIDTH);
        if CURVED_SLAB > 0u {
            mean_curved = expected(lane, softmax, CURVED_SLAB);
        }
        if HAS_ENTROPY {
            mean_logit = expected(lane, softmax, 0u);
            unlabelled_terms += ENTROPY * (softmax.top + log(softmax.total) - mean_logit);
        }
        if HAS_SHARES {
            var ratios = vec4f(0.0);
            for (var quad = lane.first; quad < lane.end; quad += LANES) {
                ratios += probabilities(softmax, quad) * log_share_ratio(quad);
            }
            mean_ratio = row_sum(ratios);
            unlabelled_terms += SHARES_WEIGHT * mean_ratio;
        }
    }

    let weight = example_weight(example);
    var misfits = vec4f(0.0);
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        var adjoint = vec4f(0.0);
        if HAS_FIT {
            let both = weight * FIT * loss(softmax, example, quad);
            adjoint = both[0];
            misfits += both[1];
        }
        var p = vec4f(1.0);
        if SOFTMAX {
            p = probabilities(softmax, quad);
        }
        if HAS_ENTROPY {
            adjoint -= ENTROPY * p * (read_outputs(example, 0u, quad) - mean_logit);
        }
        if HAS_SHARES {
            adjoint += SHARES_WEIGHT * p * (log_share_ratio(quad) - mean_ratio);
            write_drift(example, 0u, quad, (tensors[MEAN_SHARES + quad] - p) * uniforms.scale);
        }
        adjoint *= uniforms.scale;
        if CURVED_SLAB > 0u && SOFTMAX {
            adjoint += p * (read_outputs(example, CURVED_SLAB, quad) - mean_curved);
        } else if CURVED_SLAB > 0u {
            // H is diagonal, with 1 for a known target and 0 for an unknown one.
            adjoint += where_known(read_outputs(example, CURVED_SLAB, quad), read_targets(example, 0u, quad));
        }
        write_adjoints(example, 0u, quad, adjoint);
    }

    var squares = vec4f(0.0);
    for (var slab = FIRST_SLAB; slab < FIRST_SLAB + SLABS; slab++) {
        squares += penalize(lane, softmax, slab);
    }
    let misfit = row_sum(misfits);
    let omega = weight * 0.5 * SHARE * row_sum(squares);
    count_terms(lane, misfit, omega, misfit + WEIGHT * omega + unlabelled_terms);
}
