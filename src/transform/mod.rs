//! The built-in transformations: their names, sizes and generators.

mod finite;
mod names;
mod sizes;
mod transformations;

pub(crate) use finite::FiniteTransforms;
pub(crate) use sizes::UsualSizes;
pub use transformations::Transformations;

use crate::error::ensure;
use crate::op::{Generator, Generators, Learning, Tensor, TensorId};
use crate::preprocess::Preprocessing;
use crate::{Error, Result, Shape};
use serde::{Deserialize, Serialize};

/// A small change to an example that should not change the answer, with its size.
///
/// The size multiplies the tangent, and sets how far augmentation goes. Below, I_x and I_y are the Gaussian
/// derivatives of the image I, and x and y are measured from its centre. A signal is an image of one row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Transform {
    /// I_x and I_y, in pixels; only I_x for a signal.
    Shift(f32),
    /// y I_x − x I_y, in degrees.
    Rotate(f32),
    /// x I_x + y I_y.
    Scale(f32),
    /// x I_x − y I_y.
    Stretch(f32),
    /// y I_x + x I_y.
    Shear(f32),
    /// I_x² + I_y².
    Thicken(f32),
    /// The inputs themselves, measured from their own zero.
    Gain(f32),
    /// 1 for every input.
    Offset(f32),
    /// ±1 for each input, drawn anew each time.
    Noise(f32),
    /// A smooth random displacement of about this many pixels. It has no tangent, and serves augmentation only.
    Elastic(f32),
    /// A shift by this multiple of the size that suits the data: 1.5 pixels for a side of 28 or a signal of 100
    /// samples.
    UsualShift(f32),
    /// Noise at this multiple of the size that suits the spread between the examples, which is 0.35 at most.
    UsualNoise(f32),
    /// Elastic distortion at this multiple of the size that suits the data: 1 pixel for a side of 28.
    UsualElastic(f32),
}

impl Transform {
    /// The seven image tangents of Simard et al. (1993), at their usual sizes.
    pub const IMAGE: [Self; 6] = [
        Self::UsualShift(1.0),
        Self::Rotate(10.0),
        Self::Scale(0.1),
        Self::Stretch(0.1),
        Self::Shear(0.1),
        Self::Thicken(1.0),
    ];
    /// What usually leaves a signal's meaning alone.
    pub const SIGNAL: [Self; 4] = [Self::UsualShift(1.0), Self::Scale(0.1), Self::Gain(0.1), Self::Offset(0.1)];
    /// Noise at its usual size.
    pub const NOISE: Self = Self::UsualNoise(1.0);
    /// Elastic distortion at its usual size.
    pub const ELASTIC: Self = Self::UsualElastic(1.0);

    /// How many tangents it has for examples of this shape.
    pub fn tangent_count(self, shape: Option<Shape>) -> usize {
        self.generators(shape.is_some_and(Shape::is_signal)).len()
    }

    /// Whether it treats the inputs as pixels or samples with neighbours.
    pub(crate) fn is_spatial(self) -> bool {
        !matches!(self, Self::Gain(_) | Self::Offset(_)) && !self.is_noise()
    }

    pub(crate) fn is_noise(self) -> bool {
        matches!(self, Self::Noise(_) | Self::UsualNoise(_))
    }

    fn generators(self, signal: bool) -> Vec<Generator> {
        let none = Generator::default();
        let flow = |u, v| Generator { u, v: if signal { [0.0; 3] } else { v }, ..none };
        match self {
            Self::Shift(size) if signal => vec![flow([size, 0.0, 0.0], [0.0; 3])],
            Self::Shift(size) => vec![flow([size, 0.0, 0.0], [0.0; 3]), flow([0.0; 3], [size, 0.0, 0.0])],
            Self::Rotate(angle) => vec![flow([0.0, 0.0, angle.to_radians()], [0.0, -angle.to_radians(), 0.0])],
            Self::Scale(size) => vec![flow([0.0, size, 0.0], [0.0, 0.0, size])],
            Self::Stretch(size) => vec![flow([0.0, size, 0.0], [0.0, 0.0, -size])],
            Self::Shear(size) => vec![flow([0.0, 0.0, size], [0.0, size, 0.0])],
            Self::Thicken(thicken) => vec![Generator { thicken, ..none }],
            Self::Gain(gain) => vec![Generator { gain, ..none }],
            Self::Offset(offset) => vec![Generator { offset, ..none }],
            Self::Noise(noise) => vec![Generator { noise, ..none }],
            Self::Elastic(_) => Vec::new(),
            // Where no size has been found for the data, only the direction matters.
            Self::UsualShift(_) | Self::UsualNoise(_) | Self::UsualElastic(_) => {
                UsualSizes::DIGITS.size(self).generators(signal)
            }
        }
    }

