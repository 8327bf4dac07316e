//! Examples in the user's own units.

use super::{Matrix, Shape};

/// Examples, with whatever is known about them: targets, tangents and slopes, all in the user's own units.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// N×D.
    pub(crate) inputs: Matrix,
    pub(crate) shape: Option<Shape>,
    pub(crate) targets: Targets,
    pub(crate) tangents: Option<Tangents>,
    /// N×L×K, along `tangents`; NaN is unknown.
    pub(crate) slopes: Option<Vec<f32>>,
    /// N×K×D; NaN is unknown.
    pub(crate) dydx: Option<Vec<f32>>,
    /// Empty where the columns have no names.
    pub(crate) input_names: Vec<String>,
    /// The target columns' names; empty where they have none.
    pub(crate) target_names: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Targets {
    None,
    /// Each label indexes `names`, which are in ascending order.
    Classes { labels: Vec<u32>, names: Vec<String> },
    /// N×K.
    Values(Matrix),
}

#[derive(Clone, Debug)]
pub(crate) struct Tangents {
    /// N×L×D, or L×D where `shared`.
    pub values: Vec<f32>,
    /// L.
    pub count: usize,
    /// Whether every example has the same tangents.
    pub shared: bool,
}
