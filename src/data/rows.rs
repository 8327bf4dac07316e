//! Inputs that are read a few rows at a time, by any thread, so that prediction needs no copy of them all.

use super::matrix::{rows_and_width, unusable};
use super::{Dataset, Matrix, Schema, Shape};
use crate::Result;
use crate::math::real::vectorized;
use crate::memory::{copied, zeroed};
use std::ops::Range;

/// The inputs of a dataset or an array, which have been checked against a schema.
pub struct InputRows<'a> {
    pub(crate) count: usize,
    /// As in a [`Matrix`].
    pub(crate) origin: &'a [f64],
    /// Gives the stored values of a range of rows.
    pub(crate) read: &'a (dyn Fn(Range<usize>) -> Result<Vec<f32>> + Sync),
}

impl std::fmt::Debug for InputRows<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InputRows").field("count", &self.count).finish_non_exhaustive()
    }
}

impl InputRows<'_> {
    pub(super) fn of_dataset<R>(
        data: &Dataset,
        schema: &Schema,
        work: impl FnOnce(InputRows) -> Result<R>,
    ) -> Result<R> {
        schema.check_inputs(data, "the data")?;
        let Matrix { values, origin } = &data.inputs;
        work(InputRows {
            count: data.len(),
            origin,
            read: &|rows| copied(&values[rows.start * origin.len()..rows.end * origin.len()]),
        })
    }

    /// `values` are those of an array with these axes, row by row.
    pub(super) fn of_array<T: Copy + Into<f64> + Sync, R>(
        values: &[T],
        axes: &[usize],
        schema: &Schema,
        work: impl FnOnce(InputRows) -> Result<R>,
    ) -> Result<R> {
        let (count, width) = rows_and_width(axes, "x")?;
        schema.check_columns(width, Shape::from_axes(&axes[1..]), &[], "the data")?;
        let origin: Vec<f64> = schema.scale.origins().unwrap_or(vec![0.0]);
        let origin = origin.repeat(width / origin.len());
        let read = |rows: Range<usize>| convert(&values[rows.start * width..rows.end * width], &origin, rows.start);
        schema
            .scale
            .check([count, width], &[], "the data", |row, into| {
                into.iter_mut().zip(&values[row * width..]).for_each(|(into, &value)| *into = value.into());
            })
            .or_else(|refusal| read(0..count).and(Err(refusal)))?;
        work(InputRows { count, origin: &origin, read: &read })
    }
}

/// Stores rows from these origins. `first` is the number of the first row, for messages.
fn convert<T: Copy + Into<f64>>(given: &[T], origin: &[f64], first: usize) -> Result<Vec<f32>> {
    let mut values: Vec<f32> = zeroed(given.len())?;
    let is_finite = vectorized(
        #[inline(always)]
        || {
            if origin.iter().fold(true, |all_zero, &origin| all_zero & (origin == 0.0)) {
                values.iter_mut().zip(given).for_each(|(into, &value)| *into = value.into() as f32);
            } else {
                for (into, row) in values.chunks_exact_mut(origin.len()).zip(given.chunks_exact(origin.len())) {
                    into.iter_mut()
                        .zip(row)
                        .zip(origin)
                        .for_each(|((into, &value), origin)| *into = (value.into() - origin) as f32);
                }
            }
            // A fold has no early exit, so it vectorises.
            values.iter().fold(true, |finite, value| finite & value.is_finite())
        },
    );
    if is_finite {
        return Ok(values);
    }
    let at = values.iter().position(|value| !value.is_finite()).expect("one is not finite");
    Err(unusable("x", first + at / origin.len(), at % origin.len(), given[at].into()))
}
