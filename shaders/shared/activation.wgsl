// Each activation with its first two derivatives. The twin of src/backend/cpu/activation.rs.

struct Activated {
    value: vec4f,
    slope: vec4f,
    bend: vec4f,
}

// Built on exp(−|a|), which cannot overflow, as Metal's own tanh does.
fn logistic(a: vec4f) -> Activated {
    let decay = exp(-abs(a));
    let high = 1.0 / (1.0 + decay);
    let value = select(high, decay * high, a < vec4f(0.0));
    let slope = decay * high * high;
    return Activated(value, slope, slope * (1.0 - 2.0 * value));
}

fn softplus(a: vec4f) -> vec4f {
    return max(a, vec4f(0.0)) + log(1.0 + exp(-abs(a)));
}

fn activate(a: vec4f) -> Activated {
    let s = logistic(a);
    if ACTIVATION == SILU {
        return Activated(a * s.value, s.value + a * s.slope, 2.0 * s.slope + a * s.bend);
    } else if ACTIVATION == TANH {
        let steep = logistic(2.0 * a);
        return Activated(2.0 * steep.value - 1.0, 4.0 * steep.slope, 8.0 * steep.bend);
    } else if ACTIVATION == SOFTPLUS {
        return Activated(softplus(a), s.value, s.slope);
    } else if ACTIVATION == RELU {
        return Activated(select(a, vec4f(0.0), a < vec4f(0.0)), vec4f(a > vec4f(0.0)), vec4f(0.0));
    } else if ACTIVATION == SINE {
        // WGSL specifies sin only on [−π, π].
        let turns = round(a * 0.15915494);
        let angle = (a - turns * 6.28125) - turns * 0.0019353072;
        return Activated(sin(angle), cos(angle), -sin(angle));
    }
    return s;
}
