//! How well a model does, and what it is still sensitive to.

use super::{Confusion, Model, Predictions};
use crate::data::{Matrix, Targets};
use crate::error::ensure;
use crate::op::{Field, ImageTangents, Mix, Slabs};
use crate::preprocess::SlopeSizes;
use crate::transform::{InputSpace, UsualSizes};
use crate::{Attack, Dataset, Result, Schema, Transform};
use ndarray::{Array2, ArrayView2};

/// A model's errors on a dataset, in the targets' own units.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// For classes, the fraction of examples that got the wrong one.
    pub error: Option<f64>,
    /// For classes, the mean of 1 − recall over those that occur in the data, so that a rare class counts in full.
    pub balanced_error: Option<f64>,
    /// For classes, which were taken for which, and the recall of each.
    pub confusion: Option<Confusion>,
    /// Classes that training never saw, with their numbers of examples. Each counts as an error.
    pub unseen: Vec<(String, usize)>,
    /// For values, the root mean square error over all outputs. Unknown values are left out of every score.
    pub rmse: Option<f64>,
    /// The same for each output. It is NaN for one that has no known value.
    pub output_rmse: Vec<f64>,
    /// The same for each output's known slopes, where it has any. Empty without slopes, and under attack.
    pub slope_rmse: Vec<Option<f64>>,
    /// For values, the mean R² of the outputs that have one.
    pub r2: Option<f64>,
    /// Each output's R², which is 1 − its mean squared error over its targets' variance. `None` where they are
    /// constant.
    pub output_r2: Vec<Option<f64>>,
    /// For each output and then each input, the RMS error of the slope over the RMS of its known targets. `None` where
    /// those are all 0 or unknown. Empty without `dydx`, and under attack.
    pub relative_slope_error: Vec<Vec<Option<f64>>>,
}

impl Scores {
    /// `predicted` numbers the classes as the schema does, which the data must suit.
    pub(crate) fn of_classes(data: &Dataset, schema: &Schema, predicted: Vec<usize>) -> Self {
        let confusion = Confusion::new(data, schema, predicted);
        let classes = 0..confusion.classes().len();
        let right: usize = classes.clone().map(|class| confusion.count(class, class)).sum();
        let totals = confusion.classes().iter().zip(confusion.totals());
        Self {
            error: Some((data.len() - right) as f64 / data.len() as f64),
            balanced_error: mean(classes.filter_map(|class| confusion.recall(class)).map(|recall| 1.0 - recall)),
            unseen: totals.skip(schema.classes.len()).map(|(name, &total)| (name.clone(), total)).collect(),
            confusion: Some(confusion),
            ..Self::default()
        }
    }

    pub(crate) fn of_values(data: &Dataset, predicted: ArrayView2<f64>) -> Self {
        let residuals = data.target_values().expect("checked against the schema") - predicted;
        Self::of_squares(known_squares(&residuals), data)
    }

