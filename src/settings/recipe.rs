//! Describing a recipe for people.

use super::{Optimizer, Recipe};
use std::fmt;

fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

impl Recipe {
    /// Whether the optimiser is Levenberg–Marquardt.
    pub(crate) fn solves(&self) -> bool {
        self.optimizer == Optimizer::LevenbergMarquardt
    }
}

impl fmt::Display for Recipe {
    /// One line for the network and its optimiser, and one for each method in use.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { activation, epochs, batch, learning_rate, lambda, .. } = self;
        let layers = if self.hidden.is_empty() {
            "linear".into()
        } else {
            format!("hidden {} {activation}", joined(&self.hidden))
        };
        let schedule = format!("{:?}", self.schedule).to_lowercase();
        let descent = |name| format!("{name} at {learning_rate}, {schedule}; epochs {epochs}, batch {batch}");
        let optimizer = match self.optimizer {
            Optimizer::Adam => descent("Adam"),
            Optimizer::Sgd { .. } => descent("SGD"),
            Optimizer::LevenbergMarquardt => format!("Levenberg–Marquardt; iterations {epochs}"),
        };
        if self.members > 1 {
            write!(f, "a committee of {} networks, led by: ", self.members)?;
        }
        write!(f, "{layers}; {optimizer}")?;
        let form = if self.sample_tangents > 0 {
            format!(", from {} sampled where it can be", self.sample_tangents)
        } else {
            String::new()
        };
        let on = format!("{:?}", self.penalize).to_lowercase();
        let unlabelled =
            format!("batch {}, entropy {}, class shares {}", self.unlabelled_batch, self.entropy, self.class_shares);
        let lines = [
            (self.on_encoder, "the hidden layers start as the encoder".into()),
            (self.frequency.is_some(), format!("frequency: {}", joined(self.frequency.as_slice()))),
            (self.start_scale != 1.0, format!("the first layer starts at {} of its usual size", self.start_scale)),
            (self.rank > 0, format!("fitted in the subspace of the slopes, of rank {}", self.rank)),
            (self.smoothing > 0.0, format!("smoothing: σ = {}", self.smoothing)),
            (*lambda > 0.0, format!("tangent penalty: λ = {lambda} on the {on}{form}")),
            (*lambda > 0.0 && !self.invariant.is_empty(), format!("invariant to: {}", joined(&self.invariant))),
            (!self.augment.is_empty(), format!("augmented by: {}", joined(&self.augment))),
            (self.double_backprop > 0.0, format!("double backprop: {}", self.double_backprop)),
            (self.jacobian_penalty > 0.0, format!("Jacobian penalty: {}", self.jacobian_penalty)),
            (self.adversarial.is_some(), format!("adversarial: {}", joined(self.adversarial.as_slice()))),
            (self.balance, "each class gets the same prior".into()),
            (self.unlabelled_batch > 0, format!("unlabelled: {unlabelled}")),
            (
                self.labelled_lambda.is_some(),
                format!(
                    "they seem to lack a class, so labelled examples keep λ = {} on the logits",
                    joined(self.labelled_lambda.as_slice())
                ),
            ),
        ];
        lines.iter().filter(|(applies, _)| *applies).try_for_each(|(_, line)| write!(f, "\n{line}"))
    }
}
