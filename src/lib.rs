//! Train neural networks on their derivatives: flat along directions that should not change the answer (tangent
//! propagation), or equal to known slopes (Sobolev training). Training runs in WGSL on any Vulkan, Metal or DX12 GPU,
//! or on the CPU.
//!
//! ```
//! use tangentprop::{Dataset, Device, Trainer, Transform};
//! # let images = ndarray::Array3::from_shape_fn((4, 8, 8), |(at, y, x)| f32::from([x, y][at % 2] == 3 + at / 2));
//! # let (labels, test) = (["upright", "flat", "upright", "flat"], images.clone());
//!
//! let data = Dataset::classes(images.view(), &labels)?;
//! let model = Trainer::new(&Device::auto()).hidden([32]).invariant_to(Transform::IMAGE).fit(&data)?;
//! assert_eq!(model.classify(test.view())?, labels);
//! # Ok::<(), tangentprop::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | hold examples with their tangents and slopes | [`Dataset`] |
//! | train, by any mixture of methods | [`Trainer`] |
//! | keep or pass on the settings of a run | [`Settings`] |
//! | see which recipes were tried, and cross-validate | [`Selection`] |
//! | show progress, and save and resume a run | [`Training`] |
//! | write a loop or a loss of your own | [`Stepper`] |
//! | predict, take Jacobians, score and save | [`Model`] |
//! | see how wrong a surrogate is | [`Accuracy`] |
//! | call a model from inside a solver | [`Evaluator`] |
//! | find neighbours by tangent distance | [`Search`] |
//! | learn tangents from unlabelled examples | [`Autoencoder`] |
//! | see the built-in tangents | [`Transformations`] |
//!
//! Arrays are [`ndarray`]'s, in your own units. The library never prints.
//!
//! The feature `files` adds `read`, for IDX, NumPy, text and pictures; `onnx` adds `Model::to_onnx`; and `cli`, the
//! default, adds both and the command. Turn default features off to get the library alone.
#![warn(missing_docs, missing_debug_implementations)]

// The command names the public API as any other program does.
extern crate self as tangentprop;

mod autoencoder;
mod backend;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod command;
mod data;
mod device;
pub mod diagnostics;
mod error;
mod math;
mod memory;
mod model;
mod neighbors;
mod network;
mod objective;
mod op;
mod preprocess;
#[cfg(feature = "files")]
mod read;
mod runner;
mod select;
mod settings;
mod store;
mod surrogate;
mod train;
mod trainer;
mod transform;

pub use autoencoder::{Autoencoder, EncoderTraining, LayerEpoch};
pub use backend::{Adapter, Terms};
pub use data::{Dataset, IntoDataset, Schema, Shape, Task};
pub use device::Device;
pub use error::{Error, Result, SettingError};
pub use model::{Accuracy, Confusion, Encoder, Evaluator, Model, Precision, Predictions, Scores};
pub use neighbors::{Distance, Index, Neighbors, Search, SearchTrial, tangent_distance};
pub use objective::Attack;
pub use op::{Activation, Penalize};
#[cfg(feature = "files")]
pub use read::{Labels, Loaded, Part, ReadOptions, read};
pub use select::{Candidate, Comparison, Selection};
pub use settings::{Optimizer, Recipe, Schedule, Settings};
pub use store::write_whole;
pub use train::{Batch, Epoch, Jets, Stepper, Training, Validation};
pub use trainer::Trainer;
pub use transform::{Transform, Transformations};
// Their types are part of this interface.
#[doc(no_inline)]
pub use {ndarray, wgpu};
