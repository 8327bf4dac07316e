//! Double backprop (Drucker and LeCun 1992): ½‖∂E/∂x‖² = ½‖Jᵀe‖².
//!
//! Here e = ∂E/∂y and H = ∂²E/∂y². The gradient comes from one tangent:
//!
//! ```text
//! τ = Jᵀe        δẏ = λe        δy = e + λHẏ
//! ```

use super::step::{ProjectOnto, Step, VjpPenalty};
use crate::op::{Cotangent, Onto};

pub(super) fn add(step: &mut Step, weight: f32) {
    if weight > 0.0 {
        let vectors = Cotangent::Error(step.gradient.loss);
        step.vjp_penalties.push(VjpPenalty { vectors, count: 1, onto: ProjectOnto::Fixed(Onto::Axes), weight });
    }
}
