//! The examples of a run, checked and split, but still in the user's units.

use super::{Checksum, Start};
use crate::data::Targets;
use crate::error::ensure;
use crate::op::random::{Key, Stream};
use crate::{Dataset, Error, Result, Schema};
use ndarray::ArrayViewMut2;
use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

/// The user's own augmentation. It changes a batch, given 64 random bits for each example.
pub(crate) type Augmenter = Arc<dyn Fn(ArrayViewMut2<f64>, &[u64]) -> Result<()> + Send + Sync>;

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

        // Stray slopes are refused later, unless a search leaves out the runs that have them.
        labelled.check_strays("the training set")?;
        let schema = start.schema_for(&labelled)?;
        labelled.shape = schema.shape;
        schema.check_batch(&labelled, "the training set")?;
        let unknown = |class: &str| Err(Error::Data(format!("the model to start from has no class `{class}`")));
        schema.renumber(&mut labelled, unknown)?;
        if let [class] = &schema.classes[..] {
            return Err(Error::Data(format!("every example has the one class `{class}`; at least two are needed")));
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

    pub fn check_stray_slopes(&self, left_out: &[usize]) -> Result<()> {
        self.labelled.check_stray_slopes(left_out, "the training set")
    }

    pub fn try_clone(&self) -> Result<Self> {
        let copy = |set: &Option<Dataset>| set.as_ref().map(Dataset::try_clone).transpose();
        Ok(Self {
            schema: self.schema.clone(),
            labelled: self.labelled.try_clone()?,
            training_rows: self.training_rows.clone(),
            validation_rows: self.validation_rows.clone(),
            validation: copy(&self.validation)?,
            unlabelled: copy(&self.unlabelled)?,
            augmenter: self.augmenter.clone(),
            fingerprint: self.fingerprint,
        })
    }

    /// Removes these labelled rows, so that they have no say in the normalisation either.
    pub fn without(self, left_out: &[usize]) -> Result<Self> {
        if left_out.is_empty() {
            return Ok(self);
        }
        let kept: Vec<usize> = (0..self.labelled.len()).filter(|row| !left_out.contains(row)).collect();
        let [training_rows, validation_rows]: [Vec<u32>; 2] =
            [&self.training_rows, &self.validation_rows].map(|rows| {
                rows.iter().filter_map(|&row| Some(kept.binary_search(&(row as usize)).ok()? as u32)).collect()
            });
        ensure!(!training_rows.is_empty(), Data, "the recipe leaves out every example");
        Ok(Self { labelled: self.labelled.select(&kept)?, training_rows, validation_rows, ..self })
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

    /// The rows that folds can hold out, in a random order within each class, and in groups that must be held out
    /// together. A regression's repeats of one input are a group, since a fit that had seen one would know the rest.
    ///
    /// The only example of a class stays in every training set, and so does one with a weight of 0, which would tell
    /// nothing. An example with no known value is held out only if the folds `score_slopes`.
    pub(crate) fn fold_groups(&self, seed: u64, score_slopes: bool) -> Vec<Vec<u32>> {
        let rows = shuffled_by_class(self, seed).into_iter().filter(|class| class.len() > 1).flatten();
        let rows = rows.chain((0..self.len() as u32).filter(|&row| score_slopes && !self.has_target(row as usize)));
        let rows = rows.filter(|&row| self.weights().is_none_or(|weights| weights[row as usize] > 0.0));
        if self.labels().is_some() {
            return rows.map(|row| vec![row]).collect();
        }
        let (mut groups, mut places) = (Vec::<Vec<u32>>::new(), HashMap::new());
        for row in rows {
            let mut hasher = DefaultHasher::new();
            // Adding 0 makes −0 the same as 0.
            self.inputs.row(row as usize).for_each(|value| hasher.write_u64((value + 0.0).to_bits()));
            let place = *places.entry(hasher.finish()).or_insert(groups.len());
            groups.resize_with(places.len(), Vec::new);
            groups[place].push(row);
        }
        groups
    }
}

/// Deals the groups of [`Dataset::fold_groups`] out to so many folds in turn.
pub(crate) fn deal(groups: &[Vec<u32>], count: usize) -> Vec<Vec<u32>> {
    let mut folds = vec![Vec::new(); count];
    groups.iter().enumerate().for_each(|(at, rows)| folds[at % count].extend_from_slice(rows));
    folds.iter_mut().for_each(|rows| rows.sort_unstable());
    folds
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
fn shuffled_by_class(data: &Dataset, seed: u64) -> Vec<Vec<u32>> {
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
