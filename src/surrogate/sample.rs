//! The runs that a search works on, and how far a model is from what they show.

use crate::preprocess::{Preprocessing, SlopeSizes};
use crate::train::{RunRecord, TrainingData, deal};
use crate::{Dataset, Model, Result, Terms};
use ndarray::{Array2, Array3, ArrayView1, ArrayView2, ArrayView3, Axis, s};

const LEAST_VALUES: usize = 4;

/// Arrays of values and slopes are N×K×C. Column 0 is the value, the slopes along the given tangents follow, and then
/// those along the input axes. NaN is unknown.
pub(super) struct Sample {
    /// All its rows are trained on.
    pub data: TrainingData,
    /// The place of each in the user's training set.
    pub rows: Vec<usize>,
    pub preprocessing: Preprocessing,
    /// K×C: what one normalised unit is in the user's units. In these, squares add up to a Sobolev norm.
    pub units: Array2<f64>,
    pub observed: Array3<f64>,
    /// What turns each column into the units in which training weighs it.
    training_factors: Vec<f64>,
}

impl Sample {
    /// These rows of the training set. With λ = 0, only the values count.
    pub fn new(all: &TrainingData, rows: Vec<usize>, record: &RunRecord) -> Result<Self> {
        let labelled = all.labelled.select(&rows)?.with_any_scale();
        let labelled = if record.recipe.lambda > 0.0 { labelled } else { labelled.without_derivatives() };
        Self::of(TrainingData { labelled, ..all.for_trials(usize::MAX)? }, rows, record.recipe.normalize)
    }

    fn of(mut data: TrainingData, rows: Vec<usize>, normalize: bool) -> Result<Self> {
        data.training_rows = (0..rows.len() as u32).collect();
        let preprocessing = Preprocessing::fit(&data.labelled, normalize, 0.0)?;
        let (sizes, tangents) = (SlopeSizes::of(&data.labelled, &preprocessing), data.labelled.tangent_count());
        let axes = preprocessing.inputs.scales().take(data.labelled.dydx.as_ref().map_or(0, |_| data.schema.inputs));
        let root = (tangents as f64).sqrt();
        let (units, training_factors): (Vec<f64>, Vec<f64>) = std::iter::once((1.0, 1.0))
            .chain((0..tangents).map(|tangent| (sizes.tangent(tangent) * root, root)))
            .chain(axes.enumerate().map(|(axis, scale)| (scale.recip(), sizes.axis(axis).recip())))
            .unzip();
        let scales: Vec<f64> = preprocessing.targets.scales().take(data.schema.outputs).collect();
        let units =
            Array2::from_shape_fn((scales.len(), units.len()), |(output, column)| scales[output] * units[column]);
        let mut sample = Self { observed: Array3::zeros([0; 3]), data, rows, preprocessing, units, training_factors };
        sample.observed = sample.observed_in(&sample.data.labelled);
        // So few values only fix an output's constant, so they cannot test it.
        for mut values in sample.observed.slice_mut(s![.., .., 0]).columns_mut() {
            if values.iter().filter(|value| !value.is_nan()).count() < LEAST_VALUES.min(values.len()) {
                values.fill(f64::NAN);
            }
        }
        Ok(sample)
    }

