//! Matches the rows of another table to the examples, by id or by picture file name.

use super::refuse;
use crate::Result;
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(Default)]
pub(super) struct Keys {
    /// The name of the id column; `None` for pictures.
    pub column: Option<String>,
    names: Vec<String>,
    /// The example for each accepted spelling of a name, or `None` if several examples share that spelling.
    examples: HashMap<String, Option<usize>>,
}

impl Keys {
    pub fn of_column(column: String, ids: Vec<String>) -> Self {
        let mut keys = Self { column: Some(column), ..Self::default() };
        ids.into_iter().for_each(|id| keys.push([id]));
        keys
    }

    /// A picture is matched by its file name, with or without its folder and its extension.
    pub fn of_pictures(paths: &[PathBuf]) -> Self {
        let mut keys = Self::default();
        for path in paths {
            let [name, stem, folder] =
                [path.file_name(), path.file_stem(), path.parent().and_then(|it| it.file_name())]
                    .map(|part| part.unwrap_or_default().to_string_lossy());
            keys.push([name.to_string(), stem.to_string(), format!("{folder}/{name}"), format!("{folder}/{stem}")]);
        }
        keys
    }

    fn push<const N: usize>(&mut self, spellings: [String; N]) {
        let example = Some(self.names.len());
        self.names.push(spellings[0].clone());
        // Also accept a number without its leading zeros, since spreadsheets drop them.
        let numbers = spellings.clone().into_iter().filter_map(|name| Some(name.parse::<u128>().ok()?.to_string()));
        for spelling in spellings.into_iter().chain(numbers) {
            let known = self.examples.entry(spelling).or_insert(example);
            *known = example.filter(|_| *known == example);
        }
    }

    /// Finds the example with this name. A picture's name may have extra folders in front.
    pub fn find(&self, name: &str) -> Option<usize> {
        let path = name.replace('\\', "/");
        let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]).filter(|_| self.column.is_none());
        [name, &path].into_iter().chain(tails).find_map(|name| *self.examples.get(name)?)
    }

    /// For each example, the index of the row in `names` that refers to it. Extra rows are ignored.
    pub fn rows_among(&self, names: &[String]) -> Result<Vec<usize>> {
        if names == self.names {
            return Ok((0..names.len()).collect());
        }
        let mut rows = vec![None; self.names.len()];
        for (row, name) in names.iter().enumerate() {
            if self.find(name).and_then(|example| rows[example].replace(row)).is_some() {
                refuse!("two rows are for `{name}`; keep one")
            }
        }
        let found = |(row, name): (Option<usize>, &String)| match row {
            Some(row) => Ok(row),
            None => refuse!("no row is for `{name}` alone; rows are matched by name, so give each example its own"),
        };
        rows.into_iter().zip(&self.names).map(found).collect()
    }
}
