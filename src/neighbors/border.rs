//! Pads images with a border of their background colour before they are smoothed.
//!
//! Smoothing and tangents extend an image by repeating its edge pixels, which suits a photograph. In a tightly cropped
//! glyph, it extends every stroke that touches the edge indefinitely, so no tangent can move the end of that stroke.

use crate::data::{Matrix, spread};
use crate::memory::allocate;
use crate::{Dataset, Result, Shape};

/// The number of images that are sampled to find the background colour.
const SAMPLE_ROWS: usize = 256;

/// A border that is one pixel wide on each side.
pub(super) struct Border {
    inner: Shape,
    /// The background value of each channel, in the user's units.
    background: Vec<f64>,
}

impl Border {
    /// Finds the colour of more than half the edge pixels. Returns `None` if there is none, or the data are not images.
    pub fn find(data: &Dataset) -> Option<Self> {
        let inner @ Shape { height, width, channels } = data.shape.filter(|shape| !shape.is_signal())?;
        let is_edge = |at: usize| [0, height - 1].contains(&(at / width)) || [0, width - 1].contains(&(at % width));
        let mut edges = Vec::new();
        for row in spread(SAMPLE_ROWS, data.len()) {
            edges.extend(data.inputs.row(row).enumerate().filter(|(at, _)| is_edge(at / channels)).map(|(_, one)| one));
        }
        // If one colour has a majority, it must be the median.
        let mut pixels: Vec<&[f64]> = edges.chunks_exact(channels).collect();
        let half = pixels.len() / 2;
        let median = *pixels.select_nth_unstable_by(half, |a, b| a.partial_cmp(b).expect("inputs are finite")).1;
        let is_common = pixels.iter().filter(|&&pixel| pixel == median).count() > half;
        is_common.then(|| Self { inner, background: median.to_vec() })
    }

    /// Adds the border to the images, and a border of zeros to their tangents.
    pub fn surround(&self, mut data: Dataset) -> Result<Dataset> {
        let Shape { height, width, channels } = self.inner;
        let zero = vec![0.0; channels];
        // Values are relative to their column's origin, so the border stores zeros with the background as origin.
        let origin = self.enlarge(&data.inputs.origin, &self.background)?;
        data.inputs = Matrix { values: self.enlarge(&data.inputs.values, &zero)?, origin };
        if let Some(tangents) = &mut data.tangents {
            tangents.values = self.enlarge(&tangents.values, &zero)?;
        }
        Ok(Dataset { shape: Some(Shape::image(height + 2, width + 2, channels)), ..data })
    }

    fn enlarge<T: Copy>(&self, images: &[T], pixel: &[T]) -> Result<Vec<T>> {
        let Shape { height, width, channels } = self.inner;
        let blank_row = pixel.repeat(width + 2);
        let mut larger = allocate(images.len() / self.inner.inputs() * (height + 2) * blank_row.len())?;
        for image in images.chunks_exact(self.inner.inputs()) {
            larger.extend_from_slice(&blank_row);
            for part in image.chunks_exact(width * channels).flat_map(|row| [pixel, row, pixel]) {
                larger.extend_from_slice(part);
            }
            larger.extend_from_slice(&blank_row);
        }
        Ok(larger)
    }
}
