//! Double backprop (Drucker and Le Cun 1992): ½‖∂E/∂x‖² = ½‖Jᵀe‖².
//!
//! ```text
//! τ = Jᵀe        δẏ = λe        δy = e + λHẏ
//! ```

use super::step::{Against, Step, VjpPenalty};
use crate::op::{Cotangent, Onto};

pub(super) fn add(step: &mut Step, weight: f32) {
    if weight > 0.0 {
        let vectors = Cotangent::Error(step.gradient.loss);
        step.vjp_penalties.push(VjpPenalty { vectors, count: 1, against: Against::Fixed(Onto::Axes), weight });
    }
}
