//! How a table is laid out.

pub(super) struct Layout {
    pub separator: u8,
    /// The number of columns, without empty ones at the end.
    pub width: usize,
    /// Empty where there are none.
    pub names: Vec<String>,
    /// What each column holds in the first rows.
    pub kinds: Vec<Kind>,
    /// Whether the first column is an index from pandas or R, which has no name.
    pub indexed: bool,
    /// How many rows that are not empty stand above the data.
    pub rows_above: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Constant,
    /// Text, or a few whole numbers.
    Classes,
    Whole,
    Fractions,
}

impl Layout {
    /// A column's name, or else its number from 1; either way, what the options take.
    pub fn title(&self, column: usize) -> String {
        self.names.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| (column + 1).to_string())
    }

    pub fn titles(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.title(column)).collect()
    }

    /// Empty where the table has no header.
    pub fn names_of(&self, columns: &[usize]) -> Vec<String> {
        if self.names.is_empty() { Vec::new() } else { self.titles(columns) }
    }
}
