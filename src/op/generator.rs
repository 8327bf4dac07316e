//! Transformations of images and signals, as the coefficients of their tangents.

use super::TensorId;
use crate::data::Shape;

/// The tangent (u·[1, x, y]) I_x + (v·[1, x, y]) I_y + thicken (I_x² + I_y²) + gain (I − zero) + offset + noise (±1),
/// with x and y measured from the centre. Generators add, so a random mixture of tangents is one more generator.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Generator {
    pub u: [f32; 3],
    pub v: [f32; 3],
    pub thicken: f32,
    pub gain: f32,
    pub offset: f32,
    pub noise: f32,
}

impl Generator {
    pub fn coefficients(self) -> [f32; 10] {
        bytemuck::cast(self)
    }

    /// self + amount × other.
    #[inline(always)]
    pub fn plus(self, amount: f32, other: Self) -> Self {
        let (own, other) = (self.coefficients(), other.coefficients());
        bytemuck::cast::<[f32; 10], _>(std::array::from_fn(|at| own[at] + amount * other[at]))
    }

    pub fn moves_pixels(&self) -> bool {
        self.u != [0.0; 3] || self.v != [0.0; 3]
    }

    pub fn needs_gradient(&self) -> bool {
        self.moves_pixels() || self.thicken != 0.0
    }
}

/// Generators, with what they need to know of the inputs.
#[derive(Clone, Debug)]
pub(crate) struct Generators {
    pub list: Vec<Generator>,
    pub shape: Shape,
    /// The tensor that holds the user's own zero, normalised.
    pub zero: TensorId,
}

impl Generators {
    pub fn need_gradient(&self) -> bool {
        self.list.iter().any(Generator::needs_gradient)
    }
}

/// The ξ by which a finite transformation moves along each generator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amounts {
    /// Uniform within ± this, drawn for each generator, example and step.
    Random(f32),
    Fixed(f32),
}

impl Amounts {
    pub const AUGMENTATION: Self = Self::Random(1.25);
}

/// A Gaussian over `-radius..=radius` that sums to 1.
pub(crate) fn gaussian_taps(sigma: f64, radius: usize) -> Vec<f64> {
    let bell = (0..=2 * radius).map(|tap| (-0.5 * ((tap as f64 - radius as f64) / sigma).powi(2)).exp());
    let total: f64 = bell.clone().sum();
    bell.map(|height| height / total).collect()
}

/// The Gaussian and its derivative, from which I_x and I_y are made.
pub(crate) fn derivative_taps() -> [[f32; 7]; 2] {
    const SIGMA: f64 = 0.9;
    let smooth = gaussian_taps(SIGMA, 3);
    [
        std::array::from_fn(|tap| smooth[tap] as f32),
        std::array::from_fn(|tap| (smooth[tap] * (tap as f64 - 3.0) / (SIGMA * SIGMA)) as f32),
    ]
}
