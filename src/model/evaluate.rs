//! How well a model does, and what it is still sensitive to.

use super::{Model, Predictions};
use crate::data::Targets;
use crate::op::{Field, ImageTangents, Mix, Slabs};
use crate::preprocess::SlopeSizes;
use crate::transform::InputSpace;
use crate::{Attack, Dataset, Result, Schema, Transform};
use ndarray::{ArrayView1, ArrayView2};

/// A model's errors on a dataset, in the targets' own units.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// For classes, the fraction of examples that got the wrong one.
    pub error: Option<f64>,
    /// Classes that training never saw, with their numbers of examples. Each counts as an error.
    pub unseen: Vec<(String, usize)>,
    /// For values, the root mean square error over all outputs.
    pub rmse: Option<f64>,
    /// The same for each output.
    pub output_rmse: Vec<f64>,
    /// The same for each output's known slopes, where it has any. Empty without slopes, and under attack.
    pub slope_rmse: Vec<Option<f64>>,
}

impl Scores {
    /// `predicted` numbers the classes as the schema does, which the data must suit.
    pub(crate) fn of_classes(data: &Dataset, schema: &Schema, predicted: Vec<usize>) -> Self {
        let (labels, names) = data.labels().zip(data.class_names()).expect("checked against the schema");
        let outputs = schema.outputs_for(data);
        let (mut wrong, mut unseen) = (0.0, vec![0; names.len()]);
        for (&label, predicted) in labels.iter().zip(predicted) {
            wrong += f64::from(outputs[label as usize] != Some(predicted as u32));
            unseen[label as usize] += usize::from(outputs[label as usize].is_none());
        }
        let unseen = names.iter().cloned().zip(unseen).filter(|&(_, count)| count > 0).collect();
        Self { error: Some(wrong / data.len() as f64), unseen, ..Self::default() }
    }

    pub(crate) fn of_values(data: &Dataset, predicted: ArrayView2<f64>) -> Self {
        let residuals = data.target_values().expect("checked against the schema") - predicted;
        Self::of_squares(residuals.columns().into_iter().map(|column| column.dot(&column)), data.len())
    }

    /// From each output's sum of squared errors over `count` examples.
    fn of_squares(sums: impl IntoIterator<Item = f64>, count: usize) -> Self {
        let mean_squares: Vec<f64> = sums.into_iter().map(|sum| sum / count as f64).collect();
        let rmse = (mean_squares.iter().sum::<f64>() / mean_squares.len() as f64).sqrt();
        Self { rmse: Some(rmse), output_rmse: mean_squares.into_iter().map(f64::sqrt).collect(), ..Self::default() }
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
        self.squares.iter_mut().zip(residuals.columns()).for_each(|(sum, column)| *sum += column.dot(&column));
        Ok(())
    }

