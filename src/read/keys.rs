//! The names by which another table's rows find their examples: ids, or pictures' files.

use super::refuse;
use crate::Result;
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(Default)]
pub(super) struct Keys {
    /// The column that they come from; `None` for pictures.
    pub column: Option<String>,
    names: Vec<String>,
    /// The example for each way of writing a name; `None` where several share it.
    examples: HashMap<String, Option<usize>>,
}

impl Keys {
    pub fn of_column(column: String, ids: Vec<String>) -> Self {
        let mut keys = Self { column: Some(column), ..Self::default() };
        ids.into_iter().for_each(|id| keys.push([id]));
        keys
    }

    /// A picture answers to its name, with or without its folder and its suffix.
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
        // A spreadsheet drops a number's leading zeros.
        let numbers = spellings.clone().into_iter().filter_map(|name| Some(name.parse::<u128>().ok()?.to_string()));
        for spelling in spellings.into_iter().chain(numbers) {
            let known = self.examples.entry(spelling).or_insert(example);
            *known = example.filter(|_| *known == example);
        }
    }

    /// The example of this name, which may have more folders in front.
    pub fn find(&self, name: &str) -> Option<usize> {
        let path = name.replace('\\', "/");
        let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]).filter(|_| self.column.is_none());
        [name, &path].into_iter().chain(tails).find_map(|name| *self.examples.get(name)?)
    }

    /// For each example, the row that has its name among these. Further rows are left out.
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
