//! Chooses the offset and scale that normalise each column.

use crate::Shape;
use crate::data::Matrix;
use crate::math::real::vectorized;
use serde::{Deserialize, Serialize};

/// An affine normalisation: normalised = (value − offset) / scale. The lists repeat cyclically along a row, so a single
/// entry can cover a whole image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    pub offset: Vec<f64>,
    pub scale: Vec<f64>,
}

/// The fraction of a range, or of the rows, that counts as negligible when detecting pixel columns.
const NEAR: f64 = 0.02;

/// The minimum and maximum of each column.
pub(crate) struct Extremes(Vec<[f64; 2]>);

impl Extremes {
    pub fn of(matrix: &Matrix) -> Self {
        Self::of_rows(&matrix.values, &matrix.origin)
    }

    /// Finds the extremes of rows that are stored relative to `origin`. NaN is ignored.
    pub fn of_rows(values: &[f32], origin: &[f64]) -> Self {
        let first = &values[..origin.len()];
        let (mut lows, mut highs) = (first.to_vec(), first.to_vec());
        vectorized(
            #[inline(always)]
            || {
                for row in values.chunks_exact(origin.len()) {
                    for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(row) {
                        (*low, *high) = (low.min(value), high.max(value));
                    }
                }
            },
        );
        let columns = lows.into_iter().zip(highs).zip(origin);
        Self(columns.map(|((low, high), origin)| [origin + f64::from(low), origin + f64::from(high)]).collect())
    }

    /// The combined range of every `step`-th column, starting at `first`.
    pub fn across(&self, first: usize, step: usize) -> [f64; 2] {
        self.over((first..self.0.len()).step_by(step))
    }

    pub fn over(&self, columns: impl Iterator<Item = usize>) -> [f64; 2] {
        enclosing(columns.map(|column| self.0[column]))
    }

    pub fn overall(&self) -> [f64; 2] {
        self.across(0, 1)
    }

    /// The columns that vary over only a tiny part of the overall range, such as nearly blank pixels or a small-valued
    /// column among large ones.
    fn slivers(&self) -> impl Iterator<Item = usize> {
        let [low, high] = self.overall();
        let is_sliver = move |[from, to]: [f64; 2]| from < to && to - from < NEAR * (high - low);
        (0..self.0.len()).filter(move |&column| is_sliver(self.0[column]))
    }

    /// Whether many columns share the same minimum and maximum, as in a table of pixels.
    pub fn look_like_pixels(&self) -> bool {
        const LEAST_COLUMNS: usize = 32;
        let [low, high] = self.overall();
        let reaching = |end: usize, value: f64| {
            self.0.iter().filter(|column| (column[end] - value).abs() <= NEAR * (high - low)).count()
        };
        let slivers = self.slivers().count();
        let columns = self.0.len();
        columns >= LEAST_COLUMNS
            && 2 * reaching(0, low) >= columns
            && 8 * reaching(1, high) >= columns
            && 10 * slivers <= columns
    }
}

/// The smallest range that contains all of these.
pub(super) fn enclosing(ranges: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
    ranges.fold([f64::MAX, f64::MIN], |[low, high], [from, to]| [low.min(from), high.max(to)])
}

/// The scale for a column that always holds `value`. It is proportional to the value, so it changes with the units. The
/// factor π is a marker that no varying column will match, so a saved scaling still shows which columns were constant.
fn scale_of_constant(value: f64) -> f64 {
    if value == 0.0 { 1.0 } else { std::f64::consts::PI * value.abs() }
}

impl Scaling {
    pub fn none() -> Self {
        Self { offset: vec![0.0], scale: vec![1.0] }
    }

