//! A trained model.

use crate::data::{Array, with_view};
use crate::errors::{check_output, detached, from_command, guarded};
use crate::running::{Place, Ready};
use numpy::ndarray::ArrayD;
use numpy::{IntoPyArray, PyArrayDyn};
use pyo3::prelude::*;
use serde_json::json;
use std::path::PathBuf;
use tangentprop::command::Kind;
use tangentprop::{Dataset, IntoDataset, Result};

#[pyclass(frozen, module = "tangentprop._native")]
pub struct Model {
    /// It never predicts, so it has no threads.
    pub stored: tangentprop::Model,
    ready: Ready<tangentprop::Model>,
}

impl From<tangentprop::Model> for Model {
    fn from(stored: tangentprop::Model) -> Self {
        Self { stored, ready: Ready::none() }
    }
}

fn compute<'a>(model: &tangentprop::Model, what: &str, x: impl IntoDataset<'a>) -> Result<ArrayD<f64>> {
    Ok(match what {
        "values" => model.predict(x)?.into_values().into_dyn(),
        "probabilities" => model.predict(x)?.probabilities()?.into_dyn(),
        "std" => model.std(x)?.into_dyn(),
        "jacobian" => model.jacobian(x)?.into_dyn(),
        _ => model.hessian(x)?.into_dyn(),
    })
}

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        guarded(|| tangentprop::Model::from_bytes(bytes)).map(Self::from)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.stored.to_bytes(),)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        detached(py, || tangentprop::Model::load(path)).map(Self::from)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || check_output(&path, Kind::Model).and_then(|()| self.stored.save(&path)))
    }

    fn export(&self, py: Python, path: PathBuf, jacobian: bool) -> PyResult<()> {
        detached(py, || tangentprop::command::export(&self.stored, &path, jacobian).map(drop).map_err(from_command))
    }

    /// Its schema, recipe and cross-validated error, as JSON.
    fn describe(&self) -> String {
        let model = &self.stored;
        // By way of text, so that an f32 reads as it was typed.
        let recipe = serde_json::to_string(&model.recipe()).unwrap_or_default();
        format!(
            r#"{{"schema": {}, "accuracy": {}, "recipe": {recipe}}}"#,
            json!(model.schema()),
            json!(model.accuracy())
        )
    }

    /// The `values`, `probabilities`, `std`, `jacobian` or `hessian` at each row.
    fn compute<'py>(
        &self,
        py: Python<'py>,
        what: &str,
        x: Array,
        any_scale: bool,
        place: Place,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let model = self.ready.get(py, place, |device| self.stored.clone().on(device))?;
        let found = with_view!(py, x, |x| match any_scale {
            true => compute(&model, what, Dataset::unlabelled(x)?.with_any_scale()),
            false => compute(&model, what, x),
        });
        Ok(found?.into_pyarray(py))
    }
}
