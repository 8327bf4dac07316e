//! The operations that every method is written over. They are plain data, which a back end runs.
//!
//! A *jet* is an example with its tangents. A buffer holds a block of jets as `[slab][example][feature]`:
//! slab 0 has the examples themselves, and each further slab has one tangent of each. A dot marks a tangent, and δ an
//! adjoint.

mod activation;
mod examples;
mod generator;
mod loss_gradient;
mod parameters;
mod pass;
pub(crate) mod random;

pub use activation::Activation;
pub(crate) use examples::{Examples, Field, Table, UNKNOWN};
pub(crate) use generator::{Amounts, Generator, Generators, derivative_taps, gaussian_taps};
pub use loss_gradient::Penalize;
pub(crate) use loss_gradient::{ClassBalance, Fit, Loss, LossGradient, Penalty, Slopes};
pub(crate) use parameters::{Layer, Learning, Rule, Tensor, TensorId, Update};
pub(crate) use pass::{Buffer, BufferId, Pass, Slabs, Span};

macro_rules! operations {
    ($($op:ident $name:literal,)*) => {
        /// One step of a [`Pass`]. Each has a WGSL kernel and a CPU twin of the same name.
        #[derive(Clone, Debug)]
        pub(crate) enum Op {
            $($op($op),)*
        }

        impl Op {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$op(_) => $name,)*
                }
            }
        }

        $(impl From<$op> for Op {
            fn from(op: $op) -> Self {
                Self::$op(op)
            }
        })*
    };
}

operations! {
    Gather "gather",
    Warp "warp",
    Perturb "perturb",
    ImageTangents "image_tangents",
    Forward "forward",
    Cotangents "cotangents",
    Project "project",
    Orthonormalize "orthonormalize",
    SignStep "sign_step",
    LossGradient "loss_gradient",
    Backward "backward",
    Contract "contract",
    WeightGrad "weight_grad",
}

/// How a list of directions fills slabs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mix {
    /// One slab for each direction.
    Each,
    /// Each slab gets Σ r_l τ_l with its own random signs. `first` numbers the directions across operations,
    /// and `add` keeps what an earlier one wrote.
    Signs { first: usize, add: bool },
}

/// Copies each example's row of a table, which is one or more directions of the buffer's width.
#[derive(Clone, Debug)]
pub(crate) struct Gather {
    pub field: Field,
    pub into: Span,
    pub mix: Mix,
}

/// Moves pixels along the generators' flow and an elastic field, with bilinear sampling.
#[derive(Clone, Debug)]
pub(crate) struct Warp {
    pub buffer: BufferId,
    pub from: usize,
    pub into: usize,
    pub generators: Generators,
    /// The elastic field's root mean square, in pixels.
    pub elastic: f32,
    pub amounts: Amounts,
}

impl Warp {
    /// The elastic field is a quadratic B-spline over this many cells a side.
    pub const CELLS: usize = 4;
    /// Terms of the matrix exponential: enough for a full turn.
    pub const TERMS: usize = 24;

    /// The elastic field's nodes are uniform within ± this.
    pub fn node_size(&self) -> f32 {
        const UNIT_FIELD: f32 = 3.15;
        UNIT_FIELD * self.elastic * if let Amounts::Fixed(amount) = self.amounts { amount } else { 1.0 }
    }
}

/// The finite form of generators that move no pixel: x + Σ ξ_l τ_l, with thickening kept in `range`.
#[derive(Clone, Debug)]
pub(crate) struct Perturb {
    pub buffer: BufferId,
    pub from: usize,
    pub into: usize,
    pub generators: Generators,
    pub amounts: Amounts,
    pub range: [f32; 2],
}

/// The generators' tangents at slab 0 of the same buffer.
#[derive(Clone, Debug)]
pub(crate) struct ImageTangents {
    pub into: Span,
    pub generators: Generators,
    pub mix: Mix,
}

/// A layer's activation function, and the buffer in which one pass saves what the other will need.
///
/// Slab 0 of `saved` belongs to the back end, which keeps a or its derivatives there. A tangent's slab holds ȧ once it
/// has gone forward.
///
/// A vector–Jacobian product goes backward first, and saves σ″ δż′. Its forward pass then multiplies that by ȧ, which
/// gives the slab's whole term of δa. The term is *deferred*: the examples' own backward pass adds it later, and the
/// slab needs no second backward product.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SavedActivation {
    pub function: Activation,
    pub saved: BufferId,
    pub backward_first: bool,
}

