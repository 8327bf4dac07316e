//! The settings that suit some data, for whatever the user has not chosen.

use super::recipe::steps_per_epoch;
use super::{Recipe, Trainer};
use crate::error::ensure;
use crate::{Dataset, Penalize, Result, Transform};

const UNLABELLED_STEPS: usize = 18_000;

/// What the defaults depend on.
pub(super) struct Situation<'a> {
    pub trainer: &'a Trainer<'a>,
    pub data: &'a Dataset,
    /// How many of the data's examples are trained on.
    pub count: usize,
    /// Whether the network is an encoder with an output layer on top.
    pub on_encoder: bool,
    /// Whether the unlabelled examples have hardly any of some class.
    pub lacks_a_class: bool,
}

impl Situation<'_> {
    fn classifies(&self) -> bool {
        self.data.labels().is_some()
    }

    fn unlabelled(&self) -> usize {
        self.trainer.unlabelled.as_ref().map_or(0, |data| data.len())
    }

    fn is_semi_supervised(&self) -> bool {
        self.classifies() && self.unlabelled() > 0
    }

    /// A class that has no unlabelled examples would lose ground to the others, unless its labelled ones are varied.
    fn augment(&self) -> Vec<Transform> {
        let asked = &self.trainer.choices;
        if self.lacks_a_class && asked.augment.is_none() {
            return asked.invariant.iter().copied().filter(|transform| transform.is_spatial()).collect();
        }
        asked.augment.clone().unwrap_or_default()
    }

    fn augments(&self) -> bool {
        !self.augment().is_empty() || self.trainer.augmenter.is_some()
    }

    /// Whether there are tangents at any example, and not only at the labelled ones.
    fn has_tangents_anywhere(&self) -> bool {
        !self.trainer.choices.invariant.is_empty()
            || self.trainer.tangent_encoder().is_some()
            || self.trainer.unlabelled.as_ref().is_some_and(|data| data.tangent_count() > 0)
    }

    fn has_tangents(&self) -> bool {
        self.has_tangents_anywhere() || self.data.tangent_count() > 0 || self.data.has_slopes()
    }

    /// A few columns with values to fit, which a small network learns best at a high rate.
    fn is_narrow(&self) -> bool {
        !self.classifies() && self.data.input_count() < 64
    }

    fn epochs(&self, steps_per_epoch: usize) -> usize {
        // Enough for so many steps or examples, within these numbers of epochs, and never below the least steps.
        let (wanted, [fewest, most], least_steps) = match self.unlabelled() {
            0 if self.augments() => (3_600_000 / self.count, [10, 600], 4000),
            0 => (1_200_000 / self.count, [5, 100], 1000),
            _ if self.on_encoder => (0, [1, 1], 1500),
            _ => (usize::div_ceil(UNLABELLED_STEPS, steps_per_epoch), [1, 150], 1500),
        };
        wanted.clamp(fewest, most).max(usize::div_ceil(least_steps, steps_per_epoch))
    }

    /// The λ for a penalty on the logits.
    fn plain_lambda(&self) -> f64 {
        if self.data.has_slopes() || self.trainer.encoder.is_some() {
            return 1.0;
        }
        // Labels and augmentation each teach some of what the penalty would.
        let lambda = 0.3 * (1000.0 / self.count.max(1000) as f64).powf(0.56) / if self.augments() { 20.0 } else { 1.0 };
        format!("{lambda:.1e}").parse().expect("a number")
    }

    fn lambda(&self) -> f64 {
        match self.is_semi_supervised() {
            _ if !self.has_tangents() => 0.0,
            true if self.trainer.encoder.is_some() => 10.0,
            true => 5.0,
            false => self.plain_lambda(),
        }
    }

    /// Smoothing makes a tangent hold over a longer way, which helps where tangents of images are all there is to go on.
    fn smoothing(&self) -> f64 {
        let asked = &self.trainer.choices;
        let has_image_tangents = asked.invariant.iter().any(|transform| transform.is_spatial())
            && self.data.shape.is_some_and(|shape| !shape.is_signal());
        let has_more =
            self.augments() || self.unlabelled() > 0 || self.data.has_slopes() || asked.adversarial.is_some();
        if has_image_tangents && !has_more { 0.75 } else { 0.0 }
    }

    pub fn recipe(&self) -> Result<Recipe> {
        let (asked, count, semi_supervised) = (&self.trainer.choices, self.count, self.is_semi_supervised());
        ensure!(self.data.output_count() > 0, Data, "the training set has no targets");
        let is_large = count > if self.classifies() { 20_000 } else { 4000 };
        let batch = asked.batch.unwrap_or(if is_large { 128 } else { 64 }).min(count);
        let unlabelled_batch = asked.unlabelled_batch.unwrap_or(if self.on_encoder { 128 } else { 192 });
        ensure!(batch > 0 && unlabelled_batch > 0, Setting(None), "a batch needs at least one example");
        let unlabelled_batch = unlabelled_batch.min(self.unlabelled());
        let steps_per_epoch = steps_per_epoch([count, batch], [self.unlabelled(), unlabelled_batch]);
        let term = |asked: Option<f64>, usual| if semi_supervised { asked.unwrap_or(usual) } else { 0.0 };

        let recipe = Recipe {
            hidden: asked.hidden.clone().unwrap_or(if self.is_narrow() { vec![64, 64] } else { vec![256, 256] }),
            activation: asked.activation.unwrap_or_default(),
            epochs: asked.epochs.unwrap_or(self.epochs(steps_per_epoch)),
            batch,
            learning_rate: asked.learning_rate.unwrap_or(if self.on_encoder || self.is_narrow() {
                0.01
            } else {
                0.002
            }),
            optimizer: asked.optimizer.unwrap_or_default(),
            schedule: asked.schedule.unwrap_or_default(),
            weight_decay: asked.weight_decay.unwrap_or(0.0),
            lambda: asked.lambda.unwrap_or(self.lambda()),
            penalize: asked.penalize.unwrap_or(if semi_supervised { Penalize::Divergence } else { Penalize::Logits }),
            labelled_lambda: (self.lacks_a_class && asked.penalize.is_none() && asked.lambda.is_none())
                .then(|| self.plain_lambda()),
            sample_tangents: asked.sample_tangents.unwrap_or(usize::from(semi_supervised)),
            invariant: asked.invariant.clone(),
            augment: self.augment(),
            smoothing: asked.smooth.unwrap_or(self.smoothing()),
            normalize: asked.normalize.unwrap_or(true),
            double_backprop: asked.double_backprop.unwrap_or(0.0),
            jacobian_penalty: asked.jacobian_penalty.unwrap_or(0.0),
            sample_jacobian: asked.sample_jacobian.unwrap_or(false),
            adversarial: asked.adversarial,
            on_encoder: self.on_encoder,
            encoder_tangents: asked.encoder_tangents,
            unlabelled_batch,
            entropy: term(asked.entropy, if self.trainer.encoder.is_some() { 0.3 } else { 1.0 }),
            class_shares: term(asked.class_shares, 1.0),
            seed: asked.seed.unwrap_or(0),
        };
        recipe.check_ranges()?;
        self.check(&recipe)?;
        Ok(recipe)
    }

    /// Refuses settings that do not go with each other or with the data.
    fn check(&self, recipe: &Recipe) -> Result<()> {
        let Self { trainer, data, .. } = self;
        let asked = &trainer.choices;
        let sources = "give tangents or slopes, an invariance (--invariant image), or an encoder";
        ensure!(
            self.has_tangents() || recipe.lambda == 0.0,
            Setting(None),
            "λ weighs the tangent penalty, but there are no tangents; {sources}"
        );
        ensure!(
            trainer.unlabelled.is_none() || self.has_tangents_anywhere(),
            Setting(None),
            "unlabelled examples teach through tangents, but they have none; give an invariance (--invariant noise suits \
             any data), an encoder, or tangents of their own"
        );
        ensure!(
            self.classifies() || recipe.penalize == Penalize::Logits,
            Setting(None),
            "only classes have probabilities to penalise"
        );
        ensure!(
            recipe.smoothing == 0.0 || data.dydx.is_none(),
            Setting(None),
            "slopes along the input axes do not hold for smoothed inputs; turn smoothing off (--smooth 0)"
        );
        ensure!(
            self.is_semi_supervised() || (asked.entropy.is_none() && asked.class_shares.is_none()),
            Setting(None),
            "the entropy and class-share terms need classes and unlabelled examples"
        );
        match (&trainer.encoder, recipe.encoder_tangents) {
            (Some(_), Some(0)) => {}
            (Some(encoder), Some(count)) => _ = encoder.check_tangent_count(count)?,
            (encoder, count) => {
                ensure!(encoder.is_some() || count.is_none(), Setting(None), "encoder tangents need an encoder")
            }
        }
        Ok(())
    }
}
