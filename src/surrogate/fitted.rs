//! A committee that its search has fitted, shown as a run with the epochs of its heaviest member.

use crate::network::Network;
use crate::train::checkpoint::Checkpoint;
use crate::train::{Run, RunRecord, SavedSearch};
use crate::{Device, Epoch, Model, Recipe, Result, Schema};
use std::path::Path;

pub(crate) struct Fitted {
    pub(super) model: Model,
    /// The last is that of the whole committee.
    pub(super) epochs: Vec<Epoch>,
    pub(super) shown: usize,
    /// All that is needed to make the committee again.
    pub(super) search: SavedSearch,
}

impl Run for Fitted {
    fn recipe(&self) -> &Recipe {
        self.model.recipe().expect("a new model has its recipe")
    }

    fn device(&self) -> &Device {
        &self.model.device
    }

    fn schema(&self) -> &Schema {
        self.model.schema()
    }

    fn progress(&self) -> (usize, usize) {
        (self.shown, self.epochs.len())
    }

    fn history(&self) -> &[Epoch] {
        &self.epochs[..self.shown]
    }

    fn best_epoch(&self) -> Option<usize> {
        None
    }

    fn advance(&mut self) -> Result<Option<Epoch>> {
        self.shown += 1;
        Ok(self.history().last().copied())
    }

    fn path(&mut self) -> Result<Vec<Network>> {
        Ok(vec![self.model.definition.network.clone()])
    }

    fn finish(self: Box<Self>) -> Result<Model> {
        Ok(self.model)
    }

    fn save_checkpoint(&mut self, path: &Path) -> Result<()> {
        self.search.save(path)
    }

    fn restore(&mut self, _: Checkpoint<RunRecord>) -> Result<()> {
        unreachable!("a committee is resumed by starting its search anew")
    }
}
