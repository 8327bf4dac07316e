//! NumPy arrays as the library's datasets.

use crate::errors::{detached, guarded};
use crate::running::Place;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayDyn, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tangentprop::{Dataset, Result, Shape, Transform, Transformations};

/// The types that are read where they lie, in any layout. Python converts the rest.
pub enum Array<'py> {
    Doubles(PyReadonlyArrayDyn<'py, f64>),
    Floats(PyReadonlyArrayDyn<'py, f32>),
    Bytes(PyReadonlyArrayDyn<'py, u8>),
}

// A derived implementation would format an error for each type that does not match, which takes longer than a prediction.
impl<'py> FromPyObject<'_, 'py> for Array<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(if array.is_instance_of::<PyArrayDyn<f64>>() {
            Self::Doubles(array.extract()?)
        } else if array.is_instance_of::<PyArrayDyn<f32>>() {
            Self::Floats(array.extract()?)
        } else {
            Self::Bytes(array.extract()?)
        })
    }
}

/// Evaluates a `tangentprop::Result` on a view of an [`Array`], while other Python threads run.
macro_rules! with_view {
    ($py:expr, $array:expr, |$view:ident| $body:expr) => {
        $crate::data::with_view!($py, $array, $view, $body, Doubles, Floats, Bytes)
    };
    ($py:expr, $array:expr, $view:ident, $body:expr, $($kind:ident),*) => {
        match &$array {$(
            $crate::data::Array::$kind(array) => {
                let $view = array.as_array();
                $crate::errors::detached($py, || $body)
            }
        )*}
    };
}
pub(crate) use with_view;

/// A dataset that is built up step by step, and that a fit takes over, so that its numbers are held only once.
#[pyclass(module = "tangentprop._native")]
pub struct Data(Option<Dataset>);

impl Data {
    pub fn take(&mut self) -> PyResult<Dataset> {
        self.0.take().ok_or_else(used_up)
    }

    fn get(&self) -> PyResult<&Dataset> {
        self.0.as_ref().ok_or_else(used_up)
    }

    fn change(&mut self, change: impl FnOnce(Dataset) -> Result<Dataset>) -> PyResult<()> {
        let data = self.take()?;
        guarded(|| change(data)).map(|changed| self.0 = Some(changed))
    }
}

fn used_up() -> PyErr {
    PyValueError::new_err("the data has been used up")
}

#[pymethods]
impl Data {
    #[staticmethod]
    fn unlabelled(py: Python, x: Array) -> PyResult<Self> {
        with_view!(py, x, |x| Dataset::unlabelled(x)).map(Some).map(Self)
    }

    /// Each code indexes `names`.
    #[staticmethod]
    fn classes(py: Python, x: Array, codes: PyReadonlyArray1<usize>, names: Vec<String>) -> PyResult<Self> {
        let codes = codes.as_array();
        with_view!(py, x, |x| Dataset::classes(x, codes.iter().map(|&code| &names[code]))).map(Some).map(Self)
    }

    #[staticmethod]
    fn values(py: Python, x: Array, y: PyReadonlyArrayDyn<f64>) -> PyResult<Self> {
        let y = y.as_array();
        with_view!(py, x, |x| Dataset::values(x, y)).map(Some).map(Self)
    }

    /// Adds `tangents`, `slopes`, `dydx` or `weights`.
    fn add(&mut self, py: Python, part: &str, array: Array) -> PyResult<()> {
        let data = self.take()?;
        self.0 = Some(with_view!(py, array, |view| match part {
            "tangents" => data.with_tangents(view),
            "slopes" => data.with_slopes(view),
            "dydx" => data.with_dydx(view),
            _ => data.with_weights(view),
        })?);
        Ok(())
    }

    fn set_shape(&mut self, shape: &str) -> PyResult<()> {
        self.change(|data| data.with_shape(shape.parse::<Shape>()?))
    }

    fn set_names(&mut self, inputs: Vec<String>, targets: Vec<String>) -> PyResult<()> {
        self.change(|data| data.with_names(inputs, targets))
    }

    fn set_any_scale(&mut self) -> PyResult<()> {
        self.change(|data| Ok(data.with_any_scale()))
    }

    /// Each example's class, as the number of its output.
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(PyArray1::from_slice(py, self.get()?.labels().unwrap_or_default()))
    }

    /// The examples as one step of augmentation would see them, N×D.
    fn augmented<'py>(
        &self,
        py: Python<'py>,
        transforms: &str,
        seed: u64,
        place: Place,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let data = self.get()?;
        let moved =
            || Transformations::of(data, &place.device()?).seed(seed).augment(&Transform::parse_list(transforms)?);
        Ok(detached(py, moved)?.into_pyarray(py))
    }
}
