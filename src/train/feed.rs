//! What each step gets: its examples, its learning rate and its update. All follow from the step's number alone.

use crate::op::random::Key;
use crate::op::{Rule, Update};
use serde::Serialize;

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Optimizer {
    /// Adam, with β = (0.9, 0.999) and ε = 1e-8.
    #[default]
    Adam,
    /// Gradient descent.
    Sgd {
        /// The share of the last step's velocity that is kept.
        momentum: f64,
    },
}

impl Optimizer {
    /// The update that follows `steps` others.
    pub(crate) fn update(self, steps: usize, rate: f64, decay: f64) -> Update {
        let rule = match self {
            Self::Adam => Rule::adam(steps + 1),
            Self::Sgd { momentum } => Rule::Sgd { momentum },
        };
        Update { rate, decay, rule }
    }
}

/// How the learning rate changes over a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Schedule {
    /// Falls as ½(1 + cos(πt/T)) over the steps t = 0…T−1
    #[default]
    Cosine,
    /// Stays as it is
    Constant,
}

impl Schedule {
    pub(crate) fn factor(self, step: usize, steps: usize) -> f64 {
        match self {
            Self::Cosine => 0.5 * (1.0 + (std::f64::consts::PI * step as f64 / steps as f64).cos()),
            Self::Constant => 1.0,
        }
    }
}

/// Goes through some examples again and again, in a new random order each time. The last, short batch counts.
pub(crate) struct Feed {
    members: Vec<u32>,
    batch: usize,
    key: Key,
    /// The round that `order` was shuffled for.
    round: Option<usize>,
    order: Vec<u32>,
}

impl Feed {
    pub fn new(members: Vec<u32>, batch: usize, key: Key) -> Self {
        Self { order: members.clone(), members, batch, key, round: None }
    }

    pub fn steps_per_round(&self) -> usize {
        self.members.len().div_ceil(self.batch)
    }

    pub fn rows(&mut self, step: usize) -> &[u32] {
        let (round, start) = (step / self.steps_per_round(), step % self.steps_per_round() * self.batch);
        if self.round.replace(round) != Some(round) {
            self.order.copy_from_slice(&self.members);
            // A batch of everything is the same in any order, and quicker to gather in this one.
            if self.steps_per_round() > 1 {
                self.key.fork(round).shuffle(&mut self.order);
            }
        }
        &self.order[start..self.order.len().min(start + self.batch)]
    }
}