    fn scores(self, schema: &Schema) -> Scores {
        match self.data.labels() {
            Some(_) => Scores::of_classes(self.data, schema, self.classes),
            None => Scores::of_squares(self.squares, self.data.len()),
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
        Ok(Scores { slope_rmse: if data.has_slopes() { self.slope_rmse(data)? } else { Vec::new() }, ..scores })
    }

    /// The same, with each example attacked first.
    pub fn evaluate_under(&self, attack: Attack, data: &Dataset) -> Result<Scores> {
        attack.check()?;
        let definition = self.definition.folded()?;
        definition.schema.check(data, "the data")?;
        let (mut inference, network) = definition.inference()?;
        attack.apply(&mut inference.pass, &network, definition.loss(), definition.preprocessing.bounds(), false);
        network.read_out(&mut inference.pass, Slabs::PRIMAL);
        let outputs = definition.schema.outputs_for(data);
        let prepare = |mut part: Dataset, threads| {
            if let Targets::Classes { labels, .. } = &mut part.targets {
                // An unseen class is an error whatever the attack does.
                labels.iter_mut().for_each(|label| *label = outputs[*label as usize].unwrap_or(0));
            }
            definition.preprocessing.examples(part.without_derivatives(), &SlopeSizes::default(), threads)
        };
        let mut tally = Tally::new(data);
        inference.run(&self.device, data, prepare, |first, found| tally.add(first, self.restore(first, &found[0])?))?;
        Ok(tally.scores(self.schema()))
    }

    /// Ω, the mean of ½‖Jτ‖² in normalised units: for each transformation, and then for each of the data's own tangents.
    pub fn sensitivity(&self, data: &Dataset, transforms: &[Transform]) -> Result<Vec<f64>> {
        let mut definition = self.definition.folded()?;
        definition.schema.check_inputs(data, "the data")?;
        definition.preprocessing.shape = definition.preprocessing.shape.or(data.shape);
        let (mut inference, network) = definition.inference()?;
        let generators = InputSpace::new(&definition.preprocessing, data.input_count(), &mut inference.tensors)
            .tangents(transforms)?;
        let built_in = Slabs::PRIMAL.next(generators.list.len());
        let given = built_in.next(data.tangent_count());
        if built_in.count > 0 {
            let into = inference.pass.span(network.input(), built_in);
            inference.pass.push(ImageTangents { into, generators, mix: Mix::Each });
        }
        if given.count > 0 {
            network.gather(&mut inference.pass, Field::Tangents, given);
        }
        network.read_out(&mut inference.pass, Slabs::between(0, given.end()));

        let mut sums = vec![0.0; given.end()];
        let prepare = |part: Dataset, threads| {
            let part = Dataset { targets: Targets::None, slopes: None, dydx: None, ..part };
            definition.preprocessing.examples(part, &SlopeSizes::default(), threads)
        };
        inference.run(&self.device, data, prepare, |_, outputs| {
            for (slab, row) in (0..given.end()).cycle().zip(outputs[0].chunks_exact(definition.schema.outputs)) {
                sums[slab] += row.iter().map(|&slope| 0.5 * f64::from(slope).powi(2)).sum::<f64>();
            }
            Ok(())
        })?;
        let counts = transforms.iter().map(|transform| transform.tangent_count(definition.preprocessing.shape));
        let mut slabs = sums[1..].iter();
        let mean = |count| slabs.by_ref().take(count).sum::<f64>() / data.len() as f64;
        Ok(counts.chain(std::iter::repeat_n(1, given.count)).map(mean).collect())
    }

    fn slope_rmse(&self, data: &Dataset) -> Result<Vec<Option<f64>>> {
        let (inputs, outputs) = (data.input_count(), self.schema().outputs);
        let mut sums = vec![(0.0, 0.0); outputs];
        self.for_each_jacobian(data, |row, jacobian| {
            let mut compare = |output: usize, slope: f64, target: f32| {
                if !target.is_nan() {
                    sums[output] = (sums[output].0 + (slope - f64::from(target)).powi(2), sums[output].1 + 1.0);
                }
            };
            if let Some(dydx) = &data.dydx {
                let target = &dydx[row * outputs * inputs..];
                jacobian
                    .indexed_iter()
                    .zip(target)
                    .for_each(|(((output, _), &slope), &target)| compare(output, slope, target));
            }
            if let (Some(slopes), Some(tangents)) = (&data.slopes, &data.tangents) {
                let own = &tangents.values[if tangents.shared { 0 } else { row * tangents.count * inputs }..];
                let target = slopes[row * tangents.count * outputs..].chunks_exact(outputs).take(tangents.count);
                for (tangent, target) in own.chunks_exact(inputs).zip(target) {
                    let found = jacobian.dot(&ArrayView1::from(tangent).mapv(f64::from));
                    (0..outputs).for_each(|output| compare(output, found[output], target[output]));
                }
            }
            Ok(())
        })?;
        Ok(sums
            .into_iter()
            .map(|(squares, count): (f64, f64)| (count > 0.0).then(|| (squares / count).sqrt()))
            .collect())
    }
}
