//! Train neural networks on their derivatives.

mod backend;
mod data;
pub mod diagnostics;
mod error;
mod manifold;
mod memory;
mod model;
mod neighbors;
mod network;
mod objective;
mod op;
mod prepare;
mod store;
mod train;
mod transform;
mod transformations;

pub use backend::{Adapter, Device, Terms};
pub use data::{Dataset, IntoDataset, Schema, Shape, Task};
#[cfg(feature = "files")]
pub use data::{Labels, Loaded, Part, ReadOptions, read};
pub use error::{Error, Result};
pub use manifold::{Autoencoder, LayerEpoch};
pub use model::{Encoder, Evaluator, Model, Precision, Predictions, Scores};
pub use neighbors::{Distance, Index, Neighbors, Search, tangent_distance};
pub use objective::Attack;
pub use op::{Activation, Penalize};
pub use store::write_whole;
pub use train::{Batch, Epoch, Jets, Optimizer, Recipe, Schedule, Session, Trainer, Training, Validation};
pub use transform::Transform;
pub use transformations::Transformations;