    /// From each output's sum of squared errors on the data.
    fn of_squares(sums: impl IntoIterator<Item = f64>, data: &Dataset) -> Self {
        let Targets::Values(targets) = &data.targets else { unreachable!("checked against the schema") };
        let (sums, spreads) = (Vec::from_iter(sums), spreads(targets));
        let rmse = |sum: f64, count: f64| (count > 0.0).then(|| (sum / count).sqrt());
        let r2 = |(sum, spread): (&f64, &Spread)| (spread.squares > 0.0).then(|| 1.0 - sum / spread.squares);
        let output_r2: Vec<_> = sums.iter().zip(&spreads).map(r2).collect();
        Self {
            rmse: rmse(sums.iter().sum(), spreads.iter().map(|spread| spread.count).sum()),
            output_rmse: sums
                .iter()
                .zip(&spreads)
                .map(|(&sum, spread)| rmse(sum, spread.count).unwrap_or(f64::NAN))
                .collect(),
            r2: mean(output_r2.iter().flatten().copied()),
            output_r2,
            ..Self::default()
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Each column's sum of squares. The residual of an unknown target is NaN, and is left out.
fn known_squares(residuals: &Array2<f64>) -> impl Iterator<Item = f64> {
    residuals.columns().into_iter().map(|column| column.iter().filter(|r| !r.is_nan()).map(|r| r * r).sum())
}

/// A column's known values: their number, their mean, and the sum of their squared distances from it.
#[derive(Clone, Copy, Default)]
struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

/// Each column's spread, by Welford's method, which gives exactly 0 for a constant.
fn spreads(values: &Matrix) -> Vec<Spread> {
    let mut columns = vec![Spread::default(); values.width()];
    for row in 0..values.rows() {
        for (column, value) in columns.iter_mut().zip(values.row(row)).filter(|(_, value)| !value.is_nan()) {
            let step = value - column.mean;
            column.count += 1.0;
            column.mean += step / column.count;
            column.squares += step * (value - column.mean);
        }
    }
    columns
}

/// Sums of squares over the slopes whose targets are known.
#[derive(Clone, Copy, Default)]
struct SlopeSums {
    errors: f64,
    targets: f64,
    count: f64,
}

impl SlopeSums {
    fn add(&mut self, slope: f64, target: f32) {
        if !target.is_nan() {
            self.errors += (slope - f64::from(target)).powi(2);
            self.targets += f64::from(target).powi(2);
            self.count += 1.0;
        }
    }

    fn rmse(&self) -> Option<f64> {
        (self.count > 0.0).then(|| (self.errors / self.count).sqrt())
    }

    fn relative_error(&self) -> Option<f64> {
        (self.targets > 0.0).then(|| (self.errors / self.targets).sqrt())
    }
}

/// What scores need of the predictions so far: each example's class, or each output's sum of squared errors.
struct Tally<'a> {
    data: &'a Dataset,
    classes: Vec<usize>,
    squares: Vec<f64>,
}

impl<'a> Tally<'a> {
    fn new(data: &'a Dataset) -> Self {
        Self { data, classes: Vec::new(), squares: vec![0.0; data.output_count()] }
    }

    fn add(&mut self, first: usize, part: Predictions) -> Result<()> {
        let Targets::Values(targets) = &self.data.targets else {
            self.classes.extend(part.classes()?);
            return Ok(());
        };
        let residuals =
            targets.select(&Vec::from_iter(first..first + part.values().nrows()))?.to_array() - part.values();
        self.squares.iter_mut().zip(known_squares(&residuals)).for_each(|(sum, squares)| *sum += squares);
        Ok(())
    }

    fn scores(self, schema: &Schema) -> Scores {
        match self.data.labels() {
            Some(_) => Scores::of_classes(self.data, schema, self.classes),
            None => Scores::of_squares(self.squares, self.data),
        }
    }
}

impl Model {
    /// Compares predictions with the data's targets and slopes.
    pub fn evaluate(&self, data: &Dataset) -> Result<Scores> {
        self.schema().check(data, "the data")?;
        let mut tally = Tally::new(data);
        self.for_each_part(data, |first, part| tally.add(first, part))?;
        let scores = tally.scores(self.schema());
        if data.has_slopes() { self.with_slope_errors(scores, data) } else { Ok(scores) }
    }

    /// The same, with each example attacked first. A committee is scored whole, but the attack follows the gradient of
    /// its heaviest member alone.
    pub fn evaluate_under(&self, attack: Attack, data: &Dataset) -> Result<Scores> {
        attack.check()?;
        let definition = self.definition.folded()?;
        definition.schema.check(data, "the data")?;
        ensure!(data.has_any_target(), Data, "an attack raises the error of the values, but the data has only slopes");
        let (mut inference, network) = definition.inference()?;
        attack.apply(&mut inference.pass, &network, definition.loss(), definition.preprocessing.bounds(), false);
        definition.read_out(&mut inference, &network, Slabs::PRIMAL)?;
        let outputs = definition.schema.outputs_for(data);
        let prepare = |mut part: Dataset, threads| {
            if let Targets::Classes { labels, .. } = &mut part.targets {
                // An unseen class is an error whatever the attack does.
                labels.iter_mut().for_each(|label| *label = outputs[*label as usize].unwrap_or(0));
            }
            definition.preprocessing.examples(part.without_derivatives(), &SlopeSizes::default(), threads)
        };
        let mut tally = Tally::new(data);
        inference.run(&self.device, data, prepare, |first, found| tally.add(first, self.restore(first, &found)?))?;
        Ok(tally.scores(self.schema()))
    }

    /// Ω, the mean of ½‖Jτ‖² in normalised units: for each transformation, and then for each of the data's own
    /// tangents.
    pub fn sensitivity(&self, data: &Dataset, transforms: &[Transform]) -> Result<Vec<f64>> {
        let mut definition = self.definition.folded()?;
        definition.schema.check_inputs(data, "the data")?;
        definition.preprocessing.shape = definition.preprocessing.shape.or(data.shape);
        let (mut inference, network) = definition.inference()?;
        let generators = InputSpace::new(&definition.preprocessing, data.input_count(), &mut inference.tensors)
            .tangents(
                &UsualSizes::of(data, definition.preprocessing.normalized)?.for_tangents().size_all(transforms),
            )?;
        let built_in = Slabs::PRIMAL.next(generators.list.len());
        let given = built_in.next(data.tangent_count());
        if built_in.count > 0 {
            let into = inference.pass.span(network.input(), built_in);
            inference.pass.push(ImageTangents { into, generators, mix: Mix::Each });
        }
        if given.count > 0 {
            network.gather(&mut inference.pass, Field::Tangents, given);
        }
        definition.read_out(&mut inference, &network, Slabs::between(0, given.end()))?;

        let (mut sums, mut scratch) = (vec![0.0; given.end()], Vec::new());
        let prepare = |part: Dataset, threads| {
            let part = Dataset { targets: Targets::None, slopes: None, dydx: None, ..part };
            definition.preprocessing.examples(part, &SlopeSizes::default(), threads)
        };
        inference.run(&self.device, data, prepare, |_, outputs| {
            let rows = definition.sum(&outputs, &mut scratch).chunks_exact(definition.schema.outputs);
            for (slab, row) in (0..given.end()).cycle().zip(rows) {
                sums[slab] += row.iter().map(|&slope| 0.5 * f64::from(slope).powi(2)).sum::<f64>();
            }
            Ok(())
        })?;
        let counts = transforms.iter().map(|transform| transform.tangent_count(definition.preprocessing.shape));
        let mut slabs = sums[1..].iter();
        let mean = |count| slabs.by_ref().take(count).sum::<f64>() / data.len() as f64;
        Ok(counts.chain(std::iter::repeat_n(1, given.count)).map(mean).collect())
    }

    fn with_slope_errors(&self, scores: Scores, data: &Dataset) -> Result<Scores> {
        let (inputs, outputs) = (data.input_count(), self.schema().outputs);
        let mut by_output = vec![SlopeSums::default(); outputs];
        let mut by_entry = vec![SlopeSums::default(); if data.dydx.is_some() { outputs * inputs } else { 0 }];
        self.for_each_jacobian(data, |row, jacobian| {
            if let Some(dydx) = &data.dydx {
                for (((output, input), &slope), &target) in jacobian.indexed_iter().zip(&dydx[row * outputs * inputs..])
                {
                    by_output[output].add(slope, target);
                    by_entry[output * inputs + input].add(slope, target);
                }
            }
            if let Some((slopes, tangents)) = data.slopes.as_ref().zip(data.tangents_of(row)) {
                let found = tangents.mapv(f64::from).dot(&jacobian.t());
                for (((_, output), &slope), &target) in found.indexed_iter().zip(&slopes[row * found.len()..]) {
                    by_output[output].add(slope, target);
                }
            }
            Ok(())
        })?;
        let relative = |row: &[SlopeSums]| row.iter().map(SlopeSums::relative_error).collect();
        Ok(Scores {
            slope_rmse: by_output.iter().map(SlopeSums::rmse).collect(),
            relative_slope_error: by_entry.chunks(inputs).map(relative).collect(),
            ..scores
        })
    }
}
