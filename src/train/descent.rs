//! Gradient descent on the tensors that a runner holds.

use crate::backend::{Minibatch, PassId, Stage, Store};
use crate::network::Network;
use crate::runner::Runner;
use crate::{Optimizer, Result, Terms};

/// A runner with its optimiser, and the count of the steps taken.
pub(crate) struct Descent {
    runner: Runner,
    optimizer: Optimizer,
    weight_decay: f64,
    steps: usize,
    /// Terms that have been read from the device, but not yet handed over by [`Descent::take_terms`].
    pending_terms: Terms,
}

impl Descent {
    pub fn new(runner: Runner, optimizer: Optimizer, weight_decay: f64) -> Self {
        Self { runner, optimizer, weight_decay, steps: 0, pending_terms: Terms::default() }
    }

    pub fn runner(&mut self) -> &mut Runner {
        &mut self.runner
    }

    pub fn device(&self) -> &crate::Device {
        self.runner.device()
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Takes one step down the gradient that the runner's passes have added up.
    pub fn update(&mut self, learning_rate: f64) -> Result<()> {
        self.runner.update(self.optimizer.update(self.steps, learning_rate, self.weight_decay))?;
        self.steps += 1;
        Ok(())
    }

    /// Takes one step on the first block of a batch, and describes each of its stages.
    pub fn profile(&mut self, pass: PassId, batch: Minibatch, learning_rate: f64) -> Result<Vec<Stage>> {
        self.steps += 1;
        self.runner.profile(pass, batch, self.optimizer.update(self.steps - 1, learning_rate, self.weight_decay))
    }

    /// Waits for the steps so far, and returns the sum of their terms since the last call.
    pub fn take_terms(&mut self) -> Result<Terms> {
        Ok(self.runner.take_terms()?.plus(1.0, std::mem::take(&mut self.pending_terms)))
    }

    /// The same sum, which the next [`Descent::take_terms`] will still include. The runner's own sum starts anew.
    pub fn peek_terms(&mut self) -> Result<Terms> {
        self.pending_terms = self.take_terms()?;
        Ok(self.pending_terms)
    }

    /// Goes on from a checkpoint's count of steps and sum of terms.
    pub fn restore(&mut self, steps: usize, terms: Terms) -> Result<()> {
        self.take_terms()?;
        (self.steps, self.pending_terms) = (steps, terms);
        Ok(())
    }

    /// Copies the leading tensors into a network of the same sizes.
    pub fn read_parameters(&mut self, network: &mut Network) -> Result<()> {
        let mut parameters = network.parameters_mut();
        self.runner.read_pieces(Store::Values, &mut |piece| {
            piece.iter().zip(&mut parameters).for_each(|(&value, parameter)| *parameter = value as f32);
            Ok(())
        })
    }
}
