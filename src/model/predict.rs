//! Outputs and Jacobians for many examples at once.

use super::{Model, ModelDefinition};
use crate::error::ensure;
use crate::math::real::softmax;
use crate::memory::allocate;
use crate::op::random::Key;
use crate::op::{Field, Slabs, Table};
use crate::runner::Inference;
use crate::{Dataset, Error, IntoDataset, Result};
use ndarray::{Array2, Array3, ArrayView2};

/// What a model says of some examples.
#[derive(Clone, Debug)]
pub struct Predictions<'a> {
    values: Array2<f64>,
    classes: &'a [String],
}

impl<'a> Predictions<'a> {
    /// N×K values in the targets' units or, for classes, logits.
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    /// The same, without a copy.
    pub fn into_values(self) -> Array2<f64> {
        self.values
    }

    /// The number of each example's class, which indexes the model's [`classes`](crate::Schema::classes).
    /// It is an error for a regression.
    pub fn classes(&self) -> Result<Vec<usize>> {
        self.check_has_classes()?;
        Ok(self.values.rows().into_iter().map(|row| best_output(row.iter().copied())).collect())
    }

    /// The name of each example's class. A regression has none; [`Model::classify`] makes that an error.
    pub fn names(&self) -> Vec<&'a str> {
        self.classes().into_iter().flatten().map(|class| self.classes[class].as_str()).collect()
    }

    /// The softmax of the logits, N×K. It is an error for a regression.
    pub fn probabilities(&self) -> Result<Array2<f64>> {
        self.check_has_classes()?;
        let mut probabilities = self.values.clone();
        for mut row in probabilities.rows_mut() {
            softmax(row.as_slice_mut().expect("rows are contiguous"));
        }
        Ok(probabilities)
    }

    fn check_has_classes(&self) -> Result<()> {
        ensure!(!self.classes.is_empty(), Data, "the model is a regression, so it has values and no classes");
        Ok(())
    }
}

/// The first of the largest.
pub(crate) fn best_output(logits: impl Iterator<Item = f64>) -> usize {
    logits.enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
}

