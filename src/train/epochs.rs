//! The loop over steps and epochs.

use super::{BatchSampler, Descent};
use crate::{Error, Result, Schedule, Terms};
use std::time::{Duration, Instant};

/// [`EpochLoop::advance`] returns about this often.
const TIME_SLICE: Duration = Duration::from_millis(50);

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

/// A score on held-out examples. The lesser of two is the better: by `error`, and then by `loss`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[non_exhaustive]
pub struct Validation {
    /// For classes, the fraction that got the wrong one.
    pub error: Option<f64>,
    /// E, in normalised units.
    pub loss: f64,
    /// For values, the root mean square error in their own units.
    pub rmse: Option<f64>,
}

/// What the loop trains.
pub(crate) trait Learner {
    fn descent(&mut self) -> &mut Descent;

    /// Adds the gradient of these rows of the training set to what the next update will use.
    fn add_gradient(&mut self, rows: &[u32]) -> Result<()>;

    /// Scores the held-out examples, if there are any.
    fn validate(&mut self) -> Result<Option<Validation>> {
        Ok(None)
    }
}

pub(crate) struct EpochLoop {
    sampler: BatchSampler,
    epochs: usize,
    steps_per_epoch: usize,
    learning_rate: f64,
    schedule: Schedule,
    history: Vec<Epoch>,
}

impl EpochLoop {
    pub fn new(
        sampler: BatchSampler,
        [epochs, steps_per_epoch]: [usize; 2],
        learning_rate: f64,
        schedule: Schedule,
    ) -> Self {
        Self { sampler, epochs, steps_per_epoch, learning_rate, schedule, history: Vec::new() }
    }

    pub fn steps_per_epoch(&self) -> usize {
        self.steps_per_epoch
    }

    pub fn total_steps(&self) -> usize {
        self.epochs.saturating_mul(self.steps_per_epoch)
    }

    pub fn is_finished(&self) -> bool {
        self.history.len() >= self.epochs
    }

    pub fn history(&self) -> &[Epoch] {
        &self.history
    }

    /// Goes on from a checkpoint's finished epochs.
    pub fn restore(&mut self, history: Vec<Epoch>) {
        self.history = history;
    }

    /// Takes steps for a short while, or to the end of an epoch, which it then returns.
    pub fn advance(&mut self, learner: &mut impl Learner) -> Result<Option<Epoch>> {
        let began = Instant::now();
        while !self.is_finished() && began.elapsed() < TIME_SLICE {
            let step = learner.descent().steps();
            learner.add_gradient(self.sampler.batch(step))?;
            learner.descent().update(self.learning_rate * self.schedule.factor(step, self.total_steps()))?;
            if (step + 1).is_multiple_of(self.steps_per_epoch) {
                return self.end_epoch(learner).map(Some);
            }
        }
        Ok(None)
    }

    fn end_epoch(&mut self, learner: &mut impl Learner) -> Result<Epoch> {
        let number = self.history.len() + 1;
        let terms = Terms::default().plus((self.steps_per_epoch as f64).recip(), learner.descent().take_terms()?);
        let validation = learner.validate()?;
        if !(terms.objective + terms.penalty + validation.map_or(0.0, |score| score.loss)).is_finite() {
            return Err(Error::Diverged { epoch: number });
        }
        self.history.push(Epoch { number, terms, validation });
        Ok(self.history[number - 1])
    }
}
