// Each activation with its first two derivatives. The CPU version is src/backend/cpu/activation.rs.
//
// constants: SILU, TANH, SOFTPLUS, RELU, SINE

// σ(a), σ′(a) and σ″(a).
struct Activated {
    value: vec4f,
    first: vec4f,
    second: vec4f,
}

// Uses exp(−|a|), which cannot overflow. tanh is computed from this too, because Metal's built-in tanh overflows.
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

// Taylor series about the nearest multiple of π, because WGSL allows its own sin and cos to be off by 2⁻¹¹.
fn sine(a: vec4f) -> Activated {
    let half_turns = round(a * 0.31830987);
    let x = fma(half_turns, vec4f(-9.676536e-4), fma(half_turns, vec4f(-3.140625), a));
    let s = x * x;
    let odd = 1.0 + s * (-1.0 / 6 + s * (1.0 / 120 + s * (-1.0 / 5040 + s * (1.0 / 362880 + s * (-1.0 / 39916800)))));
    let tail = 1.0 / 40320 + s * (-1.0 / 3628800 + s * (1.0 / 479001600));
    let even = 1.0 + s * (-0.5 + s * (1.0 / 24 + s * (-1.0 / 720 + s * tail)));
    let flip = 1.0 - 4.0 * fract(0.5 * half_turns);
    return Activated(flip * x * odd, flip * even, -flip * x * odd);
}

fn activate(activation: u32, a: vec4f) -> Activated {
    var sigma = logistic(a);
    if activation == SILU {
        sigma = Activated(a * sigma.value, sigma.value + a * sigma.first, 2.0 * sigma.first + a * sigma.second);
    } else if activation == TANH {
        let steep = logistic(2.0 * a);
        sigma = Activated(2.0 * steep.value - 1.0, 4.0 * steep.first, 8.0 * steep.second);
    } else if activation == SOFTPLUS {
        sigma = Activated(softplus(a), sigma.value, sigma.first);
    } else if activation == RELU {
        sigma = Activated(select(a, vec4f(0.0), a < vec4f(0.0)), vec4f(a > vec4f(0.0)), vec4f(0.0));
    } else if activation == SINE {
        sigma = sine(a);
    }
    return sigma;
}
