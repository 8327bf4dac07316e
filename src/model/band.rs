//! How wrong a surrogate is: its cross-validated error, and an error band for each prediction.

use super::{Model, ModelDefinition};
use crate::error::ensure;
use crate::memory::allocate;
use crate::preprocess::Extremes;
use crate::{Dataset, Error, IntoDataset, Result};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// N runs leave about 1/N of an input's range uncovered at each end. This many times that still counts as inside.
const MARGIN: f64 = 3.0;
const MOST_MARGIN: f64 = 0.15;

/// A committee's root mean square errors on runs that it was refitted without, in the user's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// How many folds the runs were dealt into.
    pub folds: usize,
    /// How many of those were held out in turn.
    pub folds_run: usize,
    /// For each output, unless none of its values is known.
    pub rmse: Vec<Option<f64>>,
    /// For each output, along each given tangent and then, with `dydx`, along each input.
    pub slope_rmse: Vec<Vec<Option<f64>>>,
}

/// In normalised units, with s the members' weighted standard deviation about the prediction and d the distance to the
/// box of the training inputs:
///
/// ```text
/// σ² = (spread_factor × s)² + floor² + d⁴
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Band {
    /// Each member's weight in s.
    pub member_weights: Vec<f64>,
    /// One of each for each output.
    pub spread_factors: Vec<f64>,
    pub floors: Vec<f64>,
    /// The box, in the user's units.
    pub ranges: Vec<[f64; 2]>,
    pub accuracy: Accuracy,
}

impl Band {
    pub fn ranges_of(data: &Dataset) -> Vec<[f64; 2]> {
        let extremes = Extremes::of(&data.inputs);
        let range = |input: usize| {
            let [low, high] = extremes.over(std::iter::once(input));
            // The second term is for an input that never varies, and is rounded another way.
            let margin = (high - low) * (MARGIN / data.len() as f64).min(MOST_MARGIN)
                + 1e-6 * (high - data.inputs.origin[input]).abs();
            [low - margin, high + margin]
        };
        (0..data.input_count()).map(range).collect()
    }

    /// Whether a file's band can be used with this model.
    pub(super) fn suits(&self, model: &ModelDefinition) -> bool {
        let Accuracy { rmse, slope_rmse, .. } = &self.accuracy;
        [self.spread_factors.len(), self.floors.len(), rmse.len(), slope_rmse.len()] == [model.schema.outputs; 4]
            && self.ranges.len() == model.schema.inputs
            && self.member_weights.len() == model.members().count()
            && self.member_weights.iter().all(|&weight| weight >= 0.0)
    }

    /// d².
    fn squared_distance(&self, model: &ModelDefinition, x: impl Iterator<Item = f64>) -> f64 {
        let inputs = x.zip(&self.ranges).zip(model.preprocessing.inputs.scales());
        inputs.map(|((x, [low, high]), scale)| ((low - x).max(x - high).max(0.0) / scale).powi(2)).sum()
    }
}

impl Model {
    /// The cross-validated error, which a model has if it has a band.
    pub fn accuracy(&self) -> Option<&Accuracy> {
        self.definition.band.as_ref().map(|band| &band.accuracy)
    }

    /// The standard deviation of each prediction's error, N×K, scaled so that ±1.96 of it covered 95% of held-out runs.
    /// It includes any noise in the values. It grows where the members disagree, and outside the range of the data.
    ///
    /// Only a committee has one: see [`Trainer::members`](crate::Trainer::members).
    pub fn std<'a>(&self, data: impl IntoDataset<'a>) -> Result<Array2<f64>> {
        let (band, model, data) = (self.band()?, &self.definition, data.into_dataset_like(self.schema())?);
        let (outputs, mut scratch) = (model.schema.outputs, Vec::new());
        let scales: Vec<f64> = model.preprocessing.targets.scales().take(outputs).collect();
        let mut all = allocate(data.len().saturating_mul(outputs))?;
        self.for_each_member_outputs(&*data, |first, members| {
            for (row, values) in model.sum(members, &mut scratch).chunks_exact(outputs).enumerate() {
                super::predict::check_finite(first + row, values)?;
                let away = band.squared_distance(model, data.inputs.row(first + row));
                for (output, &value) in values.iter().enumerate() {
                    let square = |(member, weight): (&Vec<f32>, &f64)| {
                        weight * f64::from(member[row * outputs + output] - value).powi(2)
                    };
                    let spread: f64 = members.iter().zip(&band.member_weights).map(square).sum();
                    let variance =
                        band.spread_factors[output].powi(2) * spread + band.floors[output].powi(2) + away * away;
                    all.push(scales[output] * variance.sqrt());
                }
            }
            Ok(())
        })?;
        Ok(Array2::from_shape_vec((data.len(), outputs), all).expect("whole rows"))
    }

    /// Whether each example has an input outside the range of the training set's, where any prediction is a guess. It
    /// needs a model with a band.
    pub fn outside<'a>(&self, data: impl IntoDataset<'a>) -> Result<Vec<bool>> {
        let (band, data) = (self.band()?, data.into_dataset_like(self.schema())?);
        self.schema().check_inputs(&data, "the data")?;
        Ok((0..data.len()).map(|row| band.squared_distance(&self.definition, data.inputs.row(row)) > 0.0).collect())
    }

    fn band(&self) -> Result<&Band> {
        ensure!(self.schema().classes.is_empty(), Data, "a classifier has no error band; use its probabilities");
        let problem =
            "this model has no error band; train a committee of values with cross-validation, such as one of 5";
        self.definition.band.as_ref().ok_or_else(|| Error::setting("members", problem))
    }
}
