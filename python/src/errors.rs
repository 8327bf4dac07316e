//! The library's errors as Python's, with settings spelled as the estimators' parameters.

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use tangentprop::Error;
use tangentprop::command::{Kind, Outputs};

/// The parameter that holds a setting.
pub fn parameter(setting: &str) -> &str {
    match setting {
        "lambda" => "penalty",
        "seed" => "random_state",
        "balance" => "class_weight",
        "validation" => "validation_fraction",
        same => same,
    }
}

/// Some messages name the option of the command that is their cure.
fn respelled(message: &str) -> String {
    let message = message.replace("--any-scale", "any_scale=True");
    let mut parts = message.split("--shape ");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let (shape, rest) = part.split_at(part.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(part.len()));
        format!("{text}shape=({}){rest}", shape.replace('x', ", "))
    })
}

pub fn raised(error: Error) -> PyErr {
    match error {
        Error::Io { ref cause, .. } => std::io::Error::new(cause.kind(), error.to_string()).into(),
        Error::OutOfMemory(message) => PyMemoryError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Setting(setting) => {
            let name = setting.name.map_or(String::new(), |name| format!(" (the parameter `{}`)", parameter(name)));
            PyValueError::new_err(respelled(&setting.problem) + &name)
        }
        other => PyValueError::new_err(respelled(&other.to_string())),
    }
}

/// An error of the command's code as the library's own.
pub fn from_command(error: anyhow::Error) -> Error {
    error.downcast().unwrap_or_else(|other| Error::Data(format!("{other:#}")))
}

/// Refuses a path that holds a file of another kind, as the command does.
pub fn check_output(path: &Path, kind: Kind) -> tangentprop::Result<()> {
    Outputs::default().and(path, Some(kind)).map(drop).map_err(from_command)
}

/// Does the work, and turns any error or panic into an ordinary exception.
pub fn guarded<T>(work: impl FnOnce() -> tangentprop::Result<T>) -> PyResult<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(raised),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(PyRuntimeError::new_err(format!("a fault in tangentprop: {}", cause.unwrap_or("unknown"))))
        }
    }
}

/// The same, while other Python threads run.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> tangentprop::Result<T> + Send) -> PyResult<T> {
    py.detach(|| guarded(work))
}
