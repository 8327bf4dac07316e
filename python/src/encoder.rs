//! An autoencoder's encoder.

use crate::data::Data;
use crate::errors::{check_output, detached, guarded};
use crate::running::{Place, watched};
use numpy::{IntoPyArray, PyArray2, PyArray3};
use pyo3::prelude::*;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use tangentprop::Autoencoder;
use tangentprop::command::Kind;

#[pyclass(frozen, module = "tangentprop._native")]
pub struct Encoder {
    pub stored: tangentprop::Encoder,
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self { stored: guarded(|| tangentprop::Encoder::from_bytes(bytes))? })
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.stored.to_bytes(),)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self { stored: detached(py, || tangentprop::Encoder::load(path))? })
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || check_output(&path, Kind::Encoder).and_then(|()| self.stored.save(&path)))
    }

    #[staticmethod]
    fn train(settings: BTreeMap<String, String>, data: &mut Data, place: Place, show: &Bound<PyAny>) -> PyResult<Self> {
        let (settings, data) = (crate::train::from_json::<Autoencoder>(settings)?, data.take()?);
        watched(show, move |watch| {
            let mut training = settings.start(data, &place.device()?)?;
            while !training.is_finished() {
                let (done, total) = training.progress();
                watch.report("training", done as f64 / total as f64)?;
                training.advance()?;
            }
            Ok(Self { stored: training.finish()? })
        })
    }

    /// Its schema and the width of its code, as JSON.
    fn describe(&self) -> String {
        json!({"schema": self.stored.schema(), "width": self.stored.width()}).to_string()
    }

    fn encode<'py>(&self, py: Python<'py>, data: &mut Data, place: Place) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let data = data.take()?;
        Ok(detached(py, || self.stored.clone().on(&place.device()?).encode(data))?.into_pyarray(py))
    }

    fn tangents<'py>(
        &self,
        py: Python<'py>,
        data: &mut Data,
        count: usize,
        place: Place,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let data = data.take()?;
        Ok(detached(py, || self.stored.clone().on(&place.device()?).tangents(data, count))?.into_pyarray(py))
    }
}
