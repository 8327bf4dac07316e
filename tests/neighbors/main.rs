//! Nearest-neighbour search, on the CPU and on a GPU.

mod behaviour;
mod choice;
#[cfg(feature = "cli")]
mod command;
mod exactness;

use ndarray::{Array, Dimension, ShapeBuilder};
use std::sync::LazyLock;
use tangentprop::{Device, Distance};

const DISTANCES: [Distance; 4] =
    [Distance::Euclidean, Distance::ToExamplePlane, Distance::ToQueryPlane, Distance::TwoSided];

static GPU: LazyLock<Device> = LazyLock::new(|| Device::gpu().expect("an adapter, even a software one"));

fn devices() -> [Device; 2] {
    [Device::cpu().with_threads(3), GPU.clone()]
}

/// Numbers in [−1, 1) that f32 holds exactly.
fn random<D: Dimension>(shape: impl ShapeBuilder<Dim = D>, seed: u64) -> Array<f64, D> {
    let mut state = seed;
    Array::from_shape_simple_fn(shape, || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state ^ state >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as f64 / 32_768.0 - 1.0
    })
}
