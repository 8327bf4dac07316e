//! The library, through its public interface.

mod evaluator;
mod fixtures;
mod gpu;
mod manifold;
mod objectives;
mod own_loop;
mod preprocessing;
mod refusals;
mod training;
mod transformations;
