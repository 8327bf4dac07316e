//! What a checkpoint records about its run, and whether another run may go on from it.

use super::Start;
use super::checkpoint::Description;
use crate::error::ensure;
use crate::transform::UsualSizes;
use crate::{Recipe, Result, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    pub recipe: Recipe,
    /// The settings that the user gave. Version 0.1.0 did not record them.
    #[serde(default)]
    pub given: Settings,
    /// Checksums of the examples, and of any model and encoder that the run started from.
    fingerprints: [u64; 2],
    /// The epoch with the best validation score, counted from 1.
    pub best_epoch: Option<usize>,
    /// The spread of the logits on training examples at which cross-validation found the probabilities honest.
    pub logit_spread: Option<f64>,
}

impl Description for RunRecord {
    const KIND: &str = "checkpoint";
    const KEPT: &str = "best";
}

impl RunRecord {
    pub fn new(recipe: Recipe, given: &Settings, data_fingerprint: u64, start: &Start) -> Self {
        Self {
            recipe,
            given: given.clone(),
            fingerprints: [data_fingerprint, start.fingerprint()],
            best_epoch: None,
            logit_spread: None,
        }
    }

    /// Refuses a saved run on other data, or one that differs in a setting which the user gave to either run. Settings
    /// that both left unset may differ, since defaults change between releases: the saved recipe then applies.
    pub fn check_resumable(&self, saved: &Self) -> Result<()> {
        let [given_now, given_then] = [self, saved].map(|record| by_name(&record.given));
        let [now, then] = [self, saved].map(|record| by_name(&record.recipe.to_settings()));
        // In version 0.1.0 every usual size was that for digits.
        let sized = |list: &Option<Vec<_>>| list.as_deref().map(|list| UsualSizes::DIGITS.size_all(list));
        let as_in_0_1 = by_name(&Settings {
            invariant: sized(&self.given.invariant),
            augment: sized(&self.given.augment),
            ..Settings::default()
        });
        for name in given_now.keys().chain(given_then.keys()) {
            let value = |settings: &Map<String, Value>| settings.get(name).cloned().unwrap_or_default();
            let (now, then) = (value(&now), value(&then));
            let agrees = now == then
                || value(&given_now) == value(&given_then)
                || (given_then.is_empty() && value(&as_in_0_1) == then);
            ensure!(agrees, Data, "it is from a run whose `{name}` was {then}, but this one's is {now}");
        }
        let ([data, start], [saved_data, saved_start]) = (self.fingerprints, saved.fingerprints);
        ensure!(data == saved_data, Data, "it is from a run on other data");
        ensure!(start == saved_start, Data, "it is from a run that began with another model or encoder");

        // A damaged file must not reach the plan.
        ensure!(saved.recipe.to_settings().check().is_ok(), Data, "its recipe is damaged");
        Ok(())
    }
}

/// The settings that are set. They go by way of text, so that an f32 reads in a message as it was typed.
fn by_name(settings: &Settings) -> Map<String, Value> {
    serde_json::from_str(&serde_json::to_string(settings).expect("plain data")).expect("an object")
}
