//! The library, through its public interface.

mod autoencoder;
mod axes;
mod evaluator;
mod fixtures;
mod gpu;
mod objectives;
mod own_loop;
mod preprocessing;
mod refusals;
mod scale;
mod selection;
mod settings;
mod sharing;
mod sine;
mod strays;
mod training;
mod transformations;
mod unknown;
mod weights;
