//! The examples of a run, checked and split, but still in the user's units.

use super::{Checksum, Start};
use crate::data::Targets;
use crate::error::ensure;
use crate::op::random::{Key, Stream};
use crate::{Dataset, Error, Result, Schema};
use std::borrow::Cow;
use std::sync::Arc;

/// The user's own augmentation. It changes one example, given 64 random bits.
pub(crate) type Augmenter = Arc<dyn Fn(&mut [f64], u64) + Send + Sync>;

/// The examples to validate on.
#[derive(Clone, Debug)]
pub(crate) enum HeldOut<'a> {
    Nothing,
    Fraction(f64),
    Data(Box<Cow<'a, Dataset>>),
}

pub(crate) struct TrainingData {
    /// That of the model to be trained.
    pub schema: Schema,
    /// Its classes are numbered as the model's outputs.
    pub labelled: Dataset,
    /// The rows of `labelled` to train on, and those to validate on.
    pub training_rows: Vec<u32>,
    pub validation_rows: Vec<u32>,
    pub validation: Option<Dataset>,
    pub unlabelled: Option<Dataset>,
    pub augmenter: Option<Augmenter>,
    /// A checksum of all the sets as they were given.
    pub fingerprint: u64,
}

impl TrainingData {
    /// Refuses sets that do not fit each other or the starting point. `seed` picks the rows to hold out.
    pub fn new(
        mut labelled: Dataset,
        unlabelled: Option<Dataset>,
        held_out: HeldOut,
        start: &Start,
        seed: u64,
    ) -> Result<Self> {
        ensure!(labelled.output_count() > 0, Data, "the training set has no targets");
        labelled.check_unknown_values("the training set")?;
        labelled.check_outputs_are_known("the training set")?;
        let unlabelled = unlabelled.map(|set| Dataset { weights: None, ..set });
        let mut checksum = Checksum::default();
        [&labelled].into_iter().chain(&unlabelled).for_each(|set| checksum.add_data(set));
        let (mut rows, mut validation) = ([(0..labelled.len() as u32).collect(), Vec::new()], None);
        match held_out {
            HeldOut::Nothing => {}
            HeldOut::Fraction(fraction) => {
                checksum.add(&[fraction]);
                check_has_values(&labelled, "the training set")?;
                rows = split(&labelled, fraction, seed)?;
            }
            HeldOut::Data(set) => {
                check_has_values(&labelled, "the training set")?;
                check_has_values(&set, "the validation set")?;
                checksum.add_data(validation.insert(Dataset::owned(*set)?));
            }
        }

        labelled.check_strays("the training set")?;
        let schema = start.schema_for(&labelled)?;
        labelled.shape = schema.shape;
        schema.check(&labelled, "the training set")?;
        let unknown = |class: &str| Err(Error::Data(format!("the model to start from has no class `{class}`")));
        schema.renumber(&mut labelled, unknown)?;
        if let [class] = &schema.classes[..] {
            return Err(Error::Data(format!("every example has the class `{class}`; at least two are needed")));
        }

        // Tangents that come with slopes are not directions in which the outputs should be flat.
        let unlabelled = unlabelled.map(|set| match set.slopes {
            Some(_) => Dataset { targets: Targets::None, ..set.without_derivatives() },
            None => Dataset { targets: Targets::None, dydx: None, ..set },
        });
        let ([training_rows, validation_rows], fingerprint) = (rows, checksum.value());
        Ok(Self {
            schema,
            labelled,
            training_rows,
            validation_rows,
            validation,
            unlabelled,
            augmenter: None,
            fingerprint,
        })
    }

    pub fn classifies(&self) -> bool {
        self.labelled.labels().is_some()
    }

    /// A copy for trial runs: the training rows alone, and at most this many of the unlabelled examples.
    pub fn for_trials(&self, most_unlabelled: usize) -> Result<Self> {
        let rows: Vec<usize> = self.training_rows.iter().map(|&row| row as usize).collect();
        Ok(Self {
            schema: self.schema.clone(),
            labelled: self.labelled.select(&rows)?,
            training_rows: (0..rows.len() as u32).collect(),
            validation_rows: Vec::new(),
            validation: None,
            unlabelled: self.unlabelled.as_ref().map(|set| set.sample(most_unlabelled)).transpose()?,
            augmenter: self.augmenter.clone(),
            fingerprint: self.fingerprint,
        })
    }
}

impl Dataset {
    /// At most this many of the examples, picked at random but always the same.
    pub(crate) fn sample(&self, most: usize) -> Result<Self> {
        let mut rows: Vec<usize> = (0..self.len()).collect();
        Key::new(0, Stream::Split).shuffle(&mut rows);
        self.select(&rows[..self.len().min(most)])
    }
}

/// Validation scores values, so it needs some to score, and some in training to fix the outputs' free constant.
fn check_has_values(set: &Dataset, what: &str) -> Result<()> {
    ensure!(
        !set.has_slopes() || set.has_any_target(),
        Setting("validation"),
        "validation compares values, but {what} has only slopes; train with one λ and no validation, and score the \
         slopes on a test set"
    );
    Ok(())
}

/// The rows that can be scored, in a random order, and then grouped by class. For values, they are all one group, which
/// leaves out the examples that have no known value.
pub(crate) fn shuffled_by_class(data: &Dataset, seed: u64) -> Vec<Vec<u32>> {
    let class = |row: &u32| data.labels().map_or(0, |labels| labels[*row as usize]);
    let mut rows: Vec<u32> = (0..data.len() as u32).collect();
    Key::new(seed, Stream::Split).shuffle(&mut rows);
    rows.retain(|&row| data.has_target(row as usize));
    rows.sort_by_key(class);
    rows.chunk_by(|one, other| class(one) == class(other)).map(Vec::from).collect()
}

/// The rows to train on and those to hold out. Every class keeps at least one example to train on.
fn split(data: &Dataset, fraction: f64, seed: u64) -> Result<[Vec<u32>; 2]> {
    ensure!(
        fraction > 0.0 && fraction < 1.0,
        Setting("validation"),
        "the validation fraction must be between 0 and 1, not {fraction}"
    );
    let mut kept: Vec<u32> = (0..data.len() as u32).filter(|&row| !data.has_target(row as usize)).collect();
    let (candidates, mut held) = (data.len() - kept.len(), Vec::new());
    for members in shuffled_by_class(data, seed) {
        let count = ((fraction * members.len() as f64).round() as usize).min(members.len() - 1);
        held.extend(&members[..count]);
        kept.extend(&members[count..]);
    }
    ensure!(
        !held.is_empty(),
        Setting("validation"),
        "{fraction} of {candidates} examples{} leaves none for validation; use a larger fraction",
        if candidates < data.len() { " with known values" } else { "" }
    );
    kept.sort_unstable();
    Ok([kept, held])
}
