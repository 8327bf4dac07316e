//! Examples, and the files they come from.

mod axes;
mod classes;
mod dataset;
mod derivatives;
#[cfg(feature = "files")]
mod files;
mod matrix;
mod scale;
mod schema;
mod shape;
mod strays;

pub use dataset::{Dataset, IntoDataset};
pub(crate) use dataset::{Tangents, Targets};
#[cfg(feature = "files")]
pub use files::{Labels, Loaded, Part, ReadOptions, read};
pub(crate) use matrix::{Matrix, allocate};
pub(crate) use scale::{Scale, sample_rows, spread};
pub use schema::{Schema, Task};
pub use shape::Shape;
