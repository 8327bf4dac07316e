//! Tangent propagation and Sobolev training. With tangents τ_l and target slopes s_l, which are 0 for an invariance:
//!
//! ```text
//! Ω = ½ Σ_l ‖Jτ_l − s_l‖²
//! ```
//!
//! Each function adds λΩ to a step in a different way. `tangent_penalty.rs` chooses among them.

use super::directions::Directions;
use super::step::{ProjectOnto, Step, VjpPenalty};
use crate::op::{Cotangent, Penalize, Penalty, Slabs};

/// λ, and what it weighs.
#[derive(Clone, Copy)]
pub(crate) struct PenaltyWeight {
    pub weight: f32,
    pub on: Penalize,
}

/// Forward mode: every tangent goes through the network beside its example.
///
/// ```text
/// ẏ_l = Jτ_l        δẏ_l = λ(ẏ_l − s_l)
/// ```
pub(super) fn forward(step: &mut Step, tangents: &Directions, PenaltyWeight { weight, on }: PenaltyWeight) {
    let slabs = Slabs::PRIMAL.next(tangents.count());
    let slopes = tangents.fill(step.pass, step.network.input(), slabs);
    step.gradient.penalty = Some(Penalty { slabs, on, weight, sampled: false, slopes });
}

/// Forward mode on M random mixtures of the tangents. The signs r_l = ±1 are independent, so the mean is exactly Ω.
///
/// ```text
/// τ = Σ_l r_l τ_l        s = Σ_l r_l s_l        δẏ = λ(Jτ − s)/M
/// ```
pub(super) fn sampled(
    step: &mut Step,
    tangents: &Directions,
    samples: usize,
    PenaltyWeight { weight, on }: PenaltyWeight,
) {
    let slabs = Slabs::PRIMAL.next(samples);
    let slopes = tangents.mix(step.pass, step.network.input(), slabs);
    step.gradient.penalty = Some(Penalty { slabs, on, weight, sampled: true, slopes });
}

/// Reverse mode: one backward pass for each output k gives row k of J. That is cheaper where outputs are few. The
/// gradient then comes from one tangent for each output, where u_k is that output's unit vector:
///
/// ```text
/// g_k = Jᵀu_k        τ_k = λ Σ_l (g_k·τ_l − s_lk) τ_l        δẏ_k = u_k
/// ```
pub(super) fn reverse(step: &mut Step, tangents: ProjectOnto, weight: f32) {
    step.vjp_penalties.push(VjpPenalty {
        vectors: Cotangent::Units,
        count: step.output_count(),
        onto: tangents,
        weight,
    });
}
