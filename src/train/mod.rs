//! Training one network. Each stage reads the one before it and never changes it:
//!
//! ```text
//! Settings, TrainingData, Start ──▶ Recipe ──▶ PreparedData ──▶ Plan ──▶ Stepper ──▶ Training
//! ```
//!
//! The autoencoder shares the lower parts: `Descent` takes the optimiser's steps, `EpochLoop` orders them, and
//! `checkpoint` saves both.

pub(crate) mod calibration;
pub(crate) mod checkpoint;
pub(crate) mod constant;
mod data;
mod descent;
mod epochs;
mod fingerprint;
mod jets;
mod pass_cache;
mod plan;
mod prepared;
mod record;
mod sampler;
mod start;
mod stepper;
mod training;
pub(crate) mod validation;

pub(crate) use data::{Augmenter, HeldOut, TrainingData, shuffled_by_class};
pub(crate) use descent::Descent;
pub use epochs::{Epoch, Validation};
pub(crate) use epochs::{EpochLoop, Learner};
pub(crate) use fingerprint::Checksum;
pub use jets::Jets;
pub(crate) use plan::{Plan, recipe_for, steps_per_epoch};
pub(crate) use prepared::PreparedData;
pub(crate) use record::RunRecord;
pub(crate) use sampler::BatchSampler;
pub(crate) use start::Start;
pub use stepper::{Batch, Stepper};
pub use training::Training;
