//! Train neural networks on their derivatives.

mod backend;
mod op;
mod data;
mod error;

pub use data::{Dataset, Shape};
pub use error::{Error, Result};
