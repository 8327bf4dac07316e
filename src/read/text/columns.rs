//! Looks up a table's columns by name or position, and tracks which ones are free (have no role yet).

use super::layout::{Layout, plain};
use crate::Result;
use crate::data::schema::listed;
use crate::read::refuse;
use std::collections::HashMap;

/// A table's columns, numbered from 0, while roles are being assigned to them.
pub(super) struct Columns<'a> {
    pub layout: &'a Layout,
    by_name: HashMap<&'a str, usize>,
    /// The column for each [`plain`] name, or `None` if several columns share that name.
    by_plain_name: HashMap<String, Option<usize>>,
    free: Vec<bool>,
    ignored: Vec<bool>,
}

impl<'a> Columns<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let by_name = layout.names.iter().map(String::as_str).zip(0..layout.width).rev().collect();
        let mut by_plain_name = HashMap::new();
        for (column, name) in layout.names.iter().enumerate() {
            by_plain_name.entry(plain(name)).and_modify(|found| *found = None).or_insert(Some(column));
        }
        let mut columns =
            Self { layout, by_name, by_plain_name, free: vec![true; layout.width], ignored: vec![false; layout.width] };
        if layout.indexed {
            columns.ignore(0);
        }
        columns
    }

    pub fn free(&self) -> Vec<usize> {
        (0..self.layout.width).filter(|&column| self.free[column]).collect()
    }

    pub fn is_free(&self, column: usize) -> bool {
        self.free[column]
    }

    pub fn take(&mut self, columns: impl IntoIterator<Item = usize>) {
        columns.into_iter().for_each(|column| self.free[column] = false);
    }

    /// Marks a column as ignored, so that it gets no role and `first` and `last` skip it.
    pub fn ignore(&mut self, column: usize) {
        (self.free[column], self.ignored[column]) = (false, true);
    }

    /// The column with exactly this name, or else the only one whose name differs just in case, spaces and underscores.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.exactly_named(name).or_else(|| self.loosely_named(&plain(name)))
    }

    pub fn exactly_named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The column with this [`plain`] name, if there is exactly one.
    pub fn loosely_named(&self, plain_name: &str) -> Option<usize> {
        *self.by_plain_name.get(plain_name)?
    }

    pub fn free_named(&self, name: &str) -> Option<usize> {
        self.named(name).filter(|&column| self.free[column])
    }

    fn place(&self, word: &str) -> Option<usize> {
        let width = self.layout.width;
        self.named(word).or_else(|| match word.trim() {
            "first" => self.ignored.iter().position(|ignored| !ignored),
            "last" => self.ignored.iter().rposition(|ignored| !ignored),
            number => number.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < width),
        })
    }

    /// Resolves a column name, a number counted from 1, `first` or `last`.
    pub fn find(&self, word: &str) -> Result<usize> {
        let width = self.layout.width;
        match self.place(word) {
            Some(column) => Ok(column),
            None if self.layout.names.is_empty() => {
                refuse!("there is no column `{word}`; with no header, give first, last or a number from 1 to {width}")
            }
            None => refuse!("there is no column `{word}`; the table has {}", listed(&self.layout.names)),
        }
    }

    /// Resolves a list of columns. Each word is one that [`Columns::find`] accepts, or a range such as `3-7` or `a:c`.
    pub fn find_all<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for word in words {
            let marks = ["..", ":", "-"].into_iter().flat_map(|mark| word.match_indices(mark));
            let mut ranges =
                marks.filter_map(|(at, mark)| self.place(&word[..at]).zip(self.place(&word[at + mark.len()..])));
            match ranges.next().filter(|_| self.place(word).is_none()) {
                Some((first, last)) if first > last => refuse!("the range of columns `{word}` runs backwards"),
                Some((first, last)) => columns.extend((first..=last).filter(|&column| !self.ignored[column])),
                None => columns.push(self.find(word)?),
            }
        }
        Ok(columns)
    }

    /// The free columns that are row ids.
    pub fn ids(&self) -> Vec<usize> {
        self.free().into_iter().filter(|&column| self.layout.is_id(column)).collect()
    }
}
