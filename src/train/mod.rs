//! Training one network. Each stage reads the one before it and never changes it:
//!
//! ```text
//! Settings, TrainingData, Start ──▶ Recipe ──▶ PreparedData ──▶ Plan ──▶ Stepper ──▶ Training
//! ```
//!
//! For Levenberg–Marquardt, `solver` stands in for the stepper. The autoencoder shares the lower parts: `Descent` takes the optimiser's steps, `EpochLoop` orders them, and
//! `checkpoint` saves both.

pub(crate) mod calibration;
pub(crate) mod checkpoint;
pub(crate) mod constant;
mod data;
mod descent;
mod descent_run;
mod epochs;
mod fingerprint;
mod jets;
mod pass_cache;
mod plan;
mod prepared;
mod record;
mod sampler;
mod saved_search;
pub(crate) mod solver;
mod start;
mod stepper;
mod training;
mod trials;
pub(crate) mod validation;

pub(crate) use data::{Augmenter, HeldOut, TrainingData, deal};
pub(crate) use descent::Descent;
use descent_run::DescentRun;
pub use epochs::{Epoch, Validation};
pub(crate) use epochs::{EpochLoop, Learner};
pub(crate) use fingerprint::Checksum;
pub use jets::Jets;
pub(crate) use plan::{Plan, SMALL_START, only_fits_targets, recipe_for, steps_per_epoch};
pub(crate) use prepared::PreparedData;
pub(crate) use record::RunRecord;
pub(crate) use sampler::BatchSampler;
pub(crate) use saved_search::SavedSearch;
pub(crate) use start::Start;
pub use stepper::{Batch, Stepper};
pub(crate) use training::Run;
pub use training::Training;
pub(crate) use trials::{Experiment, Trials};
