//! Train neural networks on their derivatives.

mod data;
mod error;

pub use data::{Dataset, Schema, Shape, Task};
pub use error::{Error, Result};
