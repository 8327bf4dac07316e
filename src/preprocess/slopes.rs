//! Weights the target derivatives by direction, so that a steep direction does not dominate the loss.

use super::Preprocessing;
use crate::Dataset;
use crate::op::{Examples, Field, Table, UNKNOWN};

/// A direction's size is at least this fraction of the typical size for tangents of the same length. The typical slope
/// along a tangent with unit entries is taken to be at least 1, as it usually is for a normalised function.
const FLOOR: f64 = 0.1;
/// Slopes smaller than this, along a tangent with unit entries, are treated as zero plus measurement error.
const FLAT: f64 = 1e-3;

/// The size of each direction: the root mean square of its normalised target derivatives, or 1 if it is not listed.
/// Residuals are divided by this size. That is done once, up front, by dividing both the direction and its slopes by
/// it.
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

    /// The length of each input axis's unit vector after it is divided by its size.
    pub fn axis_lengths(&self, inputs: usize) -> Vec<f32> {
        (0..inputs).map(|axis| self.axis(axis).recip() as f32).collect()
    }

    /// Normalises and weights `examples` in place. Its slopes must be in the user's units, and its tangents must
    /// already be normalised.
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

/// Multiplies each column by `factor / size`, and replaces NaN by the `UNKNOWN` marker.
fn weigh(table: &mut Table, mut factors: Vec<f64>, size: impl Fn(usize) -> f64) {
    factors.iter_mut().enumerate().for_each(|(at, factor)| *factor /= size(at));
    for row in table.values.chunks_exact_mut(table.width) {
        for (value, factor) in row.iter_mut().zip(&factors) {
            *value = if value.is_nan() { UNKNOWN } else { (f64::from(*value) * factor) as f32 };
        }
    }
}

/// The factor that normalises each entry of an L×K row of slopes.
fn slope_factors(preprocessing: &Preprocessing, tangents: usize, outputs: usize) -> Vec<f64> {
    preprocessing.targets.scales().take(tangents * outputs).map(f64::recip).collect()
}

/// The factor that normalises each entry of a K×D row of derivatives.
fn dydx_factors(preprocessing: &Preprocessing, outputs: usize, inputs: usize) -> Vec<f64> {
    preprocessing.jacobian_factors(outputs, inputs).into_iter().map(f64::recip).collect()
}

/// The root mean square of each direction's non-NaN entries, after each row is multiplied by `factors`. `direction`
/// maps a column to its direction.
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

/// Turns each direction's RMS slope into its size, applying `FLOOR` and `FLAT`. `lengths` holds the RMS of each
/// direction's own entries.
fn floored(steepness: Vec<f64>, lengths: &[f64]) -> Vec<f64> {
    let per_length =
        steepness.iter().zip(lengths).filter(|&(_, &length)| length > 0.0).map(|(steep, length)| steep / length);
    let typical = (per_length.map(|ratio| ratio * ratio).sum::<f64>() / steepness.len() as f64).sqrt().max(1.0);
    let size =
        |(&steep, length): (&f64, &f64)| if steep > FLAT * length { steep.max(FLOOR * typical * length) } else { 1.0 };
    steepness.iter().zip(lengths).map(size).collect()
}
