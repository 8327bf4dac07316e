//! Seeded problems, the shared GPU, and comparisons that fail on NaN.

use ndarray::{Array, Dimension, ShapeBuilder};
use proptest::test_runner::{Config, RngSeed};
use std::sync::OnceLock;
use tangentprop::{Batch, Dataset, Device, Stepper, Trainer};

/// One device for the whole process. Without an adapter the tests fail.
pub fn gpu() -> Device {
    static GPU: OnceLock<Device> = OnceLock::new();
    GPU.get_or_init(|| Device::gpu().unwrap()).clone()
}

pub fn small<'a>() -> Trainer<'a> {
    Trainer::new(&Device::cpu()).hidden([16])
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Numbers in [−1, 1) that f32 holds exactly.
pub fn random<D: Dimension>(shape: impl ShapeBuilder<Dim = D>, seed: u64) -> Array<f64, D> {
    let mut state = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    Array::from_shape_simple_fn(shape, || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 44) as f64 / 524_288.0 - 1.0
    })
}

pub fn values(examples: usize, inputs: usize, outputs: usize) -> Dataset {
    Dataset::values(random((examples, inputs), 1).view(), random((examples, outputs), 2).view()).unwrap()
}

pub fn classes(examples: usize, inputs: usize, count: usize) -> Dataset {
    Dataset::classes(random((examples, inputs), 1).view(), (0..examples).map(|at| at % count)).unwrap()
}

pub fn images(examples: usize) -> Dataset {
    Dataset::classes(random((examples, 6, 7), 1).view(), (0..examples).map(|at| at % 3)).unwrap()
}

pub fn with_tangents(data: Dataset, count: usize) -> Dataset {
    let tangents = random((data.len(), count, data.input_count()), 3);
    if count == 0 { data } else { data.with_tangents(tangents.view()).unwrap() }
}

/// Ẽ and its gradient over the first examples.
pub fn gradient(stepper: &mut Stepper, examples: usize) -> (f64, Vec<f64>) {
    let (terms, gradient) = stepper.gradient(Batch::Rows(&(0..examples).collect::<Vec<_>>())).unwrap();
    (terms.objective, gradient)
}

/// Every entry must be within `tolerance` times the largest wanted one.
#[track_caller]
pub fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    wanted: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, wanted): (Vec<_>, Vec<_>) = (found.into_iter().collect(), wanted.into_iter().collect());
    assert_eq!(found.len(), wanted.len());
    let scale = wanted.iter().fold(1e-9, |scale: f64, value| scale.max(value.abs()));
    for (at, (found, wanted)) in found.into_iter().zip(wanted).enumerate() {
        assert!((found - wanted).abs() <= tolerance * scale, "entry {at} is {found}, not {wanted}");
    }
}
