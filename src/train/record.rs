//! What a checkpoint records about its run, and whether another run may go on from it.

use super::Start;
use super::checkpoint::Description;
use crate::error::ensure;
use crate::{Recipe, Result, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeSet;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    pub recipe: Recipe,
    /// The names of the settings that the user gave. Version 0.1.0 did not record them.
    #[serde(default)]
    given: BTreeSet<String>,
    /// Checksums of the examples, and of any model and encoder that the run started from.
    fingerprints: [u64; 2],
    /// The epoch with the best validation score, counted from 1.
    pub best_epoch: Option<usize>,
}

impl Description for RunRecord {
    const KIND: &str = "checkpoint";
    const KEPT: &str = "best";
}

impl RunRecord {
    pub fn new(recipe: Recipe, given: &Settings, data_fingerprint: u64, start: &Start) -> Self {
        let given = by_name(given).into_iter().map(|(name, _)| name).collect();
        Self { recipe, given, fingerprints: [data_fingerprint, start.fingerprint()], best_epoch: None }
    }

    /// Refuses a saved run on other data, or one that differs in a setting which the user gave to either run. Settings
    /// that both left unset may differ, since defaults change between releases: the saved recipe then applies.
    pub fn check_resumable(&self, saved: &Self) -> Result<()> {
        let [now, then] = [self, saved].map(|record| by_name(&record.recipe.to_settings()));
        for name in self.given.union(&saved.given) {
            let [now, then] = [&now, &then].map(|settings| settings.get(name).unwrap_or(&Value::Null));
            ensure!(now == then, Data, "it is from a run whose `{name}` was {then}, but this one's is {now}");
        }
        let ([data, start], [saved_data, saved_start]) = (self.fingerprints, saved.fingerprints);
        ensure!(data == saved_data, Data, "it is from a run on other data");
        ensure!(start == saved_start, Data, "it is from a run that began with another model or encoder");

        // A damaged file must not reach the plan.
        let recorded = saved.recipe.to_settings();
        let is_valid = Settings { unlabelled_batch: None, ..recorded }.check().is_ok()
            && (saved.recipe.unlabelled_batch == 0) == (self.recipe.unlabelled_batch == 0);
        ensure!(is_valid, Data, "its recipe is damaged");
        Ok(())
    }
}

/// The settings that are set. They go by way of text, so that an f32 reads in a message as it was typed.
fn by_name(settings: &Settings) -> Map<String, Value> {
    serde_json::from_str(&serde_json::to_string(settings).expect("plain data")).expect("an object")
}
