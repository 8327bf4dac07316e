//! Double backprop (Drucker and Le Cun 1992): ½‖∂E/∂x‖² = ½‖Jᵀe‖².
//!
//! ```text
//! τ = Jᵀe        δẏ = λe        δy = e + λHẏ
//! ```

use super::step::{Against, Pull, Step};
use crate::op::{Along, Vectors};

pub(super) fn add(step: &mut Step, weight: f32) {
    if weight > 0.0 {
        let vectors = Vectors::Error(step.seed.loss);
        step.pulls.push(Pull { vectors, count: 1, against: Against::Fixed(Along::Axes), weight });
    }
}
