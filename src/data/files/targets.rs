//! Deciding whether targets are classes or values.

use super::refuse;
use crate::data::classes::ClassCollector;
use crate::data::matrix::reserve;
use crate::data::schema::listed;
use crate::data::{Matrix, Targets};
use crate::error::ensure;
use crate::{Result, Task};
use std::collections::BTreeSet;
use unicode_normalization::UnicodeNormalization;

/// Up to so many distinct whole numbers are classes even where they have gaps.
pub(super) const FEW_CLASSES: usize = 20;

/// Targets as a file has them, before the task is known.
pub(super) enum RawTargets {
    /// One column, in f64 so that large labels stay apart.
    Numbers(Vec<f64>),
    /// One column with text in it.
    Text {
        classes: ClassCollector,
        /// Says where the first text is.
        first: String,
        /// Whether fractions are there too, which suggests a slip in a column of values.
        among_fractions: bool,
    },
    /// Several columns.
    Columns(Matrix),
}

impl RawTargets {
    pub fn push_number(&mut self, value: f64) -> Result<()> {
        match self {
            Self::Numbers(values) => reserve(values, 1).map(|()| values.push(value)),
            Self::Text { classes, among_fractions, .. } => {
                *among_fractions |= !is_whole(value);
                classes.push(&value.to_string())
            }
            Self::Columns(_) => refuse!("one target was given where there are several"),
        }
    }

    /// `first` is asked where this text is, if there has been none before.
    pub fn push_text(&mut self, text: &str, first: impl FnOnce() -> String) -> Result<()> {
        let text = text.trim_end_matches('\0');
        if let Self::Numbers(values) = self {
            let values = std::mem::take(values);
            *self = Self::Text { classes: ClassCollector::default(), first: first(), among_fractions: false };
            values.into_iter().try_for_each(|value| self.push_number(value))?;
        }
        match self {
            Self::Text { classes, .. } if text.is_ascii() => classes.push(text),
            // macOS stores an accent as a character of its own.
            Self::Text { classes, .. } => classes.push(&text.nfc().collect::<String>()),
            _ => refuse!("one target was given where there are several"),
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Text { classes, .. } => classes.len(),
            Self::Columns(columns) => columns.rows(),
        }
    }

    /// `names` are the columns', if they have any; one-hot columns give theirs to the classes.
    pub fn resolve(self, task: Option<Task>, names: &[String]) -> Result<Targets> {
        match self {
            Self::Text { classes, first, among_fractions } => {
                ensure!(task != Some(Task::Regress), Data, "{first}, but values to fit must be numbers");
                ensure!(
                    task.is_some() || !among_fractions,
                    Data,
                    "{first}, among fractions; correct it, or give --task classify if these are classes"
                );
                Ok(classes.finish())
            }
            Self::Numbers(values) => match task.map_or_else(|| implied_task(&values), Ok)? {
                Task::Classify => ClassCollector::from_numbers(&values),
                Task::Regress => Ok(Targets::Values(Matrix::from_view(ndarray::aview1(&values), "y")?)),
            },
            Self::Columns(columns) if task == Some(Task::Regress) => Ok(Targets::Values(columns)),
            Self::Columns(columns) => match (hot_columns(&columns), task) {
                (Ok(hot), _) => one_hot_classes(hot, columns.width(), names),
                (Err(_), None) => Ok(Targets::Values(columns)),
                (Err(row), Some(_)) => {
                    let (width, row) = (columns.width(), row + 1);
                    refuse!("{width} target columns are classes only if they are one-hot, and row {row} is not")
                }
            },
        }
    }
}

/// Names the classes that have one example where most have several, since those are often slips of the pen.
pub(super) fn note_lone_classes(targets: &Targets) -> Option<String> {
    let Targets::Classes { labels, names } = targets else { return None };
    let mut counts = vec![0; names.len()];
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    let lone: Vec<String> =
        names.iter().zip(counts).filter(|&(_, count)| count == 1).map(|(name, _)| name.clone()).collect();
    (!lone.is_empty() && labels.len() >= 5 * names.len())
        .then(|| format!("classes with only one example: {}", listed(&lone)))
}

pub(super) fn is_whole(value: f64) -> bool {
    value.fract() == 0.0
}

fn implied_task(values: &[f64]) -> Result<Task> {
    if !values.iter().all(|&value| is_whole(value)) {
        return Ok(Task::Regress);
    }
    let mut distinct = BTreeSet::new();
    distinct.extend(values.iter().map(|&value| value as i128));
    let (count, low, high) = (distinct.len(), *distinct.first().unwrap_or(&0), *distinct.last().unwrap_or(&0));
    ensure!(
        count <= FEW_CLASSES || (matches!(low, 0 | 1) && high - low == count as i128 - 1),
        Data,
        "the targets are {count} different whole numbers from {low} to {high}, which could be classes or values; \
         give --task classify or --task regress"
    );
    Ok(Task::Classify)
}

/// The column of each row's 1, or the first row that is not a 1 among zeros.
fn hot_columns(columns: &Matrix) -> Result<Vec<usize>, usize> {
    let hot = |row| {
        let mut set = columns.row(row).enumerate().filter(|&(_, value)| value != 0.0);
        match (set.next(), set.next()) {
            (Some((column, 1.0)), None) => Ok(column),
            _ => Err(row),
        }
    };
    (0..columns.rows()).map(hot).collect()
}

/// Every column is a class, even one that no row has.
fn one_hot_classes(hot: Vec<usize>, width: usize, names: &[String]) -> Result<Targets> {
    let name = |column: usize| names.get(column).cloned().unwrap_or_else(|| column.to_string());
    ClassCollector::collect((0..width).map(name))?.select(&hot)
}
