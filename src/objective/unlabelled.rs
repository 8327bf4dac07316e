//! What unlabelled examples add besides the tangent penalty: the entropy of each p, and KL(mean p ‖ class shares).

use super::PenaltyWeight;
use super::step::Step;
use crate::op::{ClassBalance, Layer, Slabs, TensorId, WeightGrad};

#[derive(Clone, Copy)]
pub(crate) struct Unlabelled {
    /// The weight of the tangent penalty.
    pub lambda: PenaltyWeight,
    pub entropy: f32,
    pub class_shares: f32,
    /// The share that each class is expected to have.
    pub expected: TensorId,
    /// The running mean of p.
    pub mean: TensorId,
}

impl Unlabelled {
    pub(super) fn finish(self, mut step: Step) {
        let Self { entropy, class_shares: weight, expected, mean, .. } = self;
        step.gradient.entropy = entropy;
        if weight == 0.0 {
            step.finish();
            return;
        }
        let drift = step.pass.buffer(step.output_count());
        step.gradient.shares = Some(ClassBalance { weight, expected, mean, drift });
        let layer = Layer { weights: mean, bias: mean, tied: false };
        step.finish().push(WeightGrad { layer, input: None, adjoints: Slabs::PRIMAL.of(drift) });
    }
}