    fn check(self, shape: Option<Shape>) -> Result<()> {
        let (name, size) = self.name_and_size();
        let largest = match self {
            Self::Rotate(_) => 180.0,
            Self::Scale(_) | Self::Stretch(_) | Self::Shear(_) => 2.0,
            _ => 1e6,
        };
        ensure!(
            size > 0.0 && size <= largest,
            Setting(None),
            "the size of `{name}` must be above 0 and at most {largest}"
        );
        ensure!(
            shape.is_some() || !self.is_spatial(),
            Setting("shape"),
            "`{name}` needs to know how the inputs lie in space; give their shape, such as 28x28, or 150 for a signal"
        );
        ensure!(
            !(shape.is_some_and(Shape::is_signal)
                && matches!(self, Self::Rotate(_) | Self::Stretch(_) | Self::Shear(_))),
            Setting("shape"),
            "`{name}` needs images, but the examples are signals; use `signal`, or give an image's shape, such as 28x28"
        );
        Ok(())
    }
}

/// Refuses `signal` for images, which are then most likely signals whose channels were taken for a side.
fn check_signal_group(transforms: &[Transform], shape: Option<Shape>) -> Result<()> {
    let is_group = |some: &[Transform]| some.iter().map(|one| one.name()).eq(Transform::SIGNAL.map(Transform::name));
    let Some(image) = shape.filter(|shape| !shape.is_signal()) else { return Ok(()) };
    ensure!(
        !transforms.windows(Transform::SIGNAL.len()).any(is_group),
        Setting("shape"),
        "`signal` needs signals, but the examples are images of {image}; if they are signals, {}; for images, use \
         `image` or name `gain,offset,shift,scale` in that order",
        match image.channels {
            1 => image.as_signal_advice(),
            _ => "give their shape as 1xSAMPLESxCHANNELS".into(),
        }
    );
    Ok(())
}

/// The inputs that transformations act on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InputSpace {
    pub shape: Option<Shape>,
    pub inputs: usize,
    /// The tensor that holds the user's own zero, normalised.
    pub zero: TensorId,
    /// Where normalised inputs must stay.
    pub range: [f32; 2],
}

impl InputSpace {
    /// Describes examples of `inputs` numbers that have been preprocessed so, and adds the user's zero to the tensors.
    pub fn new(preprocessing: &Preprocessing, inputs: usize, tensors: &mut Vec<Tensor>) -> Self {
        let zero =
            |((offset, scale), is_idle): ((f64, f64), bool)| if is_idle { 0.0 } else { (-offset / scale) as f32 };
        let zero = preprocessing.inputs.columns().zip(preprocessing.idle_inputs(inputs)).map(zero).collect();
        let zero = Tensor::vector(zero, Learning::Frozen).add_to(tensors);
        Self { shape: preprocessing.shape, inputs, zero, range: preprocessing.bounds() }
    }

    /// The generators of these transformations' tangents, in order.
    pub fn tangents(self, transforms: &[Transform]) -> Result<Generators> {
        if transforms.iter().any(|transform| matches!(transform, Transform::Elastic(_) | Transform::UsualElastic(_))) {
            return Err(Error::setting(None, "`elastic` has no tangent; use it for augmentation"));
        }
        self.generators(transforms)
    }

    fn generators(self, transforms: &[Transform]) -> Result<Generators> {
        transforms.iter().try_for_each(|transform| transform.check(self.shape))?;
        check_signal_group(transforms, self.shape)?;
        let shape = self.shape.unwrap_or(Shape::signal(self.inputs, 1));
        let list = transforms.iter().flat_map(|transform| transform.generators(shape.is_signal())).collect();
        Ok(Generators { list, shape, zero: self.zero })
    }
}
