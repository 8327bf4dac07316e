//! Every setting of a run, with the defaults filled in.

use super::{Optimizer, Schedule};
use crate::error::ensure;
use crate::{Activation, Attack, Penalize, Result, Transform};
use serde::Serialize;
use std::fmt;

const MOST_EPOCHS: usize = 100_000_000;
const MOST_SAMPLES: usize = 1024;

/// The settings that a run uses. Each field is explained at the [`Trainer`](super::Trainer) method that sets it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Recipe {
    pub hidden: Vec<usize>,
    pub activation: Activation,
    pub epochs: usize,
    pub batch: usize,
    pub learning_rate: f64,
    pub optimizer: Optimizer,
    pub schedule: Schedule,
    pub weight_decay: f64,
    /// 0 where there are no tangents.
    pub lambda: f64,
    pub penalize: Penalize,
    /// Where the unlabelled examples lack a class, labelled ones have their logits penalised by this instead.
    pub labelled_lambda: Option<f64>,
    pub sample_tangents: usize,
    pub invariant: Vec<Transform>,
    pub augment: Vec<Transform>,
    pub smoothing: f64,
    pub normalize: bool,
    pub double_backprop: f64,
    pub jacobian_penalty: f64,
    pub sample_jacobian: bool,
    pub adversarial: Option<Attack>,
    /// Whether the network is an encoder with an output layer on top.
    pub on_encoder: bool,
    pub encoder_tangents: Option<usize>,
    /// 0 without unlabelled examples.
    pub unlabelled_batch: usize,
    pub entropy: f64,
    pub class_shares: f64,
    pub seed: u64,
}

impl Recipe {
    pub(super) fn steps_per_epoch(&self, labelled: usize, unlabelled: usize) -> usize {
        steps_per_epoch([labelled, self.batch], [unlabelled, self.unlabelled_batch])
    }

    pub(super) fn check_ranges(&self) -> Result<()> {
        let weights = [
            ("the learning rate", self.learning_rate),
            ("the weight decay", self.weight_decay),
            ("λ", self.lambda),
            ("the weight of double backprop", self.double_backprop),
            ("the weight of the Jacobian penalty", self.jacobian_penalty),
            ("the weight of the entropy", self.entropy),
            ("the weight of the class shares", self.class_shares),
        ];
        weights.into_iter().try_for_each(|(name, value)| check_weight(name, value))?;
        if let Optimizer::Sgd { momentum } = self.optimizer {
            ensure!(
                (0.0..1.0).contains(&momentum),
                Setting(None),
                "momentum must be at least 0 and below 1, not {momentum}"
            );
        }
        check_epochs(self.epochs)?;
        ensure!(self.sample_tangents <= MOST_SAMPLES, Setting(None), "at most {MOST_SAMPLES} tangents can be sampled");
        self.adversarial.map_or(Ok(()), Attack::check)
    }
}

/// Each set is given as its size and its batch.
pub(super) fn steps_per_epoch(labelled: [usize; 2], unlabelled: [usize; 2]) -> usize {
    labelled[0].div_ceil(labelled[1]).max(unlabelled[0].div_ceil(unlabelled[1].max(1)))
}

pub(crate) fn check_weight(name: &str, value: f64) -> Result<()> {
    ensure!((0.0..=1e30).contains(&value), Setting(None), "{name} must be a number from 0 to 1e30, not {value:?}");
    Ok(())
}

pub(crate) fn check_epochs(epochs: usize) -> Result<()> {
    ensure!((1..=MOST_EPOCHS).contains(&epochs), Setting(None), "the number of epochs must be from 1 to {MOST_EPOCHS}");
    Ok(())
}

fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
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
        let optimizer = if self.optimizer == Optimizer::Adam { "Adam" } else { "SGD" };
        let schedule = format!("{:?}", self.schedule).to_lowercase();
        write!(f, "{layers}; {optimizer} at {learning_rate}, {schedule}; epochs {epochs}, batch {batch}")?;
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
            (self.smoothing > 0.0, format!("smoothing: σ = {}", self.smoothing)),
            (*lambda > 0.0, format!("tangent penalty: λ = {lambda} on the {on}{form}")),
            (*lambda > 0.0 && !self.invariant.is_empty(), format!("invariant to: {}", joined(&self.invariant))),
            (!self.augment.is_empty(), format!("augmented by: {}", joined(&self.augment))),
            (self.double_backprop > 0.0, format!("double backprop: {}", self.double_backprop)),
            (self.jacobian_penalty > 0.0, format!("Jacobian penalty: {}", self.jacobian_penalty)),
            (self.adversarial.is_some(), format!("adversarial: {}", joined(self.adversarial.as_slice()))),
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
