//! A pass run on one row at a time, on the caller's thread, with no allocation.

use super::context::{Block, Weights};
use super::worker::Worker;
use crate::Result;
use crate::backend::Minibatch;
use crate::math::real::Real;
use crate::op::random::Key;
use crate::op::{BufferId, Examples, Pass, Tensor};

pub(crate) struct SingleRow<T> {
    weights: Weights<T>,
    passes: Vec<Pass>,
    worker: Worker<T>,
    no_examples: Examples,
}

impl<T: Real> SingleRow<T> {
    /// The passes gather nothing: the caller fills their inputs through [`SingleRow::row`].
    pub fn new(tensors: &[Tensor], passes: Vec<Pass>) -> Result<Self> {
        let weights = Weights::new(tensors)?;
        let mut worker = Worker::new(&weights.layout)?;
        passes.iter().enumerate().try_for_each(|(id, pass)| worker.load(id, pass, &weights.layout, 1))?;
        Ok(Self { weights, passes, worker, no_examples: Examples::default() })
    }

    pub fn row(&mut self, pass: usize, buffer: BufferId, slab: usize) -> &mut [T] {
        self.worker.passes[pass][buffer].row_mut(slab, 0)
    }

    pub fn run(&mut self, pass: usize) {
        let batch = Minibatch::new(&self.no_examples, &[0], Key(0));
        self.worker.run(pass, &self.passes[pass].ops, &Block { batch, weights: &self.weights, scale: T::one() });
    }
}
