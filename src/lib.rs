//! Train neural networks on their derivatives.

mod backend;
mod data;
mod error;
mod network;
mod op;
mod prepare;
mod transform;

pub use backend::{Adapter, Device, Stage, Terms, Tile};
pub use data::{Dataset, IntoDataset, Schema, Shape, Task};
#[cfg(feature = "files")]
pub use data::{Labels, Loaded, Part, ReadOptions, read};
pub use error::{Error, Result};
pub use op::{Activation, Penalize};
pub use transform::Transform;
