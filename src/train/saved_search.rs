//! The checkpoint of a search: the results of the trials that have finished.

use super::RunRecord;
use crate::store::{Reader, write_header, write_whole};

use crate::{Recipe, Result};
use serde::{Deserialize, Serialize};
use std::path::Path;

const KIND: &str = "search checkpoint";

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedSearch {
    #[serde(flatten)]
    pub record: RunRecord,
    /// Each candidate's trial recipe, and the length of each trial's result.
    pub signature: (Vec<Recipe>, Vec<usize>),
    /// They are stored as arrays, each under the number of its trial.
    #[serde(skip)]
    pub results: Vec<Option<Vec<f32>>>,
}

impl SavedSearch {
    pub fn save(&self, path: &Path) -> Result<()> {
        let names: Vec<String> = (0..self.results.len()).map(|trial| trial.to_string()).collect();
        let arrays =
            names.iter().zip(&self.results).filter_map(|(name, result)| Some((&name[..], result.as_ref()?.len())));
        write_whole(path, |file| {
            write_header(file, KIND, self, &arrays.collect::<Vec<_>>())?;
            self.results
                .iter()
                .flatten()
                .flatten()
                .try_for_each(|&value| file.write_all(&f64::from(value).to_le_bytes()))
        })
    }

    /// Gives `None` for a file of another kind.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let mut file = Reader::open(path)?;
        let Ok(mut saved) = file.about::<Self>(KIND) else { return Ok(None) };
        for (trial, &len) in saved.signature.1.iter().enumerate() {
            let name = trial.to_string();
            let is_there = file.len(&name).is_ok_and(|found| found == len || found == 0);
            let read = || file.read(&name, |values| values.map(|value| value as f32).collect());
            saved.results.push(is_there.then(read).transpose()?);
        }
        Ok(Some(saved))
    }
}
