//! Training: the settings, the steps, and the loop over them.

mod assemble;
mod checkpoint;
mod custom;
mod defaults;
pub(crate) mod feed;
mod fingerprint;
mod passing;
mod recipe;
mod setup;
mod shares;
mod start;
mod stepper;
mod trainer;
mod training;
mod validation;

pub use custom::Jets;
pub use feed::{Optimizer, Schedule};
pub use recipe::Recipe;
pub(crate) use recipe::{check_epochs, check_weight};
pub use stepper::{Batch, Stepper};
pub use trainer::Trainer;
pub use training::{Epoch, Training};
pub use validation::Validation;