/// a = Wz + b and ȧ = Wż; then, if the layer is activated, z′ = σ(a) and ż′ = σ′(a) ȧ.
#[derive(Clone, Debug)]
pub(crate) struct Forward {
    pub layer: Layer,
    pub from: BufferId,
    pub into: Span,
    pub activation: Option<SavedActivation>,
}

/// δz′ = Wᵀδ; then, if the layer below is activated, δȧ = σ′ δż′ and δa = σ′ δz′ + σ″ Σ ȧ δż′.
///
/// Tangents that go backward without slab 0 leave their terms of that sum in the saved buffer, to be added later.
#[derive(Clone, Debug)]
pub(crate) struct Backward {
    pub layer: Layer,
    pub from: BufferId,
    pub into: Span,
    pub activation: Option<SavedActivation>,
    /// The slabs whose saved terms are added to δa.
    pub deferred: Slabs,
}

/// Adds δW = Σ δ zᵀ over the slabs, and δb = δa. With no `input` there is only a bias.
#[derive(Clone, Debug)]
pub(crate) struct WeightGrad {
    pub layer: Layer,
    pub input: Option<BufferId>,
    pub adjoints: Span,
}

/// Writes the cotangents v that a backward pass turns into Jᵀv.
#[derive(Clone, Debug)]
pub(crate) struct Cotangents {
    pub outputs: BufferId,
    pub into: Span,
    pub vectors: Cotangent,
    /// The last layer's activation, if it has one.
    pub activation: Option<SavedActivation>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cotangent {
    /// The unit vector of each output in turn.
    Units,
    /// Random ±1.
    Signs,
    /// The outputs' own tangents ẏ.
    Tangents,
    /// e = ∂E/∂y.
    Error(Loss),
    /// A positive multiple of e that does not underflow where the network is sure.
    Ascent(Loss),
}

/// Projects each slab g = Jᵀv onto some directions τ_l. It replaces g by the tangent
/// λ Σ_l (g·τ_l − s_l) τ_l, and counts ½ Σ_l (g·τ_l − s_l)².
/// Both are multiplied by [`Field::Weights`].
#[derive(Clone, Debug)]
pub(crate) struct Project {
    pub vjps: Span,
    pub onto: Onto,
    pub weight: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Onto {
    /// The input axes, with target slopes of zero.
    Axes,
    /// The input axes, each times its entry in this tensor, with the target slopes in [`Field::Dydx`].
    ScaledAxes(TensorId),
    /// Slabs of the same buffer. [`Field::Slopes`], if present, covers the leading ones.
    Slabs(Slabs),
}

impl Project {
    /// The most slabs to project onto: their residuals share a workgroup's memory.
    pub const MOST_SLABS: usize = 2048;

    /// The table that has the s_l, if the examples have it.
    pub fn targets(&self) -> Option<Field> {
        match self.onto {
            Onto::Axes => None,
            Onto::ScaledAxes(_) => Some(Field::Dydx),
            Onto::Slabs(_) => Some(Field::Slopes),
        }
    }
}

/// Gram–Schmidt on each example's slabs. A slab that adds no new direction becomes zero.
#[derive(Clone, Debug)]
pub(crate) struct Orthonormalize {
    pub span: Span,
}

impl Orthonormalize {
    /// The share of its squared length below which what is left of a slab is rounding.
    pub const NOTHING_LEFT: f32 = 1e-10;
}

/// Moves slab 0 by `step` along the sign of a gradient, within `radius` of where it began and within `range`.
#[derive(Clone, Debug)]
pub(crate) struct SignStep {
    pub buffer: BufferId,
    /// The slab that remembers where it began.
    pub origin: usize,
    /// Whether it begins here.
    pub begins: bool,
    /// With no gradient slab, the move is uniformly random.
    pub gradient: Option<usize>,
    pub step: f32,
    pub radius: f32,
    pub range: [f32; 2],
}

/// Adds the gradient of λ Σ_j σ′(a_j)² ‖W_j‖², which is λ‖∂z′/∂z‖²_F, to δa and to δW.
#[derive(Clone, Debug)]
pub(crate) struct Contract {
    pub weights: TensorId,
    pub activation: SavedActivation,
    pub adjoints: BufferId,
    pub weight: f32,
}
