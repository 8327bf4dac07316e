//! Transformations as people type them.

use super::{Transform, UsualSizes};
use crate::{Error, Result};
use std::fmt;

type WithSize = fn(f32) -> Transform;

/// Every transformation at its usual size.
fn usual() -> impl Iterator<Item = Transform> {
    let others = [Transform::SIGNAL[2], Transform::SIGNAL[3], Transform::NOISE, Transform::ELASTIC];
    Transform::IMAGE.into_iter().chain(others)
}

impl Transform {
    fn parts(self) -> (&'static str, f32, WithSize) {
        match self {
            Self::Shift(size) => ("shift", size, Self::Shift),
            Self::Rotate(size) => ("rotate", size, Self::Rotate),
            Self::Scale(size) => ("scale", size, Self::Scale),
            Self::Stretch(size) => ("stretch", size, Self::Stretch),
            Self::Shear(size) => ("shear", size, Self::Shear),
            Self::Thicken(size) => ("thicken", size, Self::Thicken),
            Self::Gain(size) => ("gain", size, Self::Gain),
            Self::Offset(size) => ("offset", size, Self::Offset),
            Self::Noise(size) => ("noise", size, Self::Noise),
            Self::Elastic(size) => ("elastic", size, Self::Elastic),
            Self::UsualShift(multiple) => ("shift", multiple, Self::UsualShift),
            Self::UsualNoise(multiple) => ("noise", multiple, Self::UsualNoise),
            Self::UsualElastic(multiple) => ("elastic", multiple, Self::UsualElastic),
        }
    }

    pub(super) fn name_and_size(self) -> (&'static str, f32) {
        (self.parts().0, self.parts().1)
    }

    /// Its name, such as `rotate`.
    pub fn name(self) -> &'static str {
        self.parts().0
    }

    /// The same transformation at a multiple of its size.
    pub fn times(self, factor: f32) -> Self {
        let (_, size, with_size) = self.parts();
        with_size(factor * size)
    }

    /// Reads a list such as `shift=2,rotate` or `image,noise`.
    ///
    /// A number after `image` or `signal` multiplies the usual sizes, and so does one that ends in `x`, as in
    /// `shift=2x`.
    /// Naming a transformation again changes its size.
    ///
    /// ```
    /// use tangentprop::Transform;
    ///
    /// assert_eq!(Transform::parse_list("shift=2, rotate")?, [Transform::Shift(2.0), Transform::Rotate(10.0)]);
    /// assert_eq!(Transform::parse_list("image,shift=3")?[..2], [Transform::Shift(3.0), Transform::Rotate(10.0)]);
    /// # Ok::<(), tangentprop::Error>(())
    /// ```
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut list: Vec<Self> = Vec::new();
        for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            for transform in parse_entry(entry)? {
                match list.iter_mut().find(|earlier| earlier.name() == transform.name()) {
                    Some(earlier) => *earlier = transform,
                    None => list.push(transform),
                }
            }
        }
        Ok(list)
    }
}

fn parse_entry(entry: &str) -> Result<Vec<Transform>> {
    let (name, size) = entry.split_once('=').map_or((entry, None), |(name, size)| (name.trim(), Some(size.trim())));
    let not_a_size = |_| Error::setting(None, format!("`{entry}` needs a number after the `=`, as in shift=1.5"));
    let is_multiple = size.is_some_and(|size| size.ends_with('x'));
    let size: Option<f32> =
        size.map(|size| size.strip_suffix('x').unwrap_or(size).parse()).transpose().map_err(not_a_size)?;
    let group = |members: &[Transform]| members.iter().map(|member| member.times(size.unwrap_or(1.0))).collect();
    match name.to_lowercase().as_str() {
        "image" => Ok(group(&Transform::IMAGE)),
        "signal" => Ok(group(&Transform::SIGNAL)),
        name => match usual().find(|transform| transform.name() == name) {
            Some(transform) if is_multiple => Ok(group(&[transform])),
            Some(transform) => Ok(vec![size.map_or(transform, UsualSizes::DIGITS.size(transform).parts().2)]),
            None => {
                let names = usual().map(Transform::name).collect::<Vec<_>>().join(", ");
                Err(Error::setting(None, format!("`{name}` is not a transformation; use image, signal, {names}")))
            }
        },
    }
}

impl fmt::Display for Transform {
    /// As [`Transform::parse_list`] reads it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, size) = self.name_and_size();
        f.pad(&match self {
            Self::UsualShift(_) | Self::UsualNoise(_) | Self::UsualElastic(_) if size == 1.0 => name.into(),
            Self::UsualShift(_) | Self::UsualNoise(_) | Self::UsualElastic(_) => format!("{name}={size}x"),
            _ => format!("{name}={size}"),
        })
    }
}
