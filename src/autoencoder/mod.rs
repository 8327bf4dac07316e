//! Stacked contractive autoencoders, trained one after the other.

mod layer;
mod settings;
mod training;

pub use settings::Autoencoder;
pub use training::{EncoderTraining, LayerEpoch};
