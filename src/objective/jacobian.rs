//! The Jacobian penalty: ½‖J‖²_F = ½ Σ_k ‖Jᵀu_k‖², which is also the mean of ½‖Jᵀv‖² over random v = ±1.

use super::step::{Against, Pull, Step};
use crate::op::{Along, Vectors};

#[derive(Clone, Copy)]
pub(crate) struct JacobianPenalty {
    pub weight: f32,
    pub sampled: bool,
}

impl JacobianPenalty {
    pub(super) fn add(self, step: &mut Step) {
        if self.weight > 0.0 {
            let (vectors, count) =
                if self.sampled { (Vectors::Signs, 1) } else { (Vectors::Units, step.output_count()) };
            step.pulls.push(Pull { vectors, count, against: Against::Fixed(Along::Axes), weight: self.weight });
        }
    }
}
