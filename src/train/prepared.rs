//! The examples of a run as the network sees them. Any number of runs can share them.

use super::{Augmenter, Start, TrainingData};
use crate::data::Matrix;
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Field, Table};
use crate::preprocess::{Preprocessing, SlopeSizes, Subspace};
use crate::{Dataset, Error, Recipe, Result, Schema};

pub(crate) struct PreparedData {
    pub schema: Schema,
    pub preprocessing: Preprocessing,
    pub slope_sizes: SlopeSizes,
    pub labelled: Examples,
    /// The rows of `labelled` that are not held out for validation.
    pub training_rows: Vec<u32>,
    pub validation: Option<Examples>,
    pub unlabelled: Option<Examples>,
    /// The user's augmentation, with the labelled inputs in the user's units for it to work on.
    pub augmenter: Option<(Augmenter, Matrix)>,
    /// Whether the only slopes are those along the input axes.
    pub has_only_dydx: bool,
    /// The inputs that have the same value in every labelled example.
    pub constant_inputs: Vec<usize>,
    /// The mean of the given weights over `training_rows`. Those of `labelled` and of new batches are divided by it.
    mean_weight: Option<f64>,
    /// If the inputs are coordinates in the subspace of the slopes: that, and the schema of the user's own inputs.
    projection: Option<(Subspace, Schema)>,
}

impl PreparedData {
    /// Normalises and smooths the examples in place, as the recipe says.
    pub fn new(mut data: TrainingData, start: &Start, recipe: &Recipe, threads: usize) -> Result<Self> {
        let projection = (recipe.rank > 0).then(|| project(&mut data, start, recipe)).transpose()?;
        let TrainingData { labelled, unlabelled, validation, training_rows, validation_rows, .. } = data;
        let preprocessing = start.preprocessing(&labelled, recipe)?;
        let mean_over = |rows: &[u32], what| {
            let mean = |weights: &[f32]| mean_weight(rows.iter().map(|&row| weights[row as usize]), what);
            labelled.weights().filter(|_| !rows.is_empty()).map(mean).transpose()
        };
        let mean_weight = mean_over(&training_rows, "the training set")?;
        // A weighted score needs some weight to go by.
        mean_over(&validation_rows, "the share that is held out for validation")?;
        let mut prepared = Self {
            schema: Schema { scale: preprocessing.scale(), ..data.schema },
            slope_sizes: SlopeSizes::of(&labelled, &preprocessing),
            preprocessing,
            labelled: Examples::default(),
            training_rows,
            validation: None,
            unlabelled: None,
            augmenter: data.augmenter.map(|augment| Ok((augment, labelled.inputs.try_clone()?))).transpose()?,
            has_only_dydx: labelled.has_only_dydx(),
            constant_inputs: labelled.inputs.constant_columns(),
            mean_weight,
            projection,
        };
        prepared.labelled = prepared.labelled_examples(labelled, "the training set", threads)?;

        let (schema, preprocessing) = (&prepared.schema, &prepared.preprocessing);
        if let Some(set) = unlabelled {
            schema.check_inputs(&set, "the unlabelled set")?;
            prepared.unlabelled = Some(preprocessing.examples(set, &SlopeSizes::default(), threads));
        }
        if let Some(mut set) = validation {
            schema.check(&set, "the validation set")?;
            // A class with no output gets a number that no prediction can match.
            schema.renumber(&mut set, |_| Ok(schema.outputs as u32))?;
            let weights = weight_table(&set, None, "the validation set")?;
            let examples = preprocessing.examples(set.without_derivatives(), &SlopeSizes::default(), threads);
            prepared.validation = Some(examples.with(Field::Weights, weights));
        } else if !validation_rows.is_empty() {
            prepared.validation = Some(prepared.inputs_and_targets(&validation_rows)?);
        }
        Ok(prepared)
    }

    /// The schema that the finished model has.
    pub fn model_schema(&self) -> &Schema {
        self.projection.as_ref().map_or(&self.schema, |(_, schema)| schema)
    }

    /// A model of these examples, with any projection folded into its first layer.
    pub fn in_user_inputs(&self, model: ModelDefinition) -> ModelDefinition {
        let Some((subspace, schema)) = &self.projection else { return model };
        let network = subspace.unfold(model.network, &model.preprocessing);
        let unfolded = ModelDefinition::new(network, subspace.preprocessing.clone(), schema.clone());
        ModelDefinition { recipe: model.recipe, ..unfolded }
    }

    /// A copy of these labelled rows, with any weights but without their derivatives.
    pub fn inputs_and_targets(&self, rows: &[u32]) -> Result<Examples> {
        let [inputs, targets, weights] =
            [Field::Inputs, Field::Targets, Field::Weights].map(|field| self.labelled[field].select(rows));
        Ok(Examples::of(inputs?).with(Field::Targets, targets?).with(Field::Weights, weights?))
    }

