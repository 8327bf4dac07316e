//! Train neural networks on their derivatives.

mod data;
mod error;

pub use data::{Dataset, Schema, Shape, Task};
#[cfg(feature = "files")]
pub use data::{Labels, Loaded, Part, ReadOptions, read};
pub use error::{Error, Result};
