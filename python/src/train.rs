//! Training a model, with settings that arrive as JSON.

use crate::data::Data;
use crate::encoder::Encoder;
use crate::errors::{parameter, raised};
use crate::model::Model;
use crate::running::{Place, watched};
use numpy::{PyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use tangentprop::{Candidate, Epoch, Error, Settings, Trainer, Transform, Validation};

/// Reads each parameter alone, so that an error can name it. Transformations are written as for the command.
pub fn from_json<T: serde::de::DeserializeOwned>(given: BTreeMap<String, String>) -> PyResult<T> {
    let mut all = serde_json::Map::new();
    for (name, text) in given {
        let refused = |cause: serde_json::Error| {
            let message = format!("the parameter `{}` cannot be {text}: {cause}", parameter(&name));
            if message.contains("invalid type") {
                PyTypeError::new_err(message)
            } else {
                PyValueError::new_err(message)
            }
        };
        let value = match (name.as_str(), serde_json::from_str(&text).map_err(refused)?) {
            ("invariant" | "augment", Value::String(list)) => json!(transforms(&list, &name)?),
            (_, value) => value,
        };
        serde_json::from_value::<T>(json!({&name: value})).map_err(refused)?;
        all.insert(name, value);
    }
    serde_json::from_value(all.into()).map_err(|cause| PyValueError::new_err(cause.to_string()))
}

pub fn transforms(list: &str, parameter: &str) -> PyResult<Vec<Transform>> {
    Transform::parse_list(list).map_err(|error| PyValueError::new_err(format!("{error} (the parameter `{parameter}`)")))
}

#[derive(FromPyObject)]
enum Start<'py> {
    Model(PyRef<'py, Model>),
    File(PathBuf),
}

/// What a run may have besides its settings and its examples.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Extras<'py> {
    unlabelled: Option<PyRefMut<'py, Data>>,
    validation: Option<PyRefMut<'py, Data>>,
    validation_fraction: Option<f64>,
    init: Option<Start<'py>>,
    encoder: Option<PyRef<'py, Encoder>>,
    /// Takes N×D examples and 64 random bits for each, and returns the changed examples.
    augment: Option<Py<PyAny>>,
}

/// Returns the model, and JSON with its `history` and the `candidates` that were compared.
#[pyfunction]
pub fn train(
    settings: BTreeMap<String, String>,
    data: &mut Data,
    extras: Extras,
    place: Place,
    show: &Bound<PyAny>,
) -> PyResult<(Model, String)> {
    let mut trainer = Trainer::with_settings(&place.device().map_err(raised)?, from_json::<Settings>(settings)?);
    let [unlabelled, validation] = [extras.unlabelled, extras.validation].map(|set| set.map(|mut set| set.take()));
    trainer = unlabelled.transpose()?.into_iter().fold(trainer, Trainer::unlabelled);
    trainer = validation.transpose()?.into_iter().fold(trainer, Trainer::validation);
    trainer = extras.validation_fraction.into_iter().fold(trainer, Trainer::validation_fraction);
    trainer = extras.encoder.iter().fold(trainer, |trainer, encoder| trainer.encoder(&encoder.stored));
    trainer = match extras.init {
        Some(Start::Model(model)) => trainer.start_from(&model.stored),
        Some(Start::File(path)) => trainer.start_from_file(path).map_err(raised)?,
        None => trainer,
    };
    let failure = Arc::new(OnceLock::new());
    if let Some(augment) = extras.augment {
        let failure = Arc::clone(&failure);
        trainer = trainer.augment_batches_with(move |mut batch, bits| {
            let changed = Python::attach(|py| {
                let changed = augment.call1(py, (batch.to_pyarray(py), PyArray1::from_slice(py, bits)))?;
                batch.assign(&changed.extract::<PyReadonlyArray2<f64>>(py)?.as_array());
                PyResult::Ok(())
            });
            changed.map_err(|error| _ = failure.set(error)).map_err(|()| Error::Interrupted)
        });
    }

    let data = data.take()?;
    let outcome = watched(show, move |watch| {
        let mut selection = trainer.select(data)?;
        while !selection.is_finished() {
            watch.report("cross-validation", selection.progress().unwrap_or(0.0))?;
            selection.advance()?;
        }
        let candidates: Option<Vec<Value>> = selection.comparison().map(|found| {
            found.candidates.iter().enumerate().map(|(at, candidate)| described(candidate, at == found.kept)).collect()
        });
        let mut training = selection.finish()?;
        while !training.is_finished() {
            let (done, total) = training.progress();
            watch.report("training", done as f64 / total as f64)?;
            training.advance()?;
        }
        let history: Vec<Value> = training.history().iter().map(epoch).collect();
        let about = json!({"history": history, "candidates": candidates.unwrap_or_default()});
        Ok((training.finish()?.into(), about.to_string()))
    });
    outcome.map_err(|error| failure.get().map_or(error, |cause: &PyErr| cause.clone_ref(show.py())))
}

fn scores(score: Option<Validation>) -> Value {
    json!(score.map(|Validation { error, loss, rmse, .. }| json!({"error": error, "loss": loss, "rmse": rmse})))
}

fn epoch(Epoch { terms, validation, .. }: &Epoch) -> Value {
    json!({"fit": terms.fit, "penalty": terms.penalty, "objective": terms.objective, "validation": scores(*validation)})
}

fn described(Candidate { name, settings, score, weight, .. }: &Candidate, is_kept: bool) -> Value {
    let is_kept = is_kept || weight.is_some();
    json!({"name": name, "settings": settings, "score": scores(*score), "weight": weight, "kept": is_kept})
}
