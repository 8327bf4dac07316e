//! A text table's layout (separator, header and width), and what its first rows suggest about each column.

use super::cells::Cell;
use crate::read::labels::{FEW_CLASSES, is_whole};
use std::collections::HashSet;

/// Common names for a column of row ids. [`Layout::is_id`] also accepts names with a suffix such as `_id`.
const ID_NAMES: [&str; 14] =
    ["id", "ids", "index", "idx", "row", "run", "no", "case", "sample", "trial", "file", "filename", "path", "image"];

pub(super) struct Layout {
    pub separator: u8,
    /// The number of columns, without empty ones at the end.
    pub width: usize,
    /// The column names; empty if the table has no header.
    pub names: Vec<String>,
    /// The cells of the first rows of data.
    pub first_rows: Vec<Vec<Vec<u8>>>,
    /// Whether the first column is an index from pandas or R, which has no name.
    pub indexed: bool,
    /// The number of non-empty rows above the data, such as titles and the header.
    pub rows_above: usize,
    pub notes: Vec<String>,
}

/// The kind of values in a column, judged from the first rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Constant,
    /// Text, or only a few distinct whole numbers.
    Classes,
    Whole,
    Fractions,
}

impl Layout {
    /// A column's name, or its number counted from 1 if it has none. The command-line options accept either.
    pub fn title(&self, column: usize) -> String {
        self.names.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| (column + 1).to_string())
    }

    pub fn titles(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.title(column)).collect()
    }

    /// The names of these columns; empty if the table has no header.
    pub fn names_of(&self, columns: &[usize]) -> Vec<String> {
        if self.names.is_empty() { Vec::new() } else { self.titles(columns) }
    }

    pub fn first_cells(&self, column: usize) -> impl Iterator<Item = &[u8]> {
        self.first_rows.iter().map(move |row| &row[column][..])
    }

    fn distinct(&self, column: usize) -> usize {
        self.first_cells(column).collect::<HashSet<_>>().len()
    }

    pub fn all_differ(&self, column: usize) -> bool {
        self.distinct(column) == self.first_rows.len()
    }

    pub fn kind(&self, column: usize) -> Kind {
        match self.distinct(column) {
            _ if self.first_cells(column).any(|cell| Cell::read(cell) == Cell::Text) => Kind::Classes,
            _ if !self.first_cells(column).filter_map(|cell| Cell::read(cell).number()).all(is_whole) => {
                Kind::Fractions
            }
            0 | 1 => Kind::Constant,
            ..=FEW_CLASSES => Kind::Classes,
            _ => Kind::Whole,
        }
    }

    /// Whether a column is named like an id and has a different whole number or text in each of the first rows.
    pub fn is_id(&self, column: usize) -> bool {
        let Some(name) = self.names.get(column) else { return false };
        let ends_in_id = ["_id", " id", "-id", ".id"].iter().any(|end| name.to_lowercase().ends_with(end))
            || ["Id", "ID"]
                .iter()
                .any(|end| name.strip_suffix(end).is_some_and(|rest| rest.ends_with(char::is_lowercase)));
        (ends_in_id || ID_NAMES.contains(&plain(name).trim_end_matches('.')))
            && self.all_differ(column)
            && matches!(self.kind(column), Kind::Classes | Kind::Whole)
    }

    /// Whether a column counts the rows from 0 or 1.
    pub fn is_counter(&self, column: usize) -> bool {
        let counts_from = |first: u32| {
            self.first_cells(column).zip(first..).all(|(cell, count)| Cell::read(cell).number() == Some(count.into()))
        };
        self.first_rows.len() > 3 && (counts_from(0) || counts_from(1))
    }
}

/// Normalises a name for loose matching: lowercases it, drops spaces, `_`, `/` and a leading comment marker, and
/// replaces `∂` by `d`.
pub(super) fn plain(name: &str) -> String {
    name.trim().trim_start_matches(['#', '%']).to_lowercase().replace([' ', '_', '/'], "").replace('∂', "d")
}
