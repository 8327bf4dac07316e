//! Checks for arrays whose axes could describe either images or signals, such as N×100×6.

use super::{Dataset, Shape};
use crate::error::ensure;
use crate::preprocess::Extremes;
use crate::{Result, Transform};

/// If channels are normalised together, one whose range is this many times smaller than the overall range is squashed.
const FLATTENED: f64 = 8.0;

impl Shape {
    /// Whether an image is so long and narrow that its short side could be a signal's channels.
    pub(crate) fn could_be_signal(self) -> bool {
        let (short, long) = (self.height.min(self.width), self.height.max(self.width));
        self.channels == 1 && short > 1 && (short <= 16 && long > 2 * short || long >= 8 * short)
    }

    /// Tells the user how to have this image read as a signal, with its short side as the channels.
    pub(crate) fn as_signal_advice(self) -> String {
        let Self { height, width, .. } = self;
        match height >= width {
            true => format!("give --shape {}", Self::signal(height, width)),
            false => format!(
                "put the channel axis last with numpy.moveaxis(x, 1, -1) and give --shape {}",
                Self::signal(width, height)
            ),
        }
    }
}

impl Dataset {
    /// Fails if the examples could be images or signals, and the transformations, normalisation or smoothing would
    /// treat the two differently.
    pub(crate) fn check_axes<'a>(
        &self,
        transforms: impl IntoIterator<Item = &'a Transform>,
        normalized: bool,
        smoothing: f64,
    ) -> Result<()> {
        let Some(shape) = self.shape.filter(|shape| !self.shape_is_stated && shape.could_be_signal()) else {
            return Ok(());
        };
        let is_spatial = smoothing > 0.0 || transforms.into_iter().any(|transform| transform.is_spatial());
        ensure!(
            !(is_spatial || normalized && self.has_unlike_channels(shape)),
            Data,
            "examples of {}×{} could be images or signals of {} channels, which are {} differently; for signals {}, \
             and for images give --shape {shape}",
            shape.height,
            shape.width,
            shape.height.min(shape.width),
            if is_spatial { "transformed and smoothed" } else { "normalised" },
            shape.as_signal_advice()
        );
        Ok(())
    }

    /// Treats the short side as channels, and checks whether any channel spans only a small part of the overall range.
    fn has_unlike_channels(&self, Shape { height, width, .. }: Shape) -> bool {
        let extremes = Extremes::of(&self.inputs);
        let channel = |at: usize| match height >= width {
            true => extremes.across(at, width),
            false => extremes.over(at * width..(at + 1) * width),
        };
        let [low, high] = extremes.overall();
        (0..height.min(width)).map(channel).any(|[from, to]| from < to && FLATTENED * (to - from) < high - low)
    }

    /// Fails if `shape` is a signal's, but the array stores its channels before its samples.
    pub(crate) fn check_channels_last(&self, shape: Shape) -> Result<()> {
        let Shape { width, channels, .. } = shape;
        let is_turned = shape.is_signal() && channels > 1 && width != channels && !self.shape_is_stated;
        ensure!(
            !(is_turned && self.shape == Shape::from_axes(&[channels, width])),
            Data,
            "each example is {channels}×{width}, but the shape {shape} has its channels last; swap those two axes"
        );
        Ok(())
    }
}
