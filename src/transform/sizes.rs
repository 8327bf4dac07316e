//! The sizes of the transformations whose usual size depends on the data.

use super::Transform;
use crate::data::sample_rows;
use crate::preprocess::Preprocessing;
use crate::{Dataset, Result};

/// The sizes in pixels are meant for images of this side, and for signals of this length.
const SIDE: f64 = 28.0;
const LENGTH: f64 = 100.0;
/// Noise is this many times the root mean square distance of an input from its mean, as it is for MNIST's digits.
const NOISE_PER_SPREAD: f64 = 1.35;

#[derive(Clone, Copy)]
pub(crate) struct UsualSizes {
    shift: f32,
    elastic: f32,
    noise: f32,
}

impl UsualSizes {
    /// For digits of 28×28 pixels.
    pub const DIGITS: Self = Self { shift: 1.5, elastic: 1.0, noise: 0.35 };

    /// The sizes for augmenting these examples, normalised or as they are.
    pub fn of(data: &Dataset, normalize: bool) -> Result<Self> {
        let pixels = data.shape.map_or(1.0, |shape| match shape.is_signal() {
            true => shape.width as f64 / LENGTH,
            false => shape.height.min(shape.width) as f64 / SIDE,
        });
        let [shift, elastic] = [Self::DIGITS.shift, Self::DIGITS.elastic].map(|size| rounded(f64::from(size) * pixels));
        Ok(Self { shift, elastic, noise: rounded(noise(data, normalize)?) })
    }

    /// The sizes for the tangent penalty, which is too weak with a shorter shift than that of the digits.
    pub fn for_tangents(self) -> Self {
        Self { shift: self.shift.max(Self::DIGITS.shift), ..self }
    }

    /// The same transformation, with a size in the units of the data.
    pub fn size(self, transform: Transform) -> Transform {
        match transform {
            Transform::UsualShift(multiple) => Transform::Shift(multiple * self.shift),
            Transform::UsualElastic(multiple) => Transform::Elastic(multiple * self.elastic),
            Transform::UsualNoise(multiple) => Transform::Noise(multiple * self.noise),
            sized => sized,
        }
    }

    pub fn size_all(self, transforms: &[Transform]) -> Vec<Transform> {
        transforms.iter().map(|&transform| self.size(transform)).collect()
    }
}

fn noise(data: &Dataset, normalize: bool) -> Result<f64> {
    let sample = Dataset::new(data.inputs.select(&sample_rows(&data.inputs))?, data.shape);
    let preprocessing = Preprocessing::fit(&sample, true, 0.0)?;
    let scales = preprocessing.inputs.scales().take(data.input_count());
    let variances = sample.inputs().var_axis(ndarray::Axis(0), 0.0);
    let root_mean = |squares: f64| (squares / data.input_count() as f64).sqrt();
    let spread =
        root_mean(variances.iter().zip(scales.clone()).map(|(variance, scale)| variance / (scale * scale)).sum());
    let most = f64::from(UsualSizes::DIGITS.noise);
    let normalised = if spread > 0.0 { most.min(NOISE_PER_SPREAD * spread) } else { most };
    Ok(if normalize { normalised } else { normalised * root_mean(scales.map(|scale| scale * scale).sum()) })
}

/// To two significant figures, so that a printed size repeats the run.
fn rounded(size: f64) -> f32 {
    format!("{size:.1e}").parse().expect("a number")
}