impl Model {
    /// Runs the network on each example. Any targets are ignored.
    pub fn predict<'a>(&self, data: impl IntoDataset<'a>) -> Result<Predictions<'_>> {
        let outputs = self.schema().outputs;
        let values = data.with_rows(self.schema(), |inputs| {
            let (count, mut all) = (inputs.count, allocate(inputs.count.saturating_mul(outputs))?);
            self.predictors.run(&self.definition, &self.device, inputs, |first, found| {
                self.restore_into(&mut all, first, found)
            })?;
            Ok(Array2::from_shape_vec((count, outputs), all).expect("whole rows"))
        })?;
        Ok(Predictions { values, classes: &self.schema().classes })
    }

    /// The name of each example's class. It is an error for a regression.
    pub fn classify<'a>(&self, data: impl IntoDataset<'a>) -> Result<Vec<&str>> {
        let predictions = self.predict(data)?;
        predictions.check_has_classes().map(|()| predictions.names())
    }

    /// Hands over the predictions for consecutive parts of the data, each with the number of its first example, for
    /// when they would not all fit in memory.
    pub fn for_each_part<'a>(
        &self,
        data: impl IntoDataset<'a>,
        mut take: impl FnMut(usize, Predictions) -> Result<()>,
    ) -> Result<()> {
        self.for_each_member_outputs(data, |first, outputs| take(first, self.restore(first, outputs)?))
    }

    /// The same with each member's N×K outputs, normalised and in the order of [`ModelDefinition::members`].
    pub(crate) fn for_each_member_outputs<'a>(
        &self,
        data: impl IntoDataset<'a>,
        take: impl FnMut(usize, &[Vec<f32>]) -> Result<()>,
    ) -> Result<()> {
        data.with_rows(self.schema(), |inputs| self.predictors.run(&self.definition, &self.device, inputs, take))
    }

    /// Sums the members' rows of outputs, the first of which is example `first`, and puts them in the user's units.
    pub(super) fn restore(&self, first: usize, members: &[Vec<f32>]) -> Result<Predictions<'_>> {
        let (width, mut values) = (self.schema().outputs, allocate(members[0].len())?);
        self.restore_into(&mut values, first, members)?;
        let values = Array2::from_shape_vec((values.len() / width, width), values).expect("whole rows");
        Ok(Predictions { values, classes: &self.schema().classes })
    }

    /// The same, at the end of `values`.
    fn restore_into(&self, values: &mut Vec<f64>, first: usize, members: &[Vec<f32>]) -> Result<()> {
        let mut scratch = Vec::new();
        let outputs = self.definition.sum(members, &mut scratch);
        let ModelDefinition { schema, preprocessing, .. } = &self.definition;
        (first..).zip(outputs.chunks_exact(schema.outputs)).try_for_each(|(row, values)| check_finite(row, values))?;
        let scaled = outputs.iter().zip(preprocessing.targets.columns());
        values.extend(scaled.map(|(&value, (offset, scale))| f64::from(value) * scale + offset));
        Ok(())
    }

    /// The derivative of each of [`Predictions::values`] by each input, N×K×D, in the user's units.
    pub fn jacobian<'a>(&self, data: impl IntoDataset<'a>) -> Result<Array3<f64>> {
        let data = data.into_dataset_like(self.schema())?;
        let shape = (data.len(), self.schema().outputs, self.schema().inputs);
        let mut all = allocate(shape.0.saturating_mul(shape.1 * shape.2))?;
        self.for_each_jacobian(&*data, |_, jacobian| {
            all.extend(jacobian);
            Ok(())
        })?;
        Ok(Array3::from_shape_vec(shape, all).expect("a Jacobian for each example"))
    }

    /// Hands over each example's number and K×D Jacobian in turn, for when they would not all fit in memory.
    pub fn for_each_jacobian<'a>(
        &self,
        data: impl IntoDataset<'a>,
        mut take: impl FnMut(usize, ArrayView2<f64>) -> Result<()>,
    ) -> Result<()> {
        let (data, definition) = (data.into_dataset_like(self.schema())?, self.definition.folded()?);
        definition.schema.check_inputs(&data, "the data")?;
        let (inputs, outputs) = (definition.schema.inputs, definition.schema.outputs);
        let mut inference = Inference::new(Key(0));
        let axes = if inputs < outputs { Table::axes(&vec![1.0; inputs])? } else { Table::default() };
        for network in definition.add_members_to(&mut inference.tensors, &mut inference.pass)? {
            network.gather(&mut inference.pass, Field::Inputs, Slabs::PRIMAL);
            let slabs =
                network.jacobian(&mut inference.pass, |pass, slabs| network.gather(pass, Field::Tangents, slabs));
            inference.pass.outputs.push(slabs);
        }

        let factors =
            Array2::from_shape_vec((outputs, inputs), definition.preprocessing.jacobian_factors(outputs, inputs))
                .expect("K×D");
        let (mut jacobian, mut scratch) = (factors.clone(), Vec::new());
        let prepare = |part: Dataset, threads| definition.inputs_of(part, threads).with(Field::Tangents, axes.clone());
        inference.run(&self.device, &data, prepare, |first, found| {
            for (row, found) in (first..).zip(definition.sum(&found, &mut scratch).chunks_exact(outputs * inputs)) {
                check_finite(row, found)?;
                let found = ArrayView2::from_shape((inputs.min(outputs), inputs.max(outputs)), found).expect("its slabs");
                let found = if axes.width > 0 { found.reversed_axes() } else { found };
                ndarray::azip!((into in &mut jacobian, &slope in found, &factor in &factors) *into = f64::from(slope) * factor);
                take(row, jacobian.view())?;
            }
            Ok(())
        })
    }
}

pub(super) fn check_finite(row: usize, values: &[f32]) -> Result<()> {
    if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    Err(Error::Data(format!(
        "example {} (counting from 1) lies so far from the training set that the network overflows",
        row + 1
    )))
}
