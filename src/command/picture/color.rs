//! The pictures' colours.

/// Red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color(pub [u8; 3]);

impl Color {
    pub const BLACK: Self = Self([0, 0, 0]);
    pub const WHITE: Self = Self([255, 255, 255]);
    pub const INK: Self = Self([32, 36, 42]);
    pub const GREY: Self = Self([104, 110, 120]);
    pub const FAINT: Self = Self([226, 229, 233]);
    pub const BLUE: Self = Self([0, 114, 178]);
    pub const RED: Self = Self([213, 94, 0]);
    pub const GREEN: Self = Self([0, 158, 115]);

    /// An endless cycle of colours from Okabe and Ito's palette, which people with colour blindness can distinguish.
    pub fn cycle() -> impl Iterator<Item = Self> {
        let others = [[204, 121, 167], [230, 159, 0], [86, 180, 233]].map(Self);
        [Self::BLUE, Self::RED, Self::GREEN].into_iter().chain(others).chain([Self::INK]).cycle()
    }

    /// Blends linearly towards `other`, where `share` runs from 0 to 1.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let mix = |from: u8, to: u8| f64::from(from) + share.clamp(0.0, 1.0) * (f64::from(to) - f64::from(from));
        Self(std::array::from_fn(|at| mix(self.0[at], other.0[at]).round() as u8))
    }

    /// Blue at −1, white at 0 and red at 1.
    pub fn signed(value: f64) -> Self {
        Self::WHITE.towards(if value < 0.0 { Self::BLUE } else { Self::RED }, value.abs())
    }
}
