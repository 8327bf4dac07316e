//! Examples, and the files they come from.

mod classes;
mod dataset;
mod derivatives;
mod matrix;
mod schema;
mod shape;

pub use dataset::Dataset;
pub(crate) use dataset::{Tangents, Targets};
pub(crate) use matrix::Matrix;
pub use schema::{Schema, Task};
pub use shape::Shape;
