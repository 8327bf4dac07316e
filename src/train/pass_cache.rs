//! Caches the passes for batches that are not on the device: new data, and examples that a closure has changed.

use crate::Result;
use crate::backend::{PassId, Reuse};
use crate::objective::Objective;
use crate::op::{Examples, Field};
use crate::runner::Runner;

/// Which of an objective's passes is meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PassKind {
    /// [`Objective::labelled`].
    Labelled,
    /// [`Objective::clean`].
    Clean,
    /// [`Objective::jets`].
    Jets { has_adjoints: bool },
}

/// Two batches can use the same pass if these agree.
#[derive(PartialEq)]
struct Signature {
    kind: PassKind,
    /// Each table's width, and whether all examples share its one row.
    tables: [(usize, bool); Field::ALL.len()],
    has_unknown_slopes: bool,
}

pub(super) struct PassCache {
    /// Passes are loaded for batches of at least this size.
    least_batch: usize,
    loaded: Vec<(Signature, Option<PassId>)>,
}

impl PassCache {
    pub fn new(least_batch: usize) -> Self {
        Self { least_batch, loaded: Vec::new() }
    }

    /// The pass for examples like these, which is loaded the first time. It is `None` if it would have nothing to do.
    pub fn get(
        &mut self,
        kind: PassKind,
        examples: &Examples,
        objective: &Objective,
        runner: &mut Runner,
    ) -> Result<Option<PassId>> {
        let tables = Field::ALL.map(|field| (examples[field].width, examples[field].shared));
        let signature = Signature { kind, tables, has_unknown_slopes: examples.has_unknown_slopes() };
        if let Some(&(_, id)) = self.loaded.iter().find(|(known, _)| *known == signature) {
            return Ok(id);
        }
        let pass = match kind {
            PassKind::Labelled => Some(objective.labelled(examples)),
            PassKind::Clean => objective.clean(examples),
            PassKind::Jets { has_adjoints } => Some(objective.jets(examples, has_adjoints)),
        };
        let batch = examples.len().max(self.least_batch);
        let id = pass.map(|pass| runner.load(pass, examples, batch, Reuse::Never)).transpose()?;
        self.loaded.push((signature, id));
        Ok(id)
    }
}
