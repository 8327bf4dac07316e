//! The operations that every method is written over. Plain data: a back end gives each its meaning.
//!
//! A *jet* is an example with its tangents. A buffer holds a block of jets as `[plane][example][feature]`,
//! and plane 0 is the example itself. A dot marks a tangent, and δ an adjoint.

mod activation;
mod examples;
mod generator;
mod parameters;
mod pass;
pub(crate) mod random;
mod seed;

pub use activation::Activation;
pub(crate) use examples::{Examples, Field, Table, UNKNOWN};
pub(crate) use generator::{Amounts, Generator, Generators, derivative_taps, gaussian_taps};
pub(crate) use parameters::{Layer, Learning, Rule, Tensor, TensorId, Update};
pub(crate) use pass::{Buffer, BufferId, Pass, Planes, Span};
pub use seed::Penalize;
pub(crate) use seed::{Fit, Loss, Penalty, Seed, Shares, Slopes};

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
    Probe "probe",
    Aim "aim",
    Orthonormalize "orthonormalize",
    SignStep "sign_step",
    Seed "seed",
    Backward "backward",
    Contract "contract",
    WeightGrad "weight_grad",
}

/// How a list of directions fills planes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mix {
    /// One plane for each direction.
    Each,
    /// Each plane gets Σ r_l τ_l with its own random signs. `first` numbers the directions across operations,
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

/// The generators' tangents at plane 0 of the same buffer.
#[derive(Clone, Debug)]
pub(crate) struct ImageTangents {
    pub into: Span,
    pub generators: Generators,
    pub mix: Mix,
}

/// An activation, and the buffer in which the forward and backward passes leave each other notes.
///
/// Plane 0 of `memo` belongs to the back end. A tangent plane holds ȧ after a forward pass. A *pulled* plane
/// goes backward first, which leaves σ″ δż′; its forward pass then multiplies in ȧ. That *settles* the plane:
/// the memo is its whole share of δa, and its δȧ needs no second product.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gate {
    pub activation: Activation,
    pub memo: BufferId,
    pub pulled: bool,
}

/// a = Wz + b and ȧ = Wż; then, through a gate, z′ = σ(a) and ż′ = σ′(a) ȧ.
#[derive(Clone, Debug)]
pub(crate) struct Forward {
    pub layer: Layer,
    pub from: BufferId,
    pub into: Span,
    pub gate: Option<Gate>,
}

/// δz′ = Wᵀδ; then, through the gate below, δȧ = σ′ δż′ and δa = σ′ δz′ + σ″ Σ ȧ δż′.
///
/// Planes that go without plane 0, and are not pulled, are settled by this pass.
#[derive(Clone, Debug)]
pub(crate) struct Backward {
    pub layer: Layer,
    pub from: BufferId,
    pub into: Span,
    pub gate: Option<Gate>,
    /// Planes whose memos are added to δa.
    pub settled: Planes,
}

/// Adds δW = Σ δ zᵀ over the planes, and δb = δa. With no `input` there is only a bias.
#[derive(Clone, Debug)]
pub(crate) struct WeightGrad {
    pub layer: Layer,
    pub input: Option<BufferId>,
    pub adjoints: Span,
}

/// Writes the output vectors v that a backward pass turns into Jᵀv.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    pub outputs: BufferId,
    pub into: Span,
    pub vectors: Vectors,
    /// The last layer's activation, if it has one.
    pub gate: Option<Gate>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Vectors {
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

/// Turns each plane g = Jᵀv into the tangent λ Σ_l (g·τ_l − s_l) τ_l, and counts ½ Σ_l (g·τ_l − s_l)².
#[derive(Clone, Debug)]
pub(crate) struct Aim {
    pub pulled: Span,
    pub along: Along,
    pub weight: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Along {
    /// The input axes, with wanted slopes of zero.
    Axes,
    /// The input axes, each times its entry in this tensor, with the wanted slopes in [`Field::Dydx`].
    ScaledAxes(TensorId),
    /// Planes of the same buffer. [`Field::Slopes`], if present, covers the leading ones.
    Planes(Planes),
}

impl Aim {
    /// The most planes to aim along: their residuals share a workgroup's memory.
    pub const MOST_PLANES: usize = 2048;

    /// The table that has the s_l, if the examples have it.
    pub fn targets(&self) -> Option<Field> {
        match self.along {
            Along::Axes => None,
            Along::ScaledAxes(_) => Some(Field::Dydx),
            Along::Planes(_) => Some(Field::Slopes),
        }
    }
}

/// Gram–Schmidt on each example's planes. A plane that adds no new direction becomes zero.
#[derive(Clone, Debug)]
pub(crate) struct Orthonormalize {
    pub span: Span,
}

impl Orthonormalize {
    /// The share of its squared length below which what is left of a plane is rounding.
    pub const NOTHING_LEFT: f32 = 1e-10;
}

/// Moves plane 0 by `step` along the sign of a gradient, within `radius` of where it began and within `range`.
#[derive(Clone, Debug)]
pub(crate) struct SignStep {
    pub buffer: BufferId,
    /// The plane that remembers where it began.
    pub origin: usize,
    /// Whether it begins here.
    pub begins: bool,
    /// With no gradient plane, the move is uniformly random.
    pub gradient: Option<usize>,
    pub step: f32,
    pub radius: f32,
    pub range: [f32; 2],
}

/// Adds the gradient of λ Σ_j σ′(a_j)² ‖W_j‖², which is λ‖∂z′/∂z‖²_F, to δa and to δW.
#[derive(Clone, Debug)]
pub(crate) struct Contract {
    pub weights: TensorId,
    pub gate: Gate,
    pub adjoints: BufferId,
    pub weight: f32,
}
