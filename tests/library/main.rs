//! The library, through its public interface.

mod autoencoder;
mod axes;
#[path = "../committee/mod.rs"]
mod committee;
mod committees;
mod evaluator;
mod fixtures;
mod gpu;
mod hessians;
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
mod surrogates;
mod training;
mod transformations;
mod unknown;
mod weights;
