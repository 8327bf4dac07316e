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
    /// By [`plain`] name; `None` where several share it.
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

    /// Takes a column, which `first` and `last` then pass over.
    pub fn ignore(&mut self, column: usize) {
        (self.free[column], self.ignored[column]) = (false, true);
    }

    /// The column of this name, or else the only one that differs from it just in case, spaces and underscores.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied().or_else(|| *self.by_plain_name.get(&plain(name))?)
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

    /// The free columns that `pattern` names, each under the columns of its y and its x.
    pub fn derivatives(&self, pattern: &str) -> HashMap<(usize, usize), usize> {
        let (names, mut found) = (&self.layout.names, HashMap::new());
        let plain_names: Vec<String> = names.iter().map(|name| plain(name)).collect();
        for (y, name) in names.iter().enumerate() {
            let pattern = pattern.replace("{y}", name);
            // This spares a wide table the search through every pair of columns.
            let start = plain(pattern.split("{x}").next().unwrap_or_default());
            if !plain_names.iter().any(|name| name.len() > start.len() && name.starts_with(&start)) {
                continue;
            }
            for (x, name) in names.iter().enumerate() {
                let wanted = pattern.replace("{x}", name);
                // Beside both `t` and `T`, only the exact spelling tells whose derivative a column is.
                let distinct = [x, y].iter().all(|&column| self.by_plain_name[&plain_names[column]].is_some());
                let column = if distinct { self.named(&wanted) } else { self.by_name.get(wanted.as_str()).copied() };
                found.extend(column.filter(|&at| self.free[at] && at != x && at != y).map(|at| ((y, x), at)));
            }
        }
        found
    }
}

fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '_'], "")
}
