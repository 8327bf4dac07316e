//! The leading principal components of the examples. The search is exact with any orthonormal axes, but these let it
//! prune the most pairs.

use super::plane_set::{Orthonormalizer, PlaneSet};
use crate::Result;
use crate::data::spread;
use crate::math::Aligned;
use crate::math::product::{Left, Product, Steps, panel_width};
use crate::math::real::{add_scaled, dot};
use crate::op::random::Key;

/// The sample holds about this many values, with its number of rows clamped to the range `SAMPLE_ROWS`.
const SAMPLE_LEN: usize = 4 << 20;
const SAMPLE_ROWS: [usize; 2] = [256, 4096];
const ROUNDS: usize = 5;
/// This fraction of the total variance is added to the covariance's diagonal, so that axes beyond the rank of the
/// sample do not collapse to zero.
const SHIFT: f32 = 3e-5;

fn sample(set: &PlaneSet) -> impl ExactSizeIterator<Item = &[f32]> {
    let count = (SAMPLE_LEN / set.width()).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]);
    spread(count, set.len()).map(|row| set.point(row as u32))
}

/// The mean of a sample of the points.
pub(super) fn centre(set: &PlaneSet) -> Vec<f32> {
    let (mut sum, share) = (vec![0.0; set.width()], 1.0 / sample(set).len() as f32);
    sample(set).for_each(|point| add_scaled(&mut sum, share, point));
    sum
}

/// Orthonormal axes, in order of decreasing variance.
pub(super) struct Axes {
    pub count: usize,
    width: usize,
    /// A matrix whose columns are the axes, packed in panels for [`Product`].
    panels: Aligned<f32>,
}

impl Axes {
    /// Finds the `count` leading principal axes, by subspace iteration on a sample.
    pub fn principal(set: &PlaneSet, centre: &[f32], count: usize) -> Result<Self> {
        let (width, rows) = (set.width(), sample(set).len());
        let stride = width.next_multiple_of(panel_width::<f32>());
        let mut centred = Aligned::<f32>::zeroed(rows * stride)?;
        for (row, point) in centred.chunks_exact_mut(stride).zip(sample(set)) {
            row[..width].copy_from_slice(point);
            add_scaled(row, -1.0, centre);
        }
        // Scale the sample to a total variance of 1, so that nothing below overflows.
        let total: f64 = centred.chunks_exact(stride).map(|row| f64::from(dot(row, row))).sum();
        let scale = if total > 0.0 { total.sqrt().recip() as f32 } else { 0.0 };
        centred.iter_mut().for_each(|value| *value *= scale);

        let mut axes =
            Self { count, width, panels: Aligned::zeroed(count.next_multiple_of(panel_width::<f32>()) * width)? };
        let mut orthonormalizer = Orthonormalizer::new(1 + count, width)?;
        let mut scores = vec![0.0; rows * axes.stride()];
        let mut next: Vec<f32> = (0..count * stride).map(|at| Key(0).uniform(at)).collect();
        for round in 0..=ROUNDS {
            let jet = orthonormalizer.run(std::iter::once(centre).chain(next.chunks_exact(stride)));
            for (at, (axis, next)) in jet[width..].chunks_exact(width).zip(next.chunks_exact_mut(stride)).enumerate() {
                axes.set(at, axis);
                next.iter_mut().zip(axis).for_each(|(next, value)| *next = SHIFT * value);
            }
            if round < ROUNDS {
                axes.project(&centred, stride, &mut scores);
                Product {
                    rows: count,
                    depth: rows,
                    columns: width,
                    left: Left { values: &scores, row_step: 1, depth_step: axes.stride() },
                    right: (&centred, Steps::rows::<f32>(stride)),
                    result: (&mut next, Steps::rows::<f32>(stride)),
                    add: true,
                }
                .run();
            }
        }
        Ok(axes)
    }

    fn set(&mut self, at: usize, axis: &[f32]) {
        let panel = panel_width::<f32>();
        let column = self.panels[at / panel * panel * self.width + at % panel..].iter_mut().step_by(panel);
        column.zip(axis).for_each(|(into, &value)| *into = value);
    }

    /// The row stride of the output of [`Axes::project`].
    pub fn stride(&self) -> usize {
        self.count.next_multiple_of(panel_width::<f32>())
    }

    /// Projects `rows`, which start `stride` apart, onto the axes, and writes their coordinates to `into`.
    pub fn project(&self, rows: &[f32], stride: usize, into: &mut [f32]) {
        Product {
            rows: rows.len() / stride,
            depth: self.width,
            columns: self.count,
            left: Left { values: rows, row_step: stride, depth_step: 1 },
            right: (&self.panels, Steps::panels::<f32>(self.width)),
            result: (into, Steps::rows::<f32>(self.stride())),
            add: false,
        }
        .run();
    }
}