    /// Checks new labelled examples, and prepares them as the others were.
    pub fn new_batch(&self, data: &Dataset, threads: usize) -> Result<Examples> {
        let mut data = data.try_clone()?;
        self.schema.check_batch(&data, "the batch")?;
        self.schema.renumber(&mut data, |class| Err(Error::Data(format!("the model has no class `{class}`"))))?;
        self.labelled_examples(data, "the batch", threads)
    }

    fn labelled_examples(&self, data: Dataset, what: &str, threads: usize) -> Result<Examples> {
        let weights = weight_table(&data, self.mean_weight, what)?;
        Ok(self.with_slopes(data, threads)?.with(Field::Weights, weights))
    }

    /// With fewer inputs than outputs, forward mode is the cheaper way to the slopes along the axes, so they are stored
    /// as the slopes along tangents that all examples share.
    fn with_slopes(&self, data: Dataset, threads: usize) -> Result<Examples> {
        let (inputs, outputs) = (self.schema.inputs, self.schema.outputs);
        let forward_is_cheaper = data.has_only_dydx() && inputs < outputs;
        let mut examples = self.preprocessing.examples(data, &self.slope_sizes, threads);
        if !forward_is_cheaper {
            return Ok(examples);
        }
        let mut slopes = std::mem::take(&mut examples[Field::Dydx]);
        let mut dydx = vec![0.0; slopes.width];
        for row in slopes.values.chunks_exact_mut(dydx.len()) {
            dydx.copy_from_slice(row);
            row.iter_mut().enumerate().for_each(|(at, slope)| *slope = dydx[at % outputs * inputs + at / outputs]);
        }
        let axes = Table::axes(&self.slope_sizes.axis_lengths(inputs))?;
        Ok(examples.with(Field::Slopes, slopes).with(Field::Tangents, axes))
    }

    /// Applies the user's augmentation to these rows of inputs in the user's units, and prepares the results.
    pub fn augmented(&self, augment: &Augmenter, inputs: &Matrix, rows: &[u32], key: Key) -> Result<Table> {
        let mut changed = crate::memory::zeroed(rows.len() * inputs.width())?;
        for (into, &row) in changed.chunks_exact_mut(inputs.width()).zip(rows) {
            into.iter_mut().zip(inputs.row(row as usize)).for_each(|(into, value)| *into = value);
        }
        let keys = rows.iter().map(|&row| key.fork(row as usize).stream(Stream::Steps));
        let bits: Vec<u64> = keys.map(|key| u64::from(key.fork(0).0) << 32 | u64::from(key.fork(1).0)).collect();
        let mut changed = ndarray::Array2::from_shape_vec((rows.len(), inputs.width()), changed).expect("whole rows");
        augment(changed.view_mut(), &bits)?;
        Ok(self.preprocessing.points(Matrix::from_view(changed.view(), "the augmented batch")?, 1))
    }
}

/// Replaces the examples' inputs by their coordinates in the subspace of the slopes.
fn project(data: &mut TrainingData, start: &Start, recipe: &Recipe) -> Result<(Subspace, Schema)> {
    let subspace = Subspace::of(&data.labelled, start.preprocessing(&data.labelled, recipe)?, recipe.rank)?;
    let schema = Schema { scale: subspace.preprocessing.scale(), ..data.schema.clone() };
    data.validation.iter().try_for_each(|set| schema.check(set, "the validation set"))?;
    data.validation =
        data.validation.take().map(|set| subspace.project(set).map(Dataset::with_any_scale)).transpose()?;
    data.labelled = subspace.project(data.labelled.try_clone()?)?;
    data.schema = data.labelled.schema();
    Ok((subspace, schema))
}

/// A set's weights divided by `mean`, or else by their own mean. The table is absent if the set has no weights.
fn weight_table(data: &Dataset, mean: Option<f64>, what: &str) -> Result<Table> {
    let Some(weights) = data.weights() else { return Ok(Table::default()) };
    let mean = mean.map_or_else(|| mean_weight(weights.iter().copied(), what), Ok)?;
    let mut relative = crate::memory::copied(weights)?;
    for (row, weight) in (1..).zip(&mut relative) {
        *weight = (f64::from(*weight) / mean) as f32;
        ensure!(
            weight.is_finite(),
            Data,
            "{what}: the weight in row {row} (counting from 1) is over 3.4e38 times the mean of those trained on"
        );
    }
    Ok(Table::new(relative, 1))
}

fn mean_weight(weights: impl ExactSizeIterator<Item = f32>, what: &str) -> Result<f64> {
    let count = weights.len() as f64;
    let mean = weights.map(f64::from).sum::<f64>() / count;
    ensure!(mean > 0.0, Data, "every example in {what} has the weight 0; at least one must have more");
    Ok(mean)
}
