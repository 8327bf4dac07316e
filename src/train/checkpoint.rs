//! Saving a run in progress, and taking it up again.

use super::{Epoch, Training};
use crate::backend::Store;
use crate::error::ensure;
use crate::store::{Container, Numbers, open, pack, write_whole};
use crate::{Error, Result, Terms};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::Path;

const KIND: &str = "checkpoint";
/// In the order of [`Store::ALL`].
const STORES: [&str; 3] = ["values", "first_moments", "second_moments"];
const BEST: &str = "best";
/// For each epoch: E, Ω and Ẽ, and then the validation error, loss and RMSE, or NaN.
const HISTORY: &str = "history";

#[derive(Serialize, Deserialize)]
struct About {
    recipe: Map<String, Value>,
    /// Of the examples, and of any model and encoder that the run started from.
    fingerprints: [u64; 2],
    steps: usize,
    /// The sum over the unfinished epoch's steps.
    terms: Terms,
    best_epoch: Option<usize>,
}

impl Training {
    /// Writes all that [`Training::resume`] needs, whole or not at all.
    pub fn save_checkpoint(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.stepper.held_terms = self.stepper.take_terms()?;
        let stores = Store::ALL.into_iter().map(|store| self.stepper.engine.read(store)).collect::<Result<Vec<_>>>()?;
        let terms = self.stepper.held_terms;
        if !stores.iter().flatten().chain(&[terms.objective, terms.penalty]).all(|value| value.is_finite()) {
            return Err(Error::Diverged { epoch: self.history.len() + 1 });
        }
        let best_epoch = self.best.as_ref().map(|(at, _)| at + 1);
        let about = About {
            recipe: self.recipe_fields(),
            fingerprints: self.fingerprints,
            steps: self.stepper.steps,
            terms,
            best_epoch,
        };
        let history: Vec<f64> = self.history.iter().flat_map(to_row).collect();
        let named = STORES
            .into_iter()
            .zip(&stores)
            .chain(self.best.as_ref().map(|(_, best)| (BEST, best)))
            .chain([(HISTORY, &history)]);
        let arrays: Vec<_> =
            named.map(|(name, values)| (name.into(), vec![values.len()], Numbers::Double(values))).collect();
        write_whole(path.as_ref(), |file| file.write_all(&pack(KIND, &about, &arrays)))
    }

    /// Goes on from a checkpoint of a run with the same data and settings, and refuses any other.
    /// On the same device and thread count, the result has the same bits as an unbroken run's.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        open(path.as_ref(), |bytes| {
            let file = Container::new(bytes)?;
            let about: About = file.about(KIND)?;
            let [data, start] = self.fingerprints;
            let recipe = self.recipe_fields();
            for (name, stored) in &about.recipe {
                let now = recipe.get(name).unwrap_or(&Value::Null);
                ensure!(now == stored, Data, "it is from a run whose `{name}` was {stored}, but this one's is {now}");
            }
            ensure!(about.fingerprints[0] == data, Data, "it is from a run on other data");
            ensure!(about.fingerprints[1] == start, Data, "it is from a run that began with another model or encoder");

            let stores = STORES.into_iter().map(|name| Ok(file.array(name)?.1)).collect::<Result<Vec<_>>>()?;
            let history: Vec<Epoch> = file.array(HISTORY)?.1.as_chunks().0.iter().zip(1..).map(from_row).collect();
            let best = about.best_epoch.map(|epoch| Ok((epoch.wrapping_sub(1), file.array(BEST)?.1))).transpose()?;
            let (len, parameters) =
                (self.stepper.engine.read(Store::Values)?.len(), self.stepper.parts.network.parameter_count());
            let is_whole = stores.iter().all(|store| store.len() == len)
                && about.steps <= self.progress().1
                && history.len() == about.steps / self.steps_per_epoch
                && best.as_ref().is_none_or(|(at, best)| *at < history.len() && best.len() == parameters);
            ensure!(is_whole, Data, "its arrays do not fit its description");

            Store::ALL
                .into_iter()
                .zip(stores)
                .try_for_each(|(store, values)| self.stepper.engine.write(store, &values))?;
            self.stepper.take_terms()?;
            (self.stepper.steps, self.stepper.held_terms, self.history, self.best) =
                (about.steps, about.terms, history, best);
            Ok(())
        })
    }

    fn recipe_fields(&self) -> Map<String, Value> {
        // By way of text, so that each number is as a stored one would be read.
        serde_json::from_str(&serde_json::to_string(self.recipe()).expect("plain data")).expect("an object")
    }
}

fn to_row(&Epoch { terms, validation, .. }: &Epoch) -> [f64; 6] {
    let scores = validation.map_or([None; 3], |score| [score.error, Some(score.loss), score.rmse]);
    let [error, loss, rmse] = scores.map(|score| score.unwrap_or(f64::NAN));
    [terms.fit, terms.penalty, terms.objective, error, loss, rmse]
}

fn from_row((&[fit, penalty, objective, error, loss, rmse], number): (&[f64; 6], usize)) -> Epoch {
    let known = |score: f64| (!score.is_nan()).then_some(score);
    let validation = known(loss).map(|loss| super::Validation { error: known(error), loss, rmse: known(rmse) });
    Epoch { number, terms: Terms { fit, penalty, objective }, validation }
}
