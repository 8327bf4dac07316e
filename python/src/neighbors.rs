//! The search for neighbours by tangent distance.

use crate::data::Data;
use crate::running::{Place, watched};
use numpy::{IntoPyArray, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::sync::Arc;
use tangentprop::{Distance, Search};

const DISTANCES: [(&str, Distance); 4] = [
    ("euclidean", Distance::Euclidean),
    ("example", Distance::ToExamplePlane),
    ("query", Distance::ToQueryPlane),
    ("two-sided", Distance::TwoSided),
];

#[pyclass(frozen, module = "tangentprop._native")]
pub struct Index(Arc<tangentprop::Index>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    invariant: String,
    distance: Option<String>,
    smooth: Option<f64>,
    normalize: bool,
}

/// Each query's distances and neighbours, and the number of the class that they vote for.
type Found<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray2<usize>>, Vec<usize>);

#[pymethods]
impl Index {
    #[new]
    fn new(data: &mut Data, options: Options, place: Place, show: &Bound<PyAny>) -> PyResult<Self> {
        let named = |name: String| {
            let known = DISTANCES.map(|(name, _)| name);
            let refusal =
                || PyValueError::new_err(format!("the parameter `distance` is one of {known:?}, not {name:?}"));
            DISTANCES.iter().find(|(own, _)| *own == name).map(|&(_, distance)| distance).ok_or_else(refusal)
        };
        let (distance, data) = (options.distance.map(named).transpose()?, data.take()?);
        let transforms = crate::train::transforms(&options.invariant, "invariant")?;
        watched(show, move |watch| {
            watch.report("indexing", 0.0)?;
            let search = Search::new(&place.device()?).distance(distance).invariant_to(transforms);
            Ok(Self(Arc::new(search.smooth(options.smooth).normalize(options.normalize).index(data)?)))
        })
    }

    /// The distance and the blur that were given or chosen.
    fn choice(&self) -> (Option<&str>, f64) {
        (DISTANCES.iter().find(|(_, own)| *own == self.0.distance()).map(|&(name, _)| name), self.0.smoothing())
    }

    fn nearest<'py>(&self, queries: &mut Data, k: usize, show: &Bound<'py, PyAny>) -> PyResult<Found<'py>> {
        let (index, queries) = (Arc::clone(&self.0), queries.take()?);
        let (found, votes) = watched(show, move |watch| {
            let count = queries.len() as f64;
            let report = |done: usize| match watch.report("searching", done as f64 / count) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            };
            let found = index.nearest_with(queries, k, report)?;
            let places: std::collections::HashMap<&str, usize> =
                index.schema().classes.iter().map(String::as_str).zip(0..).collect();
            let votes = index.vote(&found)?.into_iter().map(|class| places[class]).collect();
            Ok((found, votes))
        })?;
        Ok((found.distance.into_pyarray(show.py()), found.index.into_pyarray(show.py()), votes))
    }
}
