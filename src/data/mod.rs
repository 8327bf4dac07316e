//! Examples, and the files they come from.

mod classes;
mod dataset;
mod derivatives;
#[cfg(feature = "files")]
mod files;
mod matrix;
mod schema;
mod shape;

pub use dataset::{Dataset, IntoDataset};
pub(crate) use dataset::{Tangents, Targets};
#[cfg(feature = "files")]
pub use files::{Labels, Loaded, Part, ReadOptions, read};
pub(crate) use matrix::{Matrix, allocate};
pub use schema::{Schema, Task};
pub use shape::Shape;
