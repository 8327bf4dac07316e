//! Train neural networks on their derivatives.

mod backend;
mod data;
mod error;
mod op;

pub use data::{Dataset, Schema, Shape, Task};
#[cfg(feature = "files")]
pub use data::{Labels, Loaded, Part, ReadOptions, read};
pub use error::{Error, Result};
