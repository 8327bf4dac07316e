//! Target values that are unknown, which a set with slopes may have. They are stored as NaN.

use super::scale::column_name;
use super::{Dataset, Matrix, Targets};
use crate::error::ensure;
use crate::memory::collected;
use crate::{Error, Result};

impl Dataset {
    /// Gives a set without targets this many outputs, all of whose values are unknown.
    pub(super) fn or_unknown_values(self, outputs: usize) -> Result<Self> {
        if !matches!(self.targets, Targets::None) {
            return Ok(self);
        }
        let values = collected(std::iter::repeat_n(f32::NAN, self.len() * outputs))?;
        self.with_targets(Targets::Values(Matrix { values, origin: vec![0.0; outputs] }))
    }

    /// The N×K stored values. There are none for classes.
    fn stored_values(&self) -> &[f32] {
        if let Targets::Values(values) = &self.targets { &values.values } else { &[] }
    }

    /// For each output, the number of examples whose value is unknown.
    pub(crate) fn unknown_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.output_count()];
        for row in self.stored_values().chunks_exact(counts.len().max(1)) {
            counts.iter_mut().zip(row).for_each(|(count, value)| *count += usize::from(value.is_nan()));
        }
        counts
    }

    /// Whether an example has a class or at least one known value.
    pub(crate) fn has_target(&self, row: usize) -> bool {
        match &self.targets {
            Targets::None => false,
            Targets::Classes { .. } => true,
            Targets::Values(values) => values.row(row).any(|value| !value.is_nan()),
        }
    }

    /// Whether any example has a class or a known value.
    pub(crate) fn has_any_target(&self) -> bool {
        (0..self.len()).any(|row| self.has_target(row))
    }

    /// Refuses an unknown value in a set without slopes, where it is more likely a mistake.
    pub(crate) fn check_unknown_values(&self, what: &str) -> Result<()> {
        let reason = "a value may be unknown only in a set with slopes or dydx";
        if self.has_slopes() { Ok(()) } else { self.refuse_unknown_values(what, reason) }
    }

    /// Names the first unknown value, if there is one, and the `reason` why it cannot be used.
    pub(crate) fn refuse_unknown_values(&self, what: &str, reason: &str) -> Result<()> {
        let Some(at) = self.stored_values().iter().position(|value| value.is_nan()) else { return Ok(()) };
        let (row, column) = (at / self.output_count() + 1, column_name(&self.target_names, at % self.output_count()));
        Err(Error::Data(format!("{what} has NaN in row {row}, {column} of its targets (counting from 1); {reason}")))
    }

    /// Refuses an output that training would learn nothing about.
    pub(crate) fn check_outputs_are_known(&self, what: &str) -> Result<()> {
        let outputs = self.output_count();
        // Each output's entries come in runs of `run`.
        let has_known = |values: &Option<Vec<f32>>, run: usize, output: usize| {
            let runs = values.as_deref().unwrap_or_default().chunks_exact(run);
            runs.skip(output).step_by(outputs).flatten().any(|value| !value.is_nan())
        };
        for (output, unknown) in self.unknown_counts().into_iter().enumerate() {
            ensure!(
                unknown < self.len()
                    || has_known(&self.slopes, 1, output)
                    || has_known(&self.dydx, self.input_count(), output),
                Data,
                "{what} has no known value or slope for {} of its targets; leave that target out",
                column_name(&self.target_names, output)
            );
        }
        Ok(())
    }
}
