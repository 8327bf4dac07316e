//! Scoring held-out examples between epochs.

use super::Stepper;
use crate::backend::{Minibatch, PassId, Reuse};
use crate::error::ensure;
use crate::math::real::softmax;
use crate::model::best_output;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Field};
use crate::preprocess::SlopeSizes;
use crate::{Dataset, Result, Task};

/// A score on held-out examples. The lesser of two is the better: by `error`, and then by `loss`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[non_exhaustive]
pub struct Validation {
    /// For classes, the fraction that got the wrong one.
    pub error: Option<f64>,
    /// E, in normalised units.
    pub loss: f64,
    /// For values, the root mean square error in their own units.
    pub rmse: Option<f64>,
}

/// The rows to train on and those to hold out. Every class keeps at least one example to train on.
pub(super) fn split(data: &Dataset, fraction: f64, seed: u64) -> Result<[Vec<u32>; 2]> {
    ensure!(
        fraction > 0.0 && fraction < 1.0,
        Setting(None),
        "the validation fraction must be between 0 and 1, not {fraction}"
    );
    let class = |row: &u32| data.labels().map_or(0, |labels| labels[*row as usize]);
    let mut rows: Vec<u32> = (0..data.len() as u32).collect();
    Key::new(seed, Stream::Split).shuffle(&mut rows);
    rows.sort_by_key(class);
    let [mut kept, mut held] = [Vec::new(), Vec::new()];
    for members in rows.chunk_by(|one, other| class(one) == class(other)) {
        let count = ((fraction * members.len() as f64).round() as usize).min(members.len() - 1);
        held.extend(&members[..count]);
        kept.extend(&members[count..]);
    }
    ensure!(
        !held.is_empty(),
        Setting(None),
        "{fraction} of {} examples leaves none for validation; use a larger fraction",
        data.len()
    );
    kept.sort_unstable();
    Ok([kept, held])
}

pub(super) struct Validator {
    examples: Examples,
    rows: Vec<u32>,
    pass: PassId,
}

impl Validator {
    pub fn on_rows(stepper: &mut Stepper, rows: &[u32]) -> Result<Self> {
        let [inputs, targets] = [Field::Inputs, Field::Targets].map(|field| stepper.examples[field].select(rows));
        Self::new(stepper, Examples::of(inputs).with(Field::Targets, targets))
    }

    pub fn on_data(stepper: &mut Stepper, mut data: Dataset) -> Result<Self> {
        let (schema, threads) = (&stepper.definition.schema, stepper.device.threads());
        schema.check(&data, "the validation set")?;
        // A class with no output can only be an error.
        schema.renumber(&mut data, |_| Ok(schema.outputs as u32))?;
        let examples =
            stepper.definition.preprocessing.examples(data.without_derivatives(), &SlopeSizes::default(), threads);
        Self::new(stepper, examples)
    }

    fn new(stepper: &mut Stepper, examples: Examples) -> Result<Self> {
        let pass =
            stepper.engine.load(stepper.objective.network.prediction(), &examples, examples.len(), Reuse::Often)?;
        Ok(Self { rows: (0..examples.len() as u32).collect(), examples, pass })
    }

    pub fn score(&self, stepper: &mut Stepper) -> Result<Validation> {
        let outputs = stepper.engine.collect(self.pass, Minibatch::new(&self.examples, &self.rows, Key(0)))?.remove(0);
        let (schema, count) = (&stepper.definition.schema, self.rows.len() as f64);
        let mut outputs: Vec<f64> = outputs.into_iter().map(f64::from).collect();
        let targets = &self.examples[Field::Targets].values;
        let (mut loss, mut misses) = (0.0, 0.0);
        if schema.task == Some(Task::Regress) {
            for ((output, &target), scale) in
                outputs.iter().zip(targets).zip(stepper.definition.preprocessing.targets.scales())
            {
                loss += 0.5 * (output - f64::from(target)).powi(2);
                misses += (scale * (output - f64::from(target))).powi(2);
            }
            return Ok(Validation {
                error: None,
                loss: loss / count,
                rmse: Some((misses / outputs.len() as f64).sqrt()),
            });
        }
        for (logits, &class) in outputs.chunks_exact_mut(schema.outputs).zip(targets) {
            misses += f64::from(best_output(logits.iter().copied()) != class as usize);
            loss += logits.get(class as usize).copied().map_or(0.0, |own| softmax(logits) - own);
        }
        Ok(Validation { error: Some(misses / count), loss: loss / count, rmse: None })
    }
}
