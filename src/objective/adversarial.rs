//! Attacks: x ← x + α sign(Jᵀe), kept within ε of where it began.

use crate::Result;
use crate::error::ensure;
use crate::network::NetworkBuffers;
use crate::op::{Cotangent, Loss, Pass, SignStep, Slabs};
use serde::{Deserialize, Serialize};

const MOST_STEPS: usize = 1000;
/// PGD's steps add up to this many ε, so that it can cross its box from any start.
const REACH: f32 = 2.5;

/// A search for the worst change to an example, of at most ε in each normalised input. Images stay in their range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Attack {
    /// The fast gradient sign method (Goodfellow et al. 2015): one step of ε.
    Fgsm {
        /// ε.
        epsilon: f32,
    },
    /// Projected gradient descent (Madry et al. 2018), from a random start.
    Pgd {
        /// ε.
        epsilon: f32,
        /// Each is 2.5 ε / `steps` long. 7 is usual for training, and 20 for measuring.
        steps: usize,
    },
}

impl Attack {
    /// The usual number of PGD's steps in training.
    pub const TRAINING_STEPS: usize = 7;

    fn size_and_steps(self) -> (f32, usize) {
        match self {
            Self::Fgsm { epsilon } => (epsilon, 1),
            Self::Pgd { epsilon, steps } => (epsilon, steps),
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        let (epsilon, steps) = self.size_and_steps();
        ensure!(
            (0.0..=1e30).contains(&epsilon),
            Setting("epsilon"),
            "epsilon must be a finite number, 0 or more, not {epsilon}"
        );
        ensure!(
            (1..=MOST_STEPS).contains(&steps),
            Setting("attack_steps"),
            "an attack takes from 1 to {MOST_STEPS} steps, not {steps}"
        );
        Ok(())
    }

    /// Attacks slab 0 of the input. `forwarded` says that it has just been through the network.
    pub(crate) fn apply(self, pass: &mut Pass, network: &NetworkBuffers, loss: Loss, range: [f32; 2], forwarded: bool) {
        let ((radius, steps), gradient) = (self.size_and_steps(), Slabs::one(1));
        let buffer = pass.span(network.input(), gradient.next(1)).buffer;
        let start =
            SignStep { buffer, origin: gradient.end(), begins: true, gradient: None, step: radius, radius, range };
        let starts_at_random = matches!(self, Self::Pgd { .. });
        if starts_at_random {
            pass.push(start.clone());
        }
        for _ in 0..steps {
            if starts_at_random || !forwarded {
                network.forward(pass, Slabs::PRIMAL);
            }
            network.cotangents(pass, gradient, Cotangent::Ascent(loss));
            network.vjp(pass, gradient);
            let step = if starts_at_random { REACH * radius / steps as f32 } else { radius };
            pass.push(SignStep { begins: !starts_at_random, gradient: Some(gradient.start), step, ..start });
        }
    }
}

impl std::fmt::Display for Attack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Fgsm { epsilon } => write!(f, "FGSM at ε = {epsilon}"),
            Self::Pgd { epsilon, steps } => write!(f, "PGD at ε = {epsilon} in {steps} steps"),
        }
    }
}
