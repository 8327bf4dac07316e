//! Examples, and the files they come from.

mod dataset;
mod matrix;
mod shape;

pub use dataset::Dataset;
pub(crate) use dataset::{Tangents, Targets};
pub(crate) use matrix::Matrix;
pub use shape::Shape;
