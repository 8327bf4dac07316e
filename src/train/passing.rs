//! Examples that come and go: new batches, and those that a closure has changed.

use super::Stepper;
use super::assemble::prepare;
use super::trainer::Augmenter;
use crate::backend::{self, PassId, Reuse};
use crate::data::Matrix;
use crate::op::random::Stream;
use crate::op::{Examples, Field, Pass, Table};
use crate::{Dataset, Error, Result};

/// What a pass over examples that are not on the device is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Labelled,
    Clean,
    Jets { seeded: bool },
}

/// All that a pass needs to be the same in two sets of examples.
pub(super) type Likeness = (Purpose, [(usize, bool); Field::ALL.len()], bool);

impl Stepper {
    pub(super) fn prepare_new(&self, data: &Dataset) -> Result<Examples> {
        let mut data = data.clone();
        self.definition.schema.check_batch(&data, "the batch")?;
        self.definition
            .schema
            .renumber(&mut data, |class| Err(Error::Data(format!("the model has no class `{class}`"))))?;
        Ok(prepare(&self.definition, data, &self.sizes, self.device.threads()))
    }

    pub(super) fn augmented(&self, change: &Augmenter, inputs: &Matrix, rows: &[u32]) -> Result<Table> {
        let mut changed = ndarray::Array2::zeros((rows.len(), inputs.width()));
        for (mut into, &row) in changed.rows_mut().into_iter().zip(rows) {
            let into = into.as_slice_mut().expect("rows are contiguous");
            into.iter_mut().zip(inputs.row(row as usize)).for_each(|(into, value)| *into = value);
            let key = self.key().fork(row as usize).stream(Stream::Steps);
            change(into, u64::from(key.fork(0).0) << 32 | u64::from(key.fork(1).0));
        }
        Ok(self.definition.preprocessing.points(Matrix::from_view(changed.view(), "the augmented batch")?, 1))
    }

    /// The pass for examples like these that come and go, loaded the first time that it is needed.
    pub(super) fn passing_pass(&mut self, purpose: Purpose, examples: &Examples) -> Result<Option<PassId>> {
        let tables = Field::ALL.map(|field| (examples[field].width, examples[field].shared));
        let likeness = (purpose, tables, examples.has_unknown_slopes());
        if let Some(&(_, id)) = self.passing.iter().find(|(known, _)| *known == likeness) {
            return Ok(id);
        }
        let pass: Option<Pass> = match purpose {
            Purpose::Labelled => Some(self.objective.labelled(examples)),
            Purpose::Clean => self.objective.clean(examples),
            Purpose::Jets { seeded } => Some(self.objective.jets(examples, seeded)),
        };
        let batch = examples.len().max(self.recipe.batch);
        let id = pass.map(|pass| self.engine.load(pass, examples, batch, Reuse::Never)).transpose()?;
        self.passing.push((likeness, id));
        Ok(id)
    }

    pub(super) fn run_passing(&mut self, purpose: Purpose, examples: &Examples, ids: &[u32]) -> Result<()> {
        let Some(pass) = self.passing_pass(purpose, examples)? else { return Ok(()) };
        let rows: Vec<u32> = (0..ids.len() as u32).collect();
        self.engine.run(pass, backend::Minibatch { examples, rows: &rows, ids, key: self.key() })
    }
}
