//! Weighting wanted slopes, so that a steep direction does not drown the others.

use super::Preprocessing;
use crate::Dataset;
use crate::op::{Examples, Field, Table, UNKNOWN};

/// No direction's size is taken as less than this share of the typical one, for tangents of the same length.
/// A normalised function typically has a slope of about 1 along a tangent of unit entries, if not more.
const FLOOR: f64 = 0.1;
/// Slopes below this, along a tangent of unit entries, are taken for zeros that were measured with some error.
const FLAT: f64 = 1e-3;

/// The root mean square of each direction's normalised wanted slopes. Residuals are divided by it, which is done once,
/// by dividing the direction and its slopes alike. A direction with no entry has the size 1.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlopeSizes {
    pub tangents: Vec<f64>,
    pub axes: Vec<f64>,
}

impl SlopeSizes {
    pub fn of(data: &Dataset, preprocessing: &Preprocessing) -> Self {
        let mut sizes = Self::default();
        if !preprocessing.normalized {
            return sizes;
        }
        let (inputs, outputs) = (data.input_count(), data.output_count());
        if let (Some(slopes), Some(tangents)) = (&data.slopes, &data.tangents) {
            let slope_factors = slope_factors(preprocessing, tangents.count, outputs);
            let steepness = root_mean_squares(slopes, &slope_factors, tangents.count, |at| at / outputs);
            let factors: Vec<f64> =
                preprocessing.inputs.scales().take(tangents.count * inputs).map(f64::recip).collect();
            let lengths = root_mean_squares(&tangents.values, &factors, tangents.count, |at| at / inputs);
            sizes.tangents = floored(steepness, &lengths);
        }
        if let Some(dydx) = &data.dydx {
            let factors = dydx_factors(preprocessing, outputs, inputs);
            sizes.axes = floored(
                root_mean_squares(dydx, &factors, inputs, |at| at % inputs),
                &vec![(inputs as f64).sqrt().recip(); inputs],
            );
        }
        sizes
    }

    pub fn tangent(&self, index: usize) -> f64 {
        self.tangents.get(index).copied().unwrap_or(1.0)
    }

    pub fn axis(&self, index: usize) -> f64 {
        self.axes.get(index).copied().unwrap_or(1.0)
    }

    /// The length of each input axis, once it is divided by its size.
    pub fn axis_lengths(&self, inputs: usize) -> Vec<f32> {
        (0..inputs).map(|axis| self.axis(axis).recip() as f32).collect()
    }

    /// Takes slopes in the user's units, along tangents that are already normalised.
    pub(super) fn apply(&self, preprocessing: &Preprocessing, examples: &mut Examples) {
        let (inputs, outputs, count) =
            (examples[Field::Inputs].width, examples[Field::Targets].width, examples.tangents());
        if !self.tangents.is_empty() {
            weigh(&mut examples[Field::Tangents], vec![1.0; count * inputs], |at| self.tangent(at / inputs));
        }
        if examples[Field::Slopes].width > 0 {
            let factors = slope_factors(preprocessing, count, outputs);
            weigh(&mut examples[Field::Slopes], factors, |at| self.tangent(at / outputs));
        }
        if examples[Field::Dydx].width > 0 {
            weigh(&mut examples[Field::Dydx], dydx_factors(preprocessing, outputs, inputs), |at| {
                self.axis(at % inputs)
            });
        }
    }
}

/// Multiplies each column by its factor over its size, and marks what is unknown.
fn weigh(table: &mut Table, mut factors: Vec<f64>, size: impl Fn(usize) -> f64) {
    factors.iter_mut().enumerate().for_each(|(at, factor)| *factor /= size(at));
    for row in table.values.chunks_exact_mut(table.width) {
        for (value, factor) in row.iter_mut().zip(&factors) {
            *value = if value.is_nan() { UNKNOWN } else { (f64::from(*value) * factor) as f32 };
        }
    }
}

/// What normalises each entry of an L×K row of slopes.
fn slope_factors(preprocessing: &Preprocessing, tangents: usize, outputs: usize) -> Vec<f64> {
    preprocessing.targets.scales().take(tangents * outputs).map(f64::recip).collect()
}

/// What normalises each entry of a K×D row of derivatives.
fn dydx_factors(preprocessing: &Preprocessing, outputs: usize, inputs: usize) -> Vec<f64> {
    preprocessing.jacobian_factors(outputs, inputs).into_iter().map(f64::recip).collect()
}

/// For each direction, over the known entries of rows that are first multiplied by `factors`.
pub(super) fn root_mean_squares(
    values: &[f32],
    factors: &[f64],
    directions: usize,
    direction: impl Fn(usize) -> usize,
) -> Vec<f64> {
    let mut columns = vec![[0.0; 2]; factors.len()];
    for row in values.chunks_exact(factors.len()) {
        for ([squares, count], &value) in columns.iter_mut().zip(row).filter(|(_, value)| !value.is_nan()) {
            *squares += f64::from(value).powi(2);
            *count += 1.0;
        }
    }
    let mut sums = vec![[0.0; 2]; directions];
    for (at, ([squares, count], factor)) in columns.into_iter().zip(factors).enumerate() {
        sums[direction(at)][0] += squares * factor * factor;
        sums[direction(at)][1] += count;
    }
    sums.into_iter().map(|[squares, count]| (squares / f64::max(count, 1.0)).sqrt()).collect()
}

/// `lengths` are the root mean squares of the directions' own entries.
fn floored(steepness: Vec<f64>, lengths: &[f64]) -> Vec<f64> {
    let per_length =
        steepness.iter().zip(lengths).filter(|&(_, &length)| length > 0.0).map(|(steep, length)| steep / length);
    let typical = (per_length.map(|ratio| ratio * ratio).sum::<f64>() / steepness.len() as f64).sqrt().max(1.0);
    let size =
        |(&steep, length): (&f64, &f64)| if steep > FLAT * length { steep.max(FLOOR * typical * length) } else { 1.0 };
    steepness.iter().zip(lengths).map(size).collect()
}
