//! Saving a run in progress, and taking it up again.

use super::stepper::parameters_of;
use super::{Epoch, Training};
use crate::backend::Store;
use crate::error::ensure;
use crate::store::{Reader, write_header, write_whole};
use crate::{Error, Result, Terms};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::io;
use std::path::Path;

const KIND: &str = "checkpoint";
/// In the order of [`Store::ALL`].
const STORES: [&str; 3] = ["values", "first_moments", "second_moments"];
const BEST: &str = "best";
/// For each epoch: E, Ω and Ẽ, and then the validation error, loss and RMSE, or NaN.
const HISTORY: &str = "history";
const ROW_LEN: usize = 6;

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
    /// Writes all that [`Training::resume`] needs, whole or not at all. After an [`Error::Io`] the run can go on.
    pub fn save_checkpoint(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let (path, epoch) = (path.as_ref(), self.history.len() + 1);
        let check_finite = |values: &[f64]| match values.iter().all(|value| value.is_finite()) {
            true => Ok(()),
            false => Err(Error::Diverged { epoch }),
        };
        self.stepper.held_terms = self.stepper.take_terms()?;
        let terms = self.stepper.held_terms;
        check_finite(&[terms.objective, terms.penalty])?;
        let about = About {
            recipe: self.recipe_fields(),
            fingerprints: self.fingerprints,
            steps: self.stepper.steps,
            terms,
            best_epoch: self.best.map(|at| at + 1),
        };
        let (engine, network) = (&mut self.stepper.engine, &mut self.stepper.definition.network);
        let best_len = if self.best.is_some() { network.parameter_count() } else { 0 };
        let mut arrays = STORES.map(|name| (name, engine.store_len())).to_vec();
        arrays.extend(self.best.map(|_| (BEST, best_len)));
        arrays.push((HISTORY, ROW_LEN * self.history.len()));

        write_whole(path, |file| {
            write_header(file, KIND, &about, &arrays)?;
            for store in Store::ALL {
                let mut write = |piece: &[f64]| {
                    check_finite(piece)?;
                    file.write_all(bytemuck::cast_slice(piece)).map_err(Error::io(path))
                };
                engine.read_pieces(store, &mut write).map_err(io::Error::other)?;
            }
            let best = parameters_of(network).take(best_len).map(|parameter| f64::from(*parameter));
            best.chain(self.history.iter().flat_map(to_row)).try_for_each(|value| file.write_all(&value.to_le_bytes()))
        })
    }

    /// Goes on from a checkpoint of a run with the same data and settings, and refuses any other.
    /// On the same device and thread count, the result has the same bits as an unbroken run's.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Reader::open(path).and_then(|file| self.restore(file)).map_err(Error::in_file(path))
    }

    fn restore(&mut self, mut file: Reader) -> Result<()> {
        let about: About = file.about(KIND)?;
        let [data, start] = self.fingerprints;
        let recipe = self.recipe_fields();
        for (name, stored) in &about.recipe {
            let now = recipe.get(name).unwrap_or(&Value::Null);
            ensure!(now == stored, Data, "it is from a run whose `{name}` was {stored}, but this one's is {now}");
        }
        ensure!(about.fingerprints[0] == data, Data, "it is from a run on other data");
        ensure!(about.fingerprints[1] == start, Data, "it is from a run that began with another model or encoder");

        let (epochs, best) = (about.steps / self.steps_per_epoch, about.best_epoch.map(|epoch| epoch.wrapping_sub(1)));
        let has = |name, len| file.len(name).is_ok_and(|found| found == len);
        let is_whole = STORES.into_iter().all(|name| has(name, self.stepper.engine.store_len()))
            && about.steps <= self.progress().1
            && has(HISTORY, ROW_LEN * epochs)
            && best.is_none_or(|at| at < epochs && has(BEST, self.stepper.definition.network.parameter_count()));
        ensure!(is_whole, Data, "its arrays do not fit its description");

        let rows: Vec<f64> = file.read(HISTORY, |values| values.collect())?;
        for (store, name) in Store::ALL.into_iter().zip(STORES) {
            file.read(name, |values| self.stepper.engine.write_from(store, values))??;
        }
        if best.is_some() {
            let kept = parameters_of(&mut self.stepper.definition.network);
            file.read(BEST, |values| kept.zip(values).for_each(|(parameter, value)| *parameter = value as f32))?;
        }
        self.stepper.take_terms()?;
        self.history = rows.as_chunks().0.iter().zip(1..).map(from_row).collect();
        (self.stepper.steps, self.stepper.held_terms, self.best) = (about.steps, about.terms, best);
        Ok(())
    }

    fn recipe_fields(&self) -> Map<String, Value> {
        // By way of text, so that each number is as a stored one would be read.
        serde_json::from_str(&serde_json::to_string(self.recipe()).expect("plain data")).expect("an object")
    }
}

fn to_row(&Epoch { terms, validation, .. }: &Epoch) -> [f64; ROW_LEN] {
    let scores = validation.map_or([None; 3], |score| [score.error, Some(score.loss), score.rmse]);
    let [error, loss, rmse] = scores.map(|score| score.unwrap_or(f64::NAN));
    [terms.fit, terms.penalty, terms.objective, error, loss, rmse]
}

fn from_row((&[fit, penalty, objective, error, loss, rmse], number): (&[f64; ROW_LEN], usize)) -> Epoch {
    let known = |score: f64| (!score.is_nan()).then_some(score);
    let validation = known(loss).map(|loss| super::Validation { error: known(error), loss, rmse: known(rmse) });
    Epoch { number, terms: Terms { fit, penalty, objective }, validation }
}
