//! Every setting of a run, with the defaults filled in.

use super::{Optimizer, Schedule, Trainer};
use crate::error::ensure;
use crate::{Activation, Attack, Dataset, Penalize, Result, Transform};
use serde::Serialize;
use std::fmt;

const MOST_EPOCHS: usize = 100_000_000;
const MOST_SAMPLES: usize = 1024;

/// The settings that a run uses. Each field is explained at the [`Trainer`] method that sets it.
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
    /// For training on `count` of the data's examples.
    pub(super) fn new(trainer: &Trainer, data: &Dataset, count: usize, on_encoder: bool) -> Result<Self> {
        let (asked, classes) = (&trainer.choices, data.labels().is_some());
        ensure!(data.output_count() > 0, Data, "the training set has no targets");
        let unlabelled = trainer.unlabelled.as_ref().map_or(0, |data| data.len());
        let learns_classes_unlabelled = classes && unlabelled > 0;
        let spatial = asked.invariant.iter().any(|transform| transform.is_spatial());
        let augments = !asked.augment.is_empty() || trainer.augmenter.is_some();
        let has_tangents = !asked.invariant.is_empty()
            || trainer.tangent_encoder().is_some()
            || data.tangent_count() > 0
            || data.has_slopes()
            || trainer.unlabelled.as_ref().is_some_and(|data| data.tangent_count() > 0);
        let wide = data.input_count() >= 64;

        let batch =
            asked.batch.unwrap_or(if count > 20_000 || (!classes && count > 4000) { 128 } else { 64 }).min(count);
        let unlabelled_batch = asked.unlabelled_batch.unwrap_or(if on_encoder { 128 } else { 192 }).min(unlabelled);
        ensure!(batch > 0 && (unlabelled_batch > 0 || unlabelled == 0), Setting, "a batch needs at least one example");
        let steps_per_epoch = steps_per_epoch([count, batch], [unlabelled, unlabelled_batch]);
        let epochs = if unlabelled > 0 {
            if on_encoder { 1500usize } else { 9000 }.div_ceil(steps_per_epoch)
        } else {
            // So many examples in all, within these numbers of epochs, and at least so many steps.
            let (examples, [fewest, most], steps) =
                if augments { (3_600_000, [10, 600], 4000) } else { (1_200_000, [5, 100], 1000) };
            (examples / count).clamp(fewest, most).max(usize::div_ceil(steps, steps_per_epoch))
        };

        let lambda = if data.has_slopes() {
            1.0
        } else if learns_classes_unlabelled {
            if trainer.encoder.is_some() { 10.0 } else { 3.0 }
        } else if trainer.encoder.is_some() {
            1.0
        } else {
            // Labels and augmentation each teach some of what the penalty would.
            0.3 * (1000.0 / count.max(1000) as f64).powf(0.56) / if augments { 20.0 } else { 1.0 }
        };
        let smooths = spatial
            && data.shape.is_some_and(|shape| !shape.is_signal())
            && !(augments || unlabelled > 0 || data.has_slopes() || asked.adversarial.is_some());
        let for_unlabelled =
            |asked: Option<f64>, usual| if learns_classes_unlabelled { asked.unwrap_or(usual) } else { 0.0 };

        let recipe = Self {
            hidden: asked.hidden.clone().unwrap_or(if wide || classes { vec![256, 256] } else { vec![64, 64] }),
            activation: asked.activation.unwrap_or_default(),
            epochs: asked.epochs.unwrap_or(epochs),
            batch,
            learning_rate: asked.learning_rate.unwrap_or(if on_encoder || !(wide || classes) { 0.01 } else { 0.002 }),
            optimizer: asked.optimizer.unwrap_or_default(),
            schedule: asked.schedule.unwrap_or_default(),
            weight_decay: asked.weight_decay.unwrap_or(0.0),
            lambda: asked.lambda.unwrap_or(if has_tangents { two_figures(lambda) } else { 0.0 }),
            penalize: asked.penalize.unwrap_or(if learns_classes_unlabelled {
                Penalize::Divergence
            } else {
                Penalize::Logits
            }),
            sample_tangents: asked.sample_tangents.unwrap_or(usize::from(learns_classes_unlabelled)),
            invariant: asked.invariant.clone(),
            augment: asked.augment.clone(),
            smoothing: asked.smooth.unwrap_or(if smooths { 0.75 } else { 0.0 }),
            normalize: asked.normalize.unwrap_or(true),
            double_backprop: asked.double_backprop.unwrap_or(0.0),
            jacobian_penalty: asked.jacobian_penalty.unwrap_or(0.0),
            sample_jacobian: asked.sample_jacobian.unwrap_or(false),
            adversarial: asked.adversarial,
            on_encoder,
            encoder_tangents: asked.encoder_tangents,
            unlabelled_batch,
            entropy: for_unlabelled(asked.entropy, if trainer.encoder.is_some() { 0.3 } else { 1.0 }),
            class_shares: for_unlabelled(asked.class_shares, 1.0),
            seed: asked.seed.unwrap_or(0),
        };
        recipe.check_ranges()?;

        let sources = "give tangents or slopes, an invariance (--invariant image), or an encoder";
        ensure!(
            has_tangents || recipe.lambda == 0.0,
            Setting,
            "λ weighs the tangent penalty, but there are no tangents; {sources}"
        );
        let reach_unlabelled = !asked.invariant.is_empty()
            || trainer.tangent_encoder().is_some()
            || trainer.unlabelled.as_ref().is_none_or(|data| data.tangent_count() > 0);
        ensure!(
            reach_unlabelled,
            Setting,
            "unlabelled examples teach through tangents, but they have none; give an invariance (--invariant noise suits \
             any data), an encoder, or tangents of their own"
        );
        ensure!(classes || recipe.penalize == Penalize::Logits, Setting, "only classes have probabilities to penalise");
        ensure!(
            recipe.smoothing == 0.0 || data.dydx.is_none(),
            Setting,
            "slopes along the input axes do not hold for smoothed inputs; turn smoothing off (--smooth 0)"
        );
        ensure!(
            learns_classes_unlabelled || (asked.entropy.is_none() && asked.class_shares.is_none()),
            Setting,
            "the entropy and class-share terms need classes and unlabelled examples"
        );
        match (&trainer.encoder, recipe.encoder_tangents) {
            (Some(_), Some(0)) => {}
            (Some(encoder), Some(count)) => _ = encoder.check_tangent_count(count)?,
            (encoder, count) => {
                ensure!(encoder.is_some() || count.is_none(), Setting, "encoder tangents need an encoder")
            }
        }
        Ok(recipe)
    }

    pub(super) fn steps_per_epoch(&self, labelled: usize, unlabelled: usize) -> usize {
        steps_per_epoch([labelled, self.batch], [unlabelled, self.unlabelled_batch])
    }

    fn check_ranges(&self) -> Result<()> {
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
            ensure!((0.0..1.0).contains(&momentum), Setting, "momentum must be at least 0 and below 1, not {momentum}");
        }
        check_epochs(self.epochs)?;
        ensure!(self.sample_tangents <= MOST_SAMPLES, Setting, "at most {MOST_SAMPLES} tangents can be sampled");
        self.adversarial.map_or(Ok(()), Attack::check)
    }
}

