//! Deciding whether targets are classes or values.

use super::labels::LabelColumn;
use super::refuse;
use crate::data::classes::ClassCollector;
use crate::data::schema::listed;
use crate::data::{Matrix, Targets};
use crate::{Result, Task};

/// Targets as they were read from a file, before the task is known.
pub(super) enum RawTargets {
    One(LabelColumn),
    Columns(Matrix),
}

impl RawTargets {
    pub fn rows(&self) -> usize {
        match self {
            Self::One(column) => column.len(),
            Self::Columns(columns) => columns.rows(),
        }
    }

    pub fn select(self, rows: &[usize]) -> Result<Self> {
        match self {
            Self::One(column) => column.select(rows).map(Self::One),
            Self::Columns(columns) => columns.select(rows).map(Self::Columns),
        }
    }

    /// Interprets the targets as classes or values. `names` are the column names, if any, which name one-hot classes.
    pub fn resolve(self, task: Option<Task>, names: &[String]) -> Result<Targets> {
        match self {
            Self::One(column) => column.resolve(task),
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

/// A note that lists the classes with only one example, which are often typos. It is given only if there are at least
/// five examples per class on average.
pub(super) fn note_lone_classes(targets: &Targets) -> Option<String> {
    let Targets::Classes { labels, names } = targets else { return None };
    let mut counts = vec![0; names.len()];
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    let lone: Vec<String> =
        names.iter().zip(counts).filter(|&(_, count)| count == 1).map(|(name, _)| name.clone()).collect();
    (!lone.is_empty() && labels.len() >= 5 * names.len())
        .then(|| format!("classes with only one example: {}", listed(&lone)))
}

/// The column of the 1 in each one-hot row. The error is the first row that is not one-hot.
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

/// Converts one-hot rows to classes. Every column becomes a class, even if no row belongs to it.
fn one_hot_classes(hot: Vec<usize>, width: usize, names: &[String]) -> Result<Targets> {
    let name = |column: usize| names.get(column).cloned().unwrap_or_else(|| column.to_string());
    ClassCollector::collect((0..width).map(name))?.select(&hot)
}