    /// The same runs, with the slopes multiplied by these K×C factors.
    pub fn with_slopes_times(&self, factors: &Array2<f64>) -> Result<Self> {
        let (mut data, first_axis) = (self.data.try_clone()?, 1 + self.data.labelled.tangent_count());
        let parts = [
            (&mut data.labelled.slopes, factors.slice(s![.., 1..first_axis]).reversed_axes()),
            (&mut data.labelled.dydx, factors.slice(s![.., first_axis..])),
        ];
        for (slopes, factors) in parts {
            slopes
                .iter_mut()
                .flatten()
                .zip(factors.iter().cycle())
                .for_each(|(slope, &factor)| *slope *= factor as f32);
        }
        Self::of(data, self.rows.clone(), self.preprocessing.normalized)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn has_slopes(&self) -> bool {
        self.units.ncols() > 1
    }

    /// At most so many folds, none of them empty.
    pub fn deal(&self, count: usize, seed: u64) -> Vec<Vec<u32>> {
        let groups = self.data.labelled.fold_groups(seed, self.has_slopes());
        deal(&groups, count).into_iter().filter(|rows| !rows.is_empty()).collect()
    }

    /// How many runs can be held out, not counting repeats.
    pub fn distinct_runs(&self) -> usize {
        self.data.labelled.fold_groups(0, self.has_slopes()).len()
    }

    pub fn select(&self, rows: &[u32]) -> Result<Dataset> {
        self.data.labelled.select(&indices(rows))
    }

    /// What some examples with the same columns show, normalised.
    pub fn observed_in(&self, data: &Dataset) -> Array3<f64> {
        let ((outputs, columns), tangents) = (self.units.dim(), data.tangent_count());
        let values = data.target_values().expect("a regression");
        let observed = Array3::from_shape_fn((data.len(), outputs, columns), |(row, output, column)| {
            match (column, &data.slopes, &data.dydx) {
                (0, ..) => values[[row, output]],
                (_, _, Some(dydx)) if column > tangents => {
                    dydx[(row * outputs + output) * data.input_count() + column - 1 - tangents].into()
                }
                (_, Some(slopes), _) => slopes[(row * tangents + column - 1) * outputs + output].into(),
                _ => 0.0,
            }
        });
        observed / &self.units
    }

    /// What a model says of them.
    pub fn predicted(&self, model: &Model, data: &Dataset) -> Result<Array3<f64>> {
        let (outputs, columns) = self.units.dim();
        let mut predicted = Array3::zeros((data.len(), outputs, columns));
        predicted.slice_mut(s![.., .., 0]).assign(&model.predict(data)?.values());
        if self.has_slopes() {
            model.for_each_jacobian(data, |row, jacobian| {
                let mut slopes = predicted.slice_mut(s![row, .., 1..]);
                if let Some(tangents) = data.tangents_of(row) {
                    let along = jacobian.dot(&tangents.t().mapv(f64::from));
                    slopes.slice_mut(s![.., ..along.ncols()]).assign(&along);
                }
                if data.dydx.is_some() {
                    slopes.slice_mut(s![.., data.tangent_count()..]).assign(&jacobian);
                }
                Ok(())
            })?;
        }
        Ok(predicted / &self.units)
    }

    /// Predicted less observed, for these rows.
    pub fn residuals(&self, model: &Model, rows: &[u32]) -> Result<Array3<f64>> {
        Ok(self.predicted(model, &self.select(rows)?)? - self.observed.select(Axis(0), &indices(rows)))
    }

    /// The residuals of these rows, flat, with each times the root of its example's weight and unknown ones as 0.
    pub fn weighted(&self, residuals: &Array3<f64>, rows: &[u32]) -> Vec<f64> {
        let weights = self.data.labelled.weights();
        let mean =
            weights.map_or(1.0, |weights| ArrayView1::from(weights).mapv(f64::from).sum() / weights.len() as f64);
        let factors =
            rows.iter().map(|&row| weights.map_or(1.0, |weights| (f64::from(weights[row as usize]) / mean).sqrt()));
        let scaled =
            |(row, factor): (ArrayView2<f64>, f64)| row.mapv(|one| if one.is_nan() { 0.0 } else { factor * one });
        residuals.outer_iter().zip(factors).flat_map(scaled).collect()
    }

    /// E, Ω and Ẽ over all the runs.
    pub fn terms(&self, model: &Model, lambda: f64) -> Result<Terms> {
        let (rows, mut sums) = (&self.data.training_rows, [0.0; 2]);
        let factors = self.training_factors.iter().enumerate().cycle();
        for (residual, (column, factor)) in self.weighted(&self.residuals(model, rows)?, rows).into_iter().zip(factors)
        {
            sums[column.min(1)] += 0.5 * (residual * factor).powi(2) / rows.len() as f64;
        }
        Ok(Terms { fit: sums[0], penalty: sums[1], objective: sums[0] + lambda * sums[1] })
    }
}

pub(super) fn indices(rows: &[u32]) -> Vec<usize> {
    rows.iter().map(|&row| row as usize).collect()
}

/// The root mean square of the numbers that are known, if any is.
pub(super) fn rms<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> Option<f64> {
    let known = numbers.into_iter().filter(|number| !number.is_nan());
    let (sum, count) = known.fold((0.0, 0.0), |(sum, count), number| (sum + number * number, count + 1.0));
    (count > 0.0).then(|| (sum / count).sqrt())
}

/// The same for the values, and for the slopes. It is 0 where none is known.
pub(super) fn value_and_slope_rms(array: ArrayView3<f64>) -> [f64; 2] {
    [rms(array.slice(s![.., .., 0])), rms(array.slice(s![.., .., 1..]))].map(Option::unwrap_or_default)
}
