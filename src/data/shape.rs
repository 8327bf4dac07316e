//! The geometry of an image or a signal.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The spatial layout of an example's inputs. They are stored row by row, with each pixel's channels adjacent. A signal
/// is an image with one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of rows; 1 for a signal.
    pub height: usize,
    /// The number of columns, or of a signal's samples.
    pub width: usize,
    /// The number of values per pixel or sample.
    pub channels: usize,
}

impl Shape {
    /// An image.
    pub const fn image(height: usize, width: usize, channels: usize) -> Self {
        Self { height, width, channels }
    }

    /// A signal.
    pub const fn signal(samples: usize, channels: usize) -> Self {
        Self::image(1, samples, channels)
    }

    /// Infers the shape from one example's array axes, if they suggest an image or a signal.
    pub(crate) fn from_axes(axes: &[usize]) -> Option<Self> {
        match *axes {
            [samples, channels @ ..=4] => Some(Self::signal(samples, channels)),
            [height, width] | [1, height, width @ (5..)] => Some(Self::image(height, width, 1)),
            // This is PyTorch's channels-first layout, which a `Shape` cannot describe.
            [..=4, _, (5..)] => None,
            [height, width, channels] => Some(Self::image(height, width, channels)),
            _ => None,
        }
    }

    pub(crate) fn inputs(self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }

    pub(crate) fn is_signal(self) -> bool {
        self.height == 1
    }
}

impl FromStr for Shape {
    type Err = Error;

    /// Reads `28x28`, `32x32x3`, or for signals `150` and `1x150x6`.
    fn from_str(text: &str) -> Result<Self> {
        let sizes: Option<Vec<usize>> =
            text.split(['x', 'X', '×']).map(|size| size.trim().parse().ok().filter(|&size| size > 0)).collect();
        match sizes.as_deref() {
            Some(&[samples]) => Ok(Self::signal(samples, 1)),
            Some(&[height, width]) => Ok(Self::image(height, width, 1)),
            Some(&[height, width, channels]) => Ok(Self::image(height, width, channels)),
            _ => Err(Error::setting(None, format!("`{text}` is not a shape such as 28x28, 32x32x3, 150 or 1x150x6"))),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.height, self.width)?;
        if self.channels > 1 { write!(f, "x{}", self.channels) } else { Ok(()) }
    }
}
