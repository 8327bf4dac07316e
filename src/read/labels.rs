//! One column of targets, which may turn out to hold classes or values.

use super::refuse;
use crate::data::classes::ClassCollector;
use crate::data::matrix::{Content, gather};
use crate::data::{Matrix, Targets};
use crate::error::ensure;
use crate::memory::reserve;
use crate::{Result, Task};
use std::collections::BTreeSet;
use unicode_normalization::UnicodeNormalization;

/// Targets with at most this many distinct whole numbers are taken as classes, even if they are not consecutive.
pub(super) const FEW_CLASSES: usize = 20;
/// With fewer rows than this, it is normal for each class to have only one example.
const FEW_ROWS: usize = 5;
const ASK: &str = "give --task classify or --task regress";

#[derive(Default)]
pub(super) struct LabelColumn {
    /// Each row's value, or NaN if the row has text or its value is unknown.
    numbers: Vec<f64>,
    /// Each row's text as written. `None` for a numeric array, and once it is clear that the column is not classes.
    spellings: Option<ClassCollector>,
    is_from_table: bool,
    /// A description of the first text cell, for error messages.
    first_text: Option<String>,
    /// Whether any text is a word, rather than a number with a unit such as `12%`.
    has_words: bool,
    /// A description of the first cell, such as `NA`, that may mean "missing".
    first_doubtful: Option<String>,
}

impl LabelColumn {
    pub fn of_numbers(numbers: Vec<f64>) -> Self {
        Self { numbers, ..Self::default() }
    }

    /// An empty column for targets that arrive as text.
    pub fn typed(is_from_table: bool) -> Self {
        Self { spellings: Some(ClassCollector::default()), is_from_table, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// The column's value, if it has several rows and they all hold the same number.
    pub fn constant(&self) -> Option<f64> {
        self.numbers.get(1).copied().filter(|&second| self.numbers.iter().all(|&number| number == second))
    }

    pub fn push_number(&mut self, number: f64, text: &str, task: Option<Task>) -> Result<()> {
        // Stop storing the text once the column is known to hold regression values, to save memory.
        if task == Some(Task::Regress) || task.is_none() && !is_whole(number) {
            self.spellings = None;
        }
        self.push(number, text)
    }

    /// Adds a text label. `place` describes the cell and its position, for error messages.
    pub fn push_text(&mut self, text: &str, place: impl FnOnce() -> String) -> Result<()> {
        let text = text.trim_end_matches('\0');
        self.first_text.get_or_insert_with(place);
        self.has_words = self.has_words || !is_quantity(text);
        // Normalise to NFC, because macOS stores an accent as a separate character.
        if text.is_ascii() { self.push(f64::NAN, text) } else { self.push(f64::NAN, &text.nfc().collect::<String>()) }
    }

    /// Adds a word such as `NA`. It is a class if the column has other text, and otherwise a missing value.
    pub fn push_doubtful(&mut self, text: &str, place: impl FnOnce() -> String) -> Result<()> {
        self.first_doubtful.get_or_insert_with(place);
        self.push(f64::NAN, text)
    }

    fn push(&mut self, number: f64, text: &str) -> Result<()> {
        reserve(&mut self.numbers, 1)?;
        self.numbers.push(number);
        self.spellings.iter_mut().try_for_each(|spellings| spellings.push(text))
    }

    /// Removes and returns the first row, if it is a text that no other row has.
    pub fn remove_header(&mut self) -> Option<String> {
        let header = self.spellings.as_mut().filter(|_| self.numbers[0].is_nan())?.remove_unique_first()?;
        self.numbers.remove(0);
        Some(header)
    }

    pub fn select(self, rows: &[usize]) -> Result<Self> {
        let spellings = self.spellings.map(|spellings| spellings.select(rows)).transpose()?;
        Ok(Self { numbers: gather(&self.numbers, 1, rows)?, spellings, ..self })
    }

    pub fn resolve(self, task: Option<Task>) -> Result<Targets> {
        if let (Some(doubtful), None) = (&self.first_doubtful, &self.first_text) {
            refuse!("{doubtful}, a missing target; leave out such rows with --drop-incomplete")
        }
        match (task.map_or_else(|| self.implied_task(), Ok)?, self.spellings, self.first_text) {
            (Task::Regress, _, Some(first)) => refuse!("{first}, but values to fit must be numbers"),
            (Task::Regress, ..) => {
                Matrix::from_view_of(Content::PartlyKnown, None, ndarray::aview1(&self.numbers), "y")
                    .map(Targets::Values)
            }
            (Task::Classify, Some(spellings), _) => Ok(spellings.finish()),
            (Task::Classify, None, _) => ClassCollector::from_numbers(&self.numbers),
        }
    }

    fn implied_task(&self) -> Result<Task> {
        let numbers = || self.numbers.iter().copied().filter(|number| !number.is_nan());
        let (rows, has_fractions) = (self.len(), !numbers().all(is_whole));
        let distinct: BTreeSet<i128> = if has_fractions { [].into() } else { numbers().map(|it| it as i128).collect() };
        let count = distinct.len();
        if let Some(first) = &self.first_text {
            let cure = "correct it, or give --task classify if these are classes";
            ensure!(!has_fractions, Data, "{first}, among fractions; {cure}");
            ensure!(
                self.has_words,
                Data,
                "{first}, a number with a unit or a sign; write it as a plain number, or give --task classify"
            );
            let kinds_of_text = self.spellings.as_ref().map_or(0, ClassCollector::distinct).saturating_sub(count);
            let is_stray = kinds_of_text <= 1 || 5 * (rows - numbers().count()) < rows;
            ensure!(count <= FEW_CLASSES && !(is_stray && count > 1), Data, "{first}, among numbers; {cure}");
            return Ok(Task::Classify);
        }
        let (Some(&low), Some(&high)) = (distinct.first(), distinct.last()) else { return Ok(Task::Regress) };
        let is_run = matches!(low, 0 | 1) && high - low == count as i128 - 1;
        let targets = format!("the targets are {count} different whole numbers from {low} to {high}");
        ensure!(count <= FEW_CLASSES || is_run, Data, "{targets}, which could be classes or values; {ASK}");
        // A few consecutive labels in an array mean one example per class. In a table, they are probably a row counter.
        let may_be_lone = rows < FEW_ROWS || is_run && count <= FEW_CLASSES && !self.is_from_table;
        ensure!(
            3 * count <= 2 * rows || may_be_lone,
            Data,
            "{targets} in only {rows} rows, which is few for classes; {ASK}, or choose others with --target-column"
        );
        Ok(Task::Classify)
    }
}

pub(super) fn is_whole(value: f64) -> bool {
    value.fract() == 0.0
}

/// Whether a text is a number with a unit or symbol, such as `12%`, `$1,200` or `3.5 kg`.
fn is_quantity(text: &str) -> bool {
    let start = text.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    let unit =
        start.trim_start_matches(|letter: char| letter.is_ascii_digit() || ".,' \u{a0}\u{202f}".contains(letter));
    let is_decorated = !text.trim().bytes().all(|byte| byte.is_ascii_digit());
    start.starts_with(|letter: char| letter.is_ascii_digit())
        && is_decorated
        && !unit.contains(|letter: char| letter.is_ascii_digit())
}
