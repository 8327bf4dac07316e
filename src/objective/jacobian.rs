//! The Jacobian penalty: ½‖J‖²_F = ½ Σ_k ‖Jᵀu_k‖², which is also the mean of ½‖Jᵀv‖² over random v = ±1.

use super::step::{ProjectOnto, Step, VjpPenalty};
use crate::op::{Cotangent, Onto};

#[derive(Clone, Copy)]
pub(crate) struct JacobianPenalty {
    pub weight: f32,
    pub sampled: bool,
}

impl JacobianPenalty {
    pub(super) fn add(self, step: &mut Step) {
        if self.weight > 0.0 {
            let (vectors, count) =
                if self.sampled { (Cotangent::Signs, 1) } else { (Cotangent::Units, step.output_count()) };
            step.vjp_penalties.push(VjpPenalty {
                vectors,
                count,
                onto: ProjectOnto::Fixed(Onto::Axes),
                weight: self.weight,
            });
        }
    }
}
