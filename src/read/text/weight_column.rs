//! Finds the column of a table that holds the examples' weights.

use super::columns::Columns;
use crate::error::ensure;
use crate::read::ReadOptions;
use crate::{Result, Schema};

impl Columns<'_> {
    /// Finds the weights in a table of examples, and keeps their column from any other role. `matched` means that the
    /// schema's inputs were already found by name.
    pub fn take_weights(&mut self, matched: bool, options: &ReadOptions) -> Result<Option<usize>> {
        let Some(word) = options.weight_column.as_deref().filter(|_| options.weights.is_none()) else {
            return Ok(None);
        };
        // The option may be that of the training set, whose weights this table need not have.
        let is_absent = |like| self.named(word).is_none() && !self.is_spare(word, like, matched, options);
        if options.like.as_ref().is_some_and(is_absent) {
            return Ok(None);
        }
        let column = self.find(word)?;
        let title = self.layout.title(column);
        ensure!(
            self.is_free(column),
            Data,
            "column `{title}` cannot hold the weights, since it is ignored or has another role"
        );
        self.ignore(column);
        Ok(Some(column))
    }

    /// Whether a position such as `3` is that of a column which the schema's inputs and targets do not need.
    fn is_spare(&self, position: &str, like: &Schema, matched: bool, options: &ReadOptions) -> bool {
        let Some(column) = self.find(position).ok().filter(|&column| self.is_free(column)) else { return false };
        if matched {
            return self.asked_targets(options).is_ok_and(|targets| !targets.contains(&column));
        }
        let targets = if options.targets.is_some() { 0 } else { like.target_positions.len() };
        self.free().len() > like.inputs + targets
    }
}
