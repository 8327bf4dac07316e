//! The native module of the Python package. It passes arrays and settings to the library's public API, and decides
//! nothing itself.

mod data;
mod encoder;
mod errors;
mod model;
mod neighbors;
mod running;
mod train;

use pyo3::prelude::*;
use std::ffi::OsString;

/// Runs the `tangentprop` command with these arguments, and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| tangentprop::command::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{command, data::Data, encoder::Encoder, model::Model, neighbors::Index, train::train};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const ATTACK_STEPS: usize = tangentprop::Attack::TRAINING_STEPS;
}
