//! Each activation with its first two derivatives. The twin of `shaders/shared/activation.wgsl`.

use crate::math::real::Real;
use crate::op::Activation;

/// The sigmoid, its slope and exp(−|a|), without overflow or cancellation.
#[inline(always)]
pub(super) fn logistic<T: Real>(a: T) -> (T, T, T) {
    let decay = (-a.abs()).decay();
    let high = T::one() / (T::one() + decay);
    (if a < T::zero() { decay * high } else { high }, decay * high * high, decay)
}

/// [σ, σ′, σ″] at `a`.
#[inline(always)]
pub(crate) fn activate<T: Real>(activation: Activation, a: T) -> [T; 3] {
    let (zero, one, two) = (T::zero(), T::one(), T::of(2.0));
    let ramp = if a < zero { zero } else { a };
    match activation {
        Activation::Silu => {
            let (s, slope, _) = logistic(a);
            [a * s, s + a * slope, slope * (two + a * (one - two * s))]
        }
        Activation::Tanh => {
            let (s, slope, _) = logistic(two * a);
            let (tanh, slope) = (two * s - one, T::of(4.0) * slope);
            [tanh, slope, -two * tanh * slope]
        }
        Activation::Sigmoid => {
            let (s, slope, _) = logistic(a);
            [s, slope, slope * (one - two * s)]
        }
        Activation::Softplus => {
            let (s, slope, decay) = logistic(a);
            [ramp + decay.ln_1p_unit(), s, slope]
        }
        Activation::Relu => [ramp, if a > zero { one } else { zero }, zero],
        Activation::Sine => {
            let (sine, cosine) = a.sine_cosine();
            [sine, cosine, -sine]
        }
    }
}

/// Compiles a loop once for each activation, which leaves no branch inside it.
macro_rules! for_this_activation {
    ($activation:ident, |$known:ident| $body:block) => {
        for_this_activation!($activation, $known, $body, Silu, Tanh, Sigmoid, Softplus, Relu, Sine)
    };
    ($activation:ident, $known:ident, $body:block, $($name:ident),*) => {
        match $activation {$(
            Activation::$name => {
                let $known = Activation::$name;
                $body
            }
        )*}
    };
}

/// Writes σ to `values` and σ″ to `second_derivatives`, and turns each a in `slopes` into σ′.
#[inline(always)]
pub(super) fn activate_all<T: Real>(
    activation: Activation,
    values: &mut [T],
    slopes: &mut [T],
    second_derivatives: &mut [T],
) {
    for_this_activation!(activation, |known| {
        for ((value, slope), second) in values.iter_mut().zip(slopes).zip(second_derivatives) {
            [*value, *slope, *second] = activate(known, *slope);
        }
    });
}

/// Turns each a into σ(a).
#[inline(always)]
pub(super) fn activate_in_place<T: Real>(activation: Activation, values: &mut [T]) {
    for_this_activation!(activation, |known| {
        for value in values {
            *value = activate(known, *value)[0];
        }
    });
}

impl Activation {
    /// σ(a), σ′(a) and σ″(a).
    pub fn derivatives(self, a: f64) -> [f64; 3] {
        activate(self, a)
    }
}
