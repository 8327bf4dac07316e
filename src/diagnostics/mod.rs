//! Checking a device against the f64 reference, and timing it.

mod check;
mod timing;

pub use crate::backend::{Stage, Tile};
pub use check::{Check, check};
pub use timing::{Timing, Timings, Workload, peak_speed};

use crate::op::random::Key;
use ndarray::{Array, Dimension, ShapeBuilder};

/// An array of numbers in [−1, 1) that follow from the seed.
fn random<D: Dimension>(shape: impl ShapeBuilder<Dim = D>, seed: usize) -> Array<f32, D> {
    let mut draws = 0..;
    Array::from_shape_simple_fn(shape, || Key(0).fork(seed).uniform(draws.next().expect("endless")))
}
