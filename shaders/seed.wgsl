// The adjoints at the output, and the terms of the objective. LANES threads share an example.
// With p = softmax(y), H = diag(p) − ppᵀ, so (Hv)_k = p_k (v_k − p·v).

// Read: y and ẏ.
@group(1) @binding(0) var<storage, read> outputs: array<f32>;
// Written: δy, and δẏ in PLANES planes from FIRST_PLANE on.
@group(1) @binding(1) var<storage, read_write> adjoints: array<f32>;
// Read: WIDTH values or a class for each example.
@group(1) @binding(2) var<storage, read> targets: array<f32>;
// Read: KNOWN × WIDTH wanted slopes for each example.
@group(1) @binding(3) var<storage, read> slopes: array<f32>;
// Read: the class shares, at WANTED_SHARES and MEAN_SHARES.
@group(1) @binding(4) var<storage, read> tensors: array<f32>;
// Written: the gradient of the mean shares.
@group(1) @binding(5) var<storage, read_write> drift: array<f32>;
// Added to: (E, Ω, Ẽ), one entry for each example.
@group(1) @binding(6) var<storage, read_write> terms: array<vec4f>;

// p·v, for the row of outputs that starts at `start`.
fn expected(thread: Thread, lane: Lane, softmax: Softmax, start: u32) -> f32 {
    var sum = 0.0;
    for (var k = lane.first; k < lane.end; k += LANES) {
        sum += probability(softmax, k) * outputs[start + k];
    }
    return lane_sum(thread, sum);
}

// (e_k, this output's part of E).
fn error(softmax: Softmax, example: u32, k: u32) -> vec2f {
    let y = outputs[example * STRIDE + k];
    if SOFTMAX {
        let is_truth = k == u32(targets[table_row(example)]);
        return vec2f(probability(softmax, k) - f32(is_truth), select(0.0, softmax.top - y + log(softmax.total), is_truth));
    }
    let wanted = targets[table_row(example) * WIDTH + k];
    if BERNOULLI {
        return vec2f(logistic(vec4f(y)).value.x - wanted, softplus(vec4f(y)).x - wanted * y);
    }
    return vec2f(y - wanted, 0.5 * (y - wanted) * (y - wanted));
}

// What the penalty measures, less what is wanted of it. `mean` is p·ẏ.
fn miss_of(softmax: Softmax, example: u32, plane: u32, k: u32, mean: f32) -> f32 {
    var miss = outputs[jet_row(plane, example) * STRIDE + k];
    if !ON_LOGITS {
        miss = probability(softmax, k) * (miss - mean);
    }
    let wanted = table_row(example) * KNOWN * WIDTH + k;
    if SAMPLED {
        let signs = fork(example_key(SIGNS, example), plane - FIRST_PLANE);
        for (var l = 0u; l < KNOWN; l++) {
            miss -= random_sign(signs, l) * slopes[wanted + l * WIDTH];
        }
    } else if plane - FIRST_KNOWN < KNOWN {
        miss = residual(miss, slopes[wanted + (plane - FIRST_KNOWN) * WIDTH]);
    }
    return miss;
}

// Writes one plane's δẏ, and returns this thread's part of twice its penalty.
fn penalize(thread: Thread, lane: Lane, softmax: Softmax, plane: u32) -> f32 {
    let own = jet_row(plane, lane.row) * STRIDE;
    let weight = WEIGHT * SHARE * clock.scale;
    var mean = 0.0;
    if !ON_LOGITS {
        mean = expected(thread, lane, softmax, own);
    }
    var squares = 0.0;
    // p·r and p·(r ⊙ (ẏ − p·ẏ)), for the miss r.
    var means = vec2f(0.0);
    for (var k = lane.first; k < lane.end; k += LANES) {
        let miss = miss_of(softmax, lane.row, plane, k, mean);
        squares += miss * select(miss, outputs[own + k], ON_DIVERGENCE);
        adjoints[own + k] = weight * miss;
        if ON_PROBABILITIES {
            means += probability(softmax, k) * miss * vec2f(1.0, outputs[own + k] - mean);
        }
    }
    if ON_PROBABILITIES {
        means = vec2f(lane_sum(thread, means.x), lane_sum(thread, means.y));
        for (var k = lane.first; k < lane.end; k += LANES) {
            let centred = miss_of(softmax, lane.row, plane, k, mean) - means.x;
            let p = probability(softmax, k);
            adjoints[own + k] = weight * p * centred;
            // ṗ = Hẏ also depends on y, through p.
            adjoints[lane.row * STRIDE + k] += weight * p * (centred * (outputs[own + k] - mean) - means.y);
        }
    }
    return squares;
}

fn log_share_ratio(k: u32) -> f32 {
    return log(tensors[MEAN_SHARES + k] / tensors[WANTED_SHARES + k] + 1e-6);
}

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let lane = lane_of(thread, clock.live, WIDTH);
    let primal = lane.row * STRIDE;
    let curved = jet_row(CURVED_PLANE, lane.row) * STRIDE;
    var softmax: Softmax;
    var mean_curved = 0.0;
    var mean_logit = 0.0;
    var mean_ratio = 0.0;
    var others = 0.0;
    if SOFTMAX {
        softmax = softmax_of(thread, lane, primal, WIDTH);
        if CURVED_PLANE > 0u {
            mean_curved = expected(thread, lane, softmax, curved);
        }
        if ENTROPY != 0.0 {
            mean_logit = expected(thread, lane, softmax, primal);
            others += ENTROPY * (softmax.top + log(softmax.total) - mean_logit);
        }
        if HAS_SHARES {
            for (var k = lane.first; k < lane.end; k += LANES) {
                mean_ratio += probability(softmax, k) * log_share_ratio(k);
            }
            mean_ratio = lane_sum(thread, mean_ratio);
            others += SHARES_WEIGHT * mean_ratio;
        }
    }

    var misfit = 0.0;
    for (var k = lane.first; k < lane.end; k += LANES) {
        var adjoint = 0.0;
        var p = 1.0;
        if SOFTMAX {
            p = probability(softmax, k);
        }
        if FIT != 0.0 {
            let both = FIT * error(softmax, lane.row, k);
            adjoint = both.x;
            misfit += both.y;
        }
        if ENTROPY != 0.0 {
            adjoint -= ENTROPY * p * (outputs[primal + k] - mean_logit);
        }
        if HAS_SHARES {
            adjoint += SHARES_WEIGHT * p * (log_share_ratio(k) - mean_ratio);
            drift[primal + k] = (tensors[MEAN_SHARES + k] - p) * clock.scale;
        }
        adjoint *= clock.scale;
        if CURVED_PLANE > 0u {
            adjoint += p * (outputs[curved + k] - mean_curved);
        }
        adjoints[primal + k] = adjoint;
    }

    var squares = 0.0;
    for (var plane = FIRST_PLANE; plane < FIRST_PLANE + PLANES; plane++) {
        squares += penalize(thread, lane, softmax, plane);
    }
    misfit = lane_sum(thread, misfit);
    let omega = 0.5 * SHARE * lane_sum(thread, squares);
    if leads(lane) {
        terms[lane.row] += clock.scale * vec4f(misfit, omega, misfit + WEIGHT * omega + others, 0.0);
    }
}
