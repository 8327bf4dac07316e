//! The loop over steps and epochs.

use super::feed::Feed;
use super::trainer::HeldOut;
use super::validation::{Validator, split};
use super::{Recipe, Stepper, Trainer, Validation};
use crate::op::random::{Key, Stream};
use crate::{Dataset, Device, Error, Model, Result, Terms};
use std::time::{Duration, Instant};

/// [`Training::advance`] returns about this often.
const SLICE: Duration = Duration::from_millis(50);

/// What happened in one epoch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Epoch {
    /// Counted from 1.
    pub number: usize,
    /// The mean over its steps.
    pub terms: Terms,
    /// The score at its end, where there are held-out examples.
    pub validation: Option<Validation>,
}

/// A run in progress, from [`Trainer::start`].
pub struct Training {
    pub(super) stepper: Stepper,
    feed: Feed,
    pub(super) steps_per_epoch: usize,
    pub(super) validator: Option<Validator>,
    pub(super) history: Vec<Epoch>,
    /// The best epoch's place in the history. Its parameters are those that the stepper has kept.
    pub(super) best: Option<usize>,
    pub(super) fingerprints: [u64; 2],
}

impl Training {
    pub(super) fn new(mut trainer: Trainer, data: Dataset) -> Result<Self> {
        let fingerprints = trainer.fingerprints(&data);
        let held_out = std::mem::replace(&mut trainer.held_out, HeldOut::Nothing);
        let [members, held] = match held_out {
            HeldOut::Fraction(fraction) => split(&data, fraction, trainer.choices.seed.unwrap_or(0))?,
            _ => [(0..data.len() as u32).collect(), Vec::new()],
        };
        let mut stepper = Stepper::new(trainer, data, members.len())?;
        let validator = match held_out {
            HeldOut::Nothing => None,
            HeldOut::Fraction(_) => Some(Validator::on_rows(&mut stepper, &held)?),
            HeldOut::Data(data) => Some(Validator::on_data(&mut stepper, data.into_owned())?),
        };
        let unlabelled = stepper.unlabelled.as_ref().map_or(0, |set| set.examples.len());
        let steps_per_epoch = stepper.recipe.steps_per_epoch(members.len(), unlabelled);
        let feed = Feed::new(members, stepper.recipe.batch, Key::new(stepper.recipe.seed, Stream::Shuffle));
        Ok(Self { stepper, feed, steps_per_epoch, validator, history: Vec::new(), best: None, fingerprints })
    }

    /// The settings in use.
    pub fn recipe(&self) -> &Recipe {
        self.stepper.recipe()
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        self.stepper.device()
    }

    /// Refuses now the examples that [`Model::evaluate`] would refuse once the run is over.
    pub fn check_test_set(&self, data: &Dataset) -> Result<()> {
        self.stepper.definition.schema.check(data, "the test set")
    }

    /// The steps taken, and the steps in the whole run.
    pub fn progress(&self) -> (usize, usize) {
        (self.stepper.steps, self.recipe().epochs * self.steps_per_epoch)
    }

    /// Whether the last step has been taken.
    pub fn is_finished(&self) -> bool {
        self.history.len() >= self.recipe().epochs
    }

    /// The epochs so far.
    pub fn history(&self) -> &[Epoch] {
        &self.history
    }

    /// The epoch whose weights [`Training::finish`] would give: the best by validation, or else the last.
    pub fn kept_epoch(&self) -> Option<Epoch> {
        self.best.map(|at| &self.history[at]).or(self.history.last()).copied()
    }

    /// Takes steps for about a twentieth of a second, or to the end of an epoch, which it then returns.
    pub fn advance(&mut self) -> Result<Option<Epoch>> {
        let began = Instant::now();
        while !self.is_finished() && began.elapsed() < SLICE {
            let ((step, steps), recipe) = (self.progress(), self.recipe());
            let rate = recipe.learning_rate * recipe.schedule.factor(step, steps);
            self.stepper.add_gradient_of(self.feed.rows(step))?;
            self.stepper.update(rate)?;
            if self.stepper.steps.is_multiple_of(self.steps_per_epoch) {
                return self.end_epoch().map(Some);
            }
        }
        Ok(None)
    }

    fn end_epoch(&mut self) -> Result<Epoch> {
        let number = self.history.len() + 1;
        let terms = Terms::default().plus((self.steps_per_epoch as f64).recip(), self.stepper.take_terms()?);
        let validation = self.validator.as_ref().map(|validator| validator.score(&mut self.stepper)).transpose()?;
        if !(terms.objective + terms.penalty + validation.map_or(0.0, |score| score.loss)).is_finite() {
            return Err(Error::Diverged { epoch: number });
        }
        if validation.is_some() && self.best.is_none_or(|best| validation < self.history[best].validation) {
            self.stepper.keep_parameters()?;
            self.best = Some(self.history.len());
        }
        self.history.push(Epoch { number, terms, validation });
        Ok(self.history[number - 1])
    }

    /// The model of the best epoch by validation, or else of the last step.
    pub fn finish(mut self) -> Result<Model> {
        if self.best.is_none() {
            self.stepper.keep_parameters()?;
        }
        self.stepper.into_kept_model(self.history.len().max(1))
    }
}