/// Each set is given as its size and its batch.
fn steps_per_epoch(labelled: [usize; 2], unlabelled: [usize; 2]) -> usize {
    labelled[0].div_ceil(labelled[1]).max(unlabelled[0].div_ceil(unlabelled[1].max(1)))
}

pub(crate) fn check_weight(name: &str, value: f64) -> Result<()> {
    ensure!((0.0..=1e30).contains(&value), Setting, "{name} must be a number from 0 to 1e30, not {value:?}");
    Ok(())
}

pub(crate) fn check_epochs(epochs: usize) -> Result<()> {
    ensure!((1..=MOST_EPOCHS).contains(&epochs), Setting, "the number of epochs must be from 1 to {MOST_EPOCHS}");
    Ok(())
}

fn two_figures(value: f64) -> f64 {
    format!("{value:.1e}").parse().expect("a number")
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
        let form =
            if self.sample_tangents > 0 { format!("from {} sampled", self.sample_tangents) } else { "exact".into() };
        let on = format!("{:?}", self.penalize).to_lowercase();
        let unlabelled =
            format!("batch {}, entropy {}, class shares {}", self.unlabelled_batch, self.entropy, self.class_shares);
        let lines = [
            (self.smoothing > 0.0, format!("smoothing: σ = {}", self.smoothing)),
            (*lambda > 0.0, format!("tangent penalty: λ = {lambda} on the {on}, {form}")),
            (*lambda > 0.0 && !self.invariant.is_empty(), format!("invariant to: {}", joined(&self.invariant))),
            (!self.augment.is_empty(), format!("augmented by: {}", joined(&self.augment))),
            (self.double_backprop > 0.0, format!("double backprop: {}", self.double_backprop)),
            (self.jacobian_penalty > 0.0, format!("Jacobian penalty: {}", self.jacobian_penalty)),
            (self.adversarial.is_some(), format!("adversarial: {}", joined(self.adversarial.as_slice()))),
            (self.unlabelled_batch > 0, format!("unlabelled: {unlabelled}")),
        ];
        lines.iter().filter(|(applies, _)| *applies).try_for_each(|(_, line)| write!(f, "\n{line}"))
    }
}