    /// Scales to [0, 1], using one range for a whole image and one range per channel for a signal.
    pub(super) fn to_unit_range(extremes: &Extremes, shape: Option<Shape>) -> Self {
        let groups = shape.filter(|shape| shape.is_signal()).map_or(1, |shape| shape.channels);
        let ranges = (0..groups).map(|group| extremes.across(group, groups));
        let (offset, scale) =
            ranges.map(|[low, high]| (low, if high > low { high - low } else { scale_of_constant(low) })).unzip();
        Self { offset, scale }
    }

    /// Scales a table of pixels to [0, 1] with one shared range. A column with a tiny range that is often above the
    /// overall minimum is not a pixel, and gets its own range.
    pub(super) fn for_pixel_table(matrix: &Matrix, extremes: &Extremes) -> Self {
        let (mut scaling, width) = (Self::to_unit_range(extremes, None), matrix.width());
        let floor = extremes.overall()[0];
        for column in extremes.slivers() {
            let values = matrix.values[column..].iter().step_by(width);
            let raised = values.filter(|&&value| f64::from(value) + matrix.origin[column] > floor).count();
            if raised as f64 > 2.0 + NEAR * matrix.rows() as f64 {
                let ([from, to], Self { offset, scale }) = (extremes.0[column], &mut scaling);
                offset.resize(width, offset[0]);
                scale.resize(width, scale[0]);
                (offset[column], scale[column]) = (from, to - from);
            }
        }
        scaling
    }

    /// Standardises each column to mean 0 and variance 1. A constant column becomes 0. NaN is ignored.
    pub fn to_standard(matrix: &Matrix) -> Self {
        let width = matrix.width();
        let first_known = |at: usize| matrix.values[at..].iter().step_by(width).copied().find(|value| !value.is_nan());
        let first: Vec<f32> = (0..width).map(|at| first_known(at).unwrap_or(0.0)).collect();
        // Sum the differences from the first value, to avoid catastrophic cancellation in the variance.
        let [mut sums, mut squares, mut counts] = [(); 3].map(|()| vec![0.0; width]);
        for row in matrix.values.chunks_exact(width) {
            let totals = sums.iter_mut().zip(&mut squares).zip(&mut counts);
            for (((sum, square), count), (&value, &first)) in totals.zip(row.iter().zip(&first)) {
                let apart = if value.is_nan() { 0.0 } else { f64::from(value) - f64::from(first) };
                *sum += apart;
                *square += apart * apart;
                *count += f64::from(!value.is_nan());
            }
        }
        let column = |at: usize| {
            let count = counts[at].max(1.0);
            let variance = squares[at] / count - (sums[at] / count).powi(2);
            let mean = matrix.origin[at] + f64::from(first[at]) + sums[at] / count;
            let rounding = 4.0 * f64::EPSILON * mean;
            (mean, if variance > rounding * rounding { variance.sqrt() } else { scale_of_constant(mean) })
        };
        let (offset, scale) = (0..width).map(column).unzip();
        Self { offset, scale }
    }

    /// The offset and scale of each column, as an endless iterator.
    pub fn columns(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.offset.iter().copied().zip(self.scale.iter().copied()).cycle()
    }

    /// Whether each column was constant, as an endless iterator. The identity scaling also counts as constant.
    pub(super) fn constant(&self) -> impl Iterator<Item = bool> {
        self.columns().map(|(offset, scale)| (scale / scale_of_constant(offset) - 1.0).abs() < 1e-12)
    }

    /// For each column that is stored relative to `origins`, the shift to add and then the scale to divide by.
    pub(super) fn shifts(&self, origins: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        self.columns().zip(origins).map(|((offset, scale), origin)| (origin - offset, scale))
    }

    pub fn scales(&self) -> impl Iterator<Item = f64> + Clone {
        self.scale.iter().copied().cycle()
    }

    /// Whether a scaling loaded from a file is valid for rows of this width.
    pub fn suits(&self, width: usize) -> bool {
        self.offset.len() == self.scale.len()
            && !self.scale.is_empty()
            && width.is_multiple_of(self.scale.len())
            && self.scale.iter().all(|&scale| scale > 0.0)
    }
}
