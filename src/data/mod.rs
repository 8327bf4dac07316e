//! Examples in the user's own units.

mod axes;
pub(crate) mod classes;
mod dataset;
mod derivatives;
pub(crate) mod matrix;
mod rows;
mod scale;
pub(crate) mod schema;
mod shape;
mod strays;
mod unknown;
pub(crate) mod weights;

pub use dataset::{Dataset, IntoDataset};
pub(crate) use dataset::{Tangents, Targets};
pub(crate) use matrix::Matrix;
pub use rows::InputRows;
pub(crate) use scale::{Scale, sample_rows, spread};
pub use schema::{Schema, Task};
pub use shape::Shape;
