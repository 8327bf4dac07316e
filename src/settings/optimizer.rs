//! The optimisers, and the schedules of the learning rate.

use crate::Result;
use crate::error::ensure;
use crate::op::{Rule, Update};
use serde::{Deserialize, Serialize};

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// Levenberg–Marquardt, for small networks on a few values and slopes. It runs on the CPU in f64, and an epoch is one
    /// iteration over all the examples.
    #[serde(rename = "lm")]
    LevenbergMarquardt,
}

impl Optimizer {
    pub(super) fn check(self) -> Result<()> {
        let Self::Sgd { momentum } = self else { return Ok(()) };
        let is_valid = (0.0..1.0).contains(&momentum);
        ensure!(is_valid, Setting("momentum"), "momentum must be at least 0 and below 1, not {momentum}");
        Ok(())
    }

    /// The update to make when `steps` steps have already been taken.
    pub(crate) fn update(self, steps: usize, rate: f64, decay: f64) -> Update {
        let rule = match self {
            Self::Adam => Rule::adam(steps + 1),
            Self::Sgd { momentum } => Rule::Sgd { momentum },
            Self::LevenbergMarquardt => unreachable!("a stepper refuses it"),
        };
        Update { rate, decay, rule }
    }
}

/// How the learning rate changes over a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
