//! Saving the state of a loop and its optimiser, and restoring it.

use super::{Descent, Epoch, EpochLoop, Validation};
use crate::backend::Store;
use crate::error::ensure;
use crate::network::Network;
use crate::store::{Reader, write_header, write_whole};
use crate::{Error, Result, Terms};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io;
use std::path::Path;

/// In the order of [`Store::ALL`].
const STORES: [&str; 3] = ["values", "first_moments", "second_moments"];
/// For each epoch: E, Ω and Ẽ, and then the validation error, loss and RMSE, or NaN.
const HISTORY: &str = "history";
const ROW_LEN: usize = 6;

/// What a checkpoint says about the run that it is from.
pub(crate) trait Description: Serialize + DeserializeOwned {
    /// The file's `kind`.
    const KIND: &str;
    /// The name of the array for any weights that the run keeps besides those that it is training.
    const KEPT: &str;
}

#[derive(Serialize, Deserialize)]
struct Header<T> {
    #[serde(flatten)]
    description: T,
    steps: usize,
    /// The sum over the unfinished epoch's steps.
    terms: Terms,
}

/// Writes a checkpoint, whole or not at all. A run whose numbers are no longer finite is refused.
pub(crate) fn save<T: Description>(
    path: &Path,
    description: T,
    descent: &mut Descent,
    epochs: &EpochLoop,
    kept: Option<&Network>,
) -> Result<()> {
    let check_finite = |values: &[f64]| match values.iter().all(|value| value.is_finite()) {
        true => Ok(()),
        false => Err(Error::Diverged { epoch: epochs.history().len() + 1 }),
    };
    let header = Header { description, steps: descent.steps(), terms: descent.peek_terms()? };
    check_finite(&[header.terms.objective, header.terms.penalty])?;
    let mut arrays = STORES.map(|name| (name, descent.runner().store_len())).to_vec();
    arrays.extend(kept.map(|network| (T::KEPT, network.parameter_count())));
    arrays.push((HISTORY, ROW_LEN * epochs.history().len()));

    write_whole(path, |file| {
        write_header(file, T::KIND, &header, &arrays)?;
        for store in Store::ALL {
            let mut write = |piece: &[f64]| {
                check_finite(piece)?;
                file.write_all(bytemuck::cast_slice(piece)).map_err(Error::io(path))
            };
            descent.runner().read_pieces(store, &mut write).map_err(io::Error::other)?;
        }
        let kept = kept.into_iter().flat_map(Network::parameters).map(f64::from);
        kept.chain(epochs.history().iter().flat_map(to_row)).try_for_each(|value| file.write_all(&value.to_le_bytes()))
    })
}

/// The same for a run that takes one step in each epoch, and whose state is these small arrays.
pub(crate) fn save_arrays<T: Description>(
    path: &Path,
    description: T,
    history: &[Epoch],
    arrays: &[(&str, Vec<f64>)],
) -> Result<()> {
    let header = Header { description, steps: history.len(), terms: Terms::default() };
    let lens = arrays.iter().map(|(name, values)| (*name, values.len())).chain([(HISTORY, ROW_LEN * history.len())]);
    let values = arrays.iter().flat_map(|(_, values)| values.iter().copied()).chain(history.iter().flat_map(to_row));
    write_whole(path, |file| {
        write_header(file, T::KIND, &header, &lens.collect::<Vec<_>>())?;
        values.into_iter().try_for_each(|value| file.write_all(&value.to_le_bytes()))
    })
}

/// A checkpoint whose arrays are still on disk. Its problems are [`Error::Data`], to which callers add the path.
pub(crate) struct Checkpoint<'a, T> {
    file: Reader<'a>,
    header: Header<T>,
}

impl<'a, T: Description> Checkpoint<'a, T> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = Reader::open(path)?;
        Ok(Self { header: file.about(T::KIND)?, file })
    }

    pub fn description(&self) -> &T {
        &self.header.description
    }

    fn check_len(&self, name: &str, len: usize) -> Result<()> {
        ensure!(self.file.len(name).is_ok_and(|found| found == len), Data, "its arrays do not fit its description");
        Ok(())
    }

    /// Refuses arrays that do not fit this run, before anything is changed.
    pub fn check(&self, descent: &mut Descent, epochs: &EpochLoop, kept: Option<&Network>) -> Result<()> {
        ensure!(self.header.steps <= epochs.total_steps(), Data, "it has taken more steps than its run has");
        STORES.into_iter().try_for_each(|name| self.check_len(name, descent.runner().store_len()))?;
        kept.map_or(Ok(()), |network| self.check_len(T::KEPT, network.parameter_count()))?;
        self.check_len(HISTORY, ROW_LEN * (self.header.steps / epochs.steps_per_epoch()))
    }

    /// An array that must have this length.
    pub fn array(&mut self, name: &str, len: usize) -> Result<Vec<f64>> {
        self.check_len(name, len)?;
        self.file.read(name, |values| values.collect())
    }

    /// The finished epochs, of which there may be at most so many.
    pub fn history(&mut self, most: usize) -> Result<Vec<Epoch>> {
        let count = self.file.len(HISTORY)? / ROW_LEN;
        let rows = self.array(HISTORY, ROW_LEN * count.min(most))?;
        Ok(rows.as_chunks().0.iter().zip(1..).map(from_row).collect())
    }

    pub fn read_kept(&mut self, network: &mut Network) -> Result<()> {
        self.check_len(T::KEPT, network.parameter_count())?;
        let parameters = network.parameters_mut();
        self.file.read(T::KEPT, |values| parameters.zip(values).for_each(|(into, value)| *into = value as f32))
    }

    /// Puts a run that has passed [`Checkpoint::check`] in the state that was saved.
    pub fn restore(&mut self, descent: &mut Descent, epochs: &mut EpochLoop) -> Result<()> {
        let history = self.history(usize::MAX)?;
        for (store, name) in Store::ALL.into_iter().zip(STORES) {
            self.file.read(name, |values| descent.runner().write_from(store, values))??;
        }
        epochs.restore(history);
        descent.restore(self.header.steps, self.header.terms)
    }
}

fn to_row(&Epoch { terms, validation, .. }: &Epoch) -> [f64; ROW_LEN] {
    let scores = validation.map_or([None; 3], |score| [score.error, Some(score.loss), score.rmse]);
    let [error, loss, rmse] = scores.map(|score| score.unwrap_or(f64::NAN));
    [terms.fit, terms.penalty, terms.objective, error, loss, rmse]
}

fn from_row((&[fit, penalty, objective, error, loss, rmse], number): (&[f64; ROW_LEN], usize)) -> Epoch {
    let known = |score: f64| (!score.is_nan()).then_some(score);
    let validation = known(loss).map(|loss| Validation { error: known(error), loss, rmse: known(rmse) });
    Epoch { number, terms: Terms { fit, penalty, objective }, validation }
}
