//! Which examples each step gets. That follows from the step's number alone, so a resumed run repeats an unbroken one.

use crate::op::random::Key;

/// Goes through some rows again and again, in a new random order each time. The last batch of a round may be short.
pub(crate) struct BatchSampler {
    rows: Vec<u32>,
    batch: usize,
    key: Key,
    /// The round that `order` was shuffled for.
    round: Option<usize>,
    order: Vec<u32>,
}

impl BatchSampler {
    pub fn new(rows: Vec<u32>, batch: usize, key: Key) -> Self {
        Self { order: rows.clone(), rows, batch, key, round: None }
    }

    pub fn steps_per_round(&self) -> usize {
        self.rows.len().div_ceil(self.batch)
    }

    pub fn batch(&mut self, step: usize) -> &[u32] {
        let (round, start) = (step / self.steps_per_round(), step % self.steps_per_round() * self.batch);
        if self.round.replace(round) != Some(round) {
            self.order.copy_from_slice(&self.rows);
            // A batch of everything is the same in any order, and quicker to gather in this one.
            if self.steps_per_round() > 1 {
                self.key.fork(round).shuffle(&mut self.order);
            }
        }
        &self.order[start..self.order.len().min(start + self.batch)]
    }
}
