//! Applying a normalisation and a blur to rows of numbers.

use super::Blur;
use crate::math::Team;
use crate::math::real::vectorized;
use crate::op::Table;

/// Threads take rows in runs of about this many numbers.
const RUN: usize = 1 << 17;

/// Turns each value into (value + shift) / scale, in f64, and then blurs the rows.
pub(crate) struct Rescaler {
    shifts: Vec<f64>,
    factors: Vec<f64>,
    blur: Option<Blur>,
}

impl Rescaler {
    /// `columns` has each column's shift and scale.
    pub(super) fn new(columns: impl Iterator<Item = (f64, f64)>, blur: Option<Blur>) -> Self {
        let (shifts, factors) = columns.map(|(shift, scale)| (shift, scale.recip())).unzip();
        Self { shifts, factors, blur }
    }

    /// Works in place.
    pub fn apply(&self, mut values: Vec<f32>, threads: usize) -> Table {
        let width = self.shifts.len();
        Team::new(threads).for_each(values.chunks_mut(RUN.next_multiple_of(width)), |rows| {
            vectorized(
                #[inline(always)]
                || {
                    for row in rows.chunks_exact_mut(width) {
                        for ((value, shift), factor) in row.iter_mut().zip(&self.shifts).zip(&self.factors) {
                            *value = ((f64::from(*value) + shift) * factor) as f32;
                        }
                    }
                    if let Some(blur) = &self.blur {
                        blur.apply(rows);
                    }
                },
            );
        });
        Table::new(values, width)
    }
}
