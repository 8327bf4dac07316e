//! The gradient of the objective by the outputs, which starts a backward pass.

use super::{BufferId, Field, Slabs, TensorId};

/// What the tangent penalty measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Penalize {
    /// The change in the last layer's outputs, ½‖Jτ − s‖²
    Logits,
    /// The change in the class probabilities
    Probabilities,
    /// The Kullback–Leibler divergence between the predictions at x and x + τ, to second order
    Divergence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loss {
    /// ½‖y − target‖², over the targets that are known.
    Squared,
    /// The cross-entropy of softmax(y) and a class.
    Softmax,
    /// The summed cross-entropy of each sigmoid(y) and a target in [0, 1].
    Bernoulli,
}

/// Writes δy and δẏ, and counts each term. Below, e = ∂E/∂y, H = ∂²E/∂y² and p = softmax(y).
/// Every weight is divided by the batch's size. The fit and the penalty are multiplied by [`Field::Weights`].
#[derive(Clone, Debug)]
pub(crate) struct LossGradient {
    pub outputs: BufferId,
    pub adjoints: BufferId,
    pub loss: Loss,
    pub fit: Option<Fit>,
    pub penalty: Option<Penalty>,
    /// A slab whose Hẏ is added to δy. Its tangent already holds λ and the example's weight.
    pub curvature: Option<usize>,
    /// The weight of the entropy of p.
    pub entropy: f32,
    pub shares: Option<ClassBalance>,
}

impl LossGradient {
    /// With no terms yet.
    pub fn new(outputs: BufferId, adjoints: BufferId, loss: Loss) -> Self {
        Self { outputs, adjoints, loss, fit: None, penalty: None, curvature: None, entropy: 0.0, shares: None }
    }
}

/// δy = weight × e.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    pub targets: Field,
    pub weight: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Penalty {
    pub slabs: Slabs,
    pub on: Penalize,
    pub weight: f32,
    /// Whether each slab is one sample of the whole penalty, and not one term of it.
    pub sampled: bool,
    pub slopes: Option<Slopes>,
}

impl Penalty {
    /// The weight of one slab in Ω.
    pub fn share(&self) -> f32 {
        if self.sampled { 1.0 / self.slabs.count as f32 } else { 1.0 }
    }
}

/// [`Field::Slopes`] has the target slopes of the slabs from this one on. In a sampled penalty, every slab's target is
/// a mixture of them, with the same signs as its tangent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slopes {
    pub first_slab: usize,
}

/// KL(mean p ‖ expected), through a running mean so that examples stay independent of each other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClassBalance {
    pub weight: f32,
    pub expected: TensorId,
    pub mean: TensorId,
    /// Receives mean − p, the running mean's gradient.
    pub drift: BufferId,
}
