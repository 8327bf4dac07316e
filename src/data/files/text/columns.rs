//! Finding a table's columns by name or place, and keeping count of those that have no role yet.

use super::layout::Layout;
use crate::Result;
use crate::data::files::refuse;
use crate::data::schema::listed;
use std::collections::HashMap;

/// Columns count from 0.
pub(super) struct Columns<'a> {
    pub layout: &'a Layout,
    by_name: HashMap<&'a str, usize>,
    free: Vec<bool>,
    ignored: Vec<bool>,
}

impl<'a> Columns<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let by_name = layout.names.iter().map(String::as_str).zip(0..layout.width).rev().collect();
        let mut columns = Self { layout, by_name, free: vec![true; layout.width], ignored: vec![false; layout.width] };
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

    /// Takes a column, which `first` and `last` then pass over.
    pub fn ignore(&mut self, column: usize) {
        (self.free[column], self.ignored[column]) = (false, true);
    }

    /// The column of this name, or else the only one that differs from it just in case, spaces and underscores.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied().or_else(|| {
            let plain = |name: &str| name.trim().to_lowercase().replace([' ', '_'], "");
            let (wanted, names) = (plain(name), &self.layout.names);
            let mut alike = (0..names.len()).filter(|&column| plain(&names[column]) == wanted);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    pub fn free_named(&self, name: &str) -> Option<usize> {
        self.named(name).filter(|&column| self.free[column])
    }

    /// Resolves a name, a number from 1, `first` or `last`.
    pub fn find(&self, word: &str) -> Result<usize> {
        let width = self.layout.width;
        let found = self.named(word).or_else(|| match word.trim() {
            "first" => self.ignored.iter().position(|ignored| !ignored),
            "last" => self.ignored.iter().rposition(|ignored| !ignored),
            number => number.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < width),
        });
        match found {
            Some(column) => Ok(column),
            None if self.layout.names.is_empty() => {
                refuse!("there is no column `{word}`; with no header, give first, last or a number from 1 to {width}")
            }
            None => refuse!("there is no column `{word}`; the table has {}", listed(&self.layout.names)),
        }
    }

    /// The free columns that `pattern` names, each with the y and the x of its name.
    pub fn derivatives(&self, pattern: &str, ys: &[usize]) -> HashMap<(usize, usize), usize> {
        let names = &self.layout.names;
        let mut found = HashMap::new();
        for (y, name) in ys.iter().filter_map(|&y| Some((y, names.get(y)?))) {
            let pattern = pattern.replace("{y}", name);
            for (x, name) in names.iter().enumerate() {
                let column = self.by_name.get(pattern.replace("{x}", name).as_str());
                found.extend(column.filter(|&&column| self.free[column]).map(|&column| ((y, x), column)));
            }
        }
        found
    }
}
