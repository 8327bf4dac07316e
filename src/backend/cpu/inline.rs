//! Passes run on a fixed number of examples, on the caller's thread, with no allocation.

use super::context::{Block, Weights};
use super::worker::Worker;
use crate::Result;
use crate::backend::Minibatch;
use crate::math::real::Real;
use crate::op::random::Key;
use crate::op::{BufferId, Examples, Pass, Tensor};

pub(crate) struct InlineRunner<T> {
    weights: Weights<T>,
    /// Each pass, with a placeholder row number for each of its examples.
    passes: Vec<(Pass, Vec<u32>)>,
    worker: Worker<T>,
    no_examples: Examples,
}

impl<T: Real> InlineRunner<T> {
    /// Each pass comes with its number of examples. The passes gather nothing: the caller fills their inputs through
    /// [`InlineRunner::row`].
    pub fn new(tensors: &[Tensor], passes: Vec<(Pass, usize)>) -> Result<Self> {
        let weights = Weights::new(tensors)?;
        let mut worker = Worker::new(&weights.layout)?;
        for (id, (pass, examples)) in passes.iter().enumerate() {
            worker.load(id, pass, &weights.layout, *examples)?;
        }
        let passes = passes.into_iter().map(|(pass, examples)| (pass, vec![0; examples])).collect();
        Ok(Self { weights, passes, worker, no_examples: Examples::default() })
    }

    /// Replaces the values of all the tensors, in their order.
    pub fn set_tensors(&mut self, values: &[T]) {
        self.weights.layout.scatter(values.iter().copied(), &mut self.weights.values);
        self.weights.version += 1;
    }

    #[inline(always)]
    pub fn row(&mut self, pass: usize, buffer: BufferId, slab: usize, example: usize) -> &mut [T] {
        self.worker.passes[pass][buffer].row_mut(slab, example)
    }

    #[inline(always)]
    pub fn read(&self, pass: usize, buffer: BufferId, slab: usize, example: usize) -> &[T] {
        self.worker.passes[pass][buffer].row(slab, example)
    }

    pub fn run(&mut self, id: usize) {
        let (pass, rows) = &self.passes[id];
        let batch = Minibatch::new(&self.no_examples, rows, Key(0));
        self.worker.run(id, &pass.ops, &Block { batch, weights: &self.weights, scale: T::one() });
    }
}
