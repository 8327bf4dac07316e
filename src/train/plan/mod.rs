//! Everything that is decided before a run goes onto a device: its first weights, and the objective that it minimises.

mod defaults;

pub(crate) use defaults::{SMALL_START, only_fits_targets, recipe_for, steps_per_epoch};

use super::solver::{iteration_flops, residuals_per_example};
use super::{PreparedData, Start};
use crate::model::ModelDefinition;
use crate::objective::{EncoderTangents, JacobianPenalty, Objective, PenaltyWeight, TangentPenalty, Unlabelled};
use crate::op::{Examples, Learning, Tensor};
use crate::transform::{FiniteTransforms, InputSpace};
use crate::{Error, Optimizer, Penalize, Recipe, Result};
use std::sync::Arc;

/// An encoder's layers learn at this share of the learning rate.
const ENCODER_RATE: f32 = 0.1;
/// How fast the running mean of the predicted class shares follows each batch.
const SHARES_RATE: f32 = 0.5;
/// An update takes about as long as this much arithmetic for each parameter would.
const UPDATE_FLOPS: f64 = 100.0;

pub(crate) struct Plan {
    pub recipe: Recipe,
    pub data: Arc<PreparedData>,
    /// The model before the first step.
    pub model: ModelDefinition,
    pub objective: Objective,
    /// The tensors that the objective names. The network's come first.
    pub tensors: Vec<Tensor>,
    /// The rows of the labelled examples to train on.
    pub rows: Vec<u32>,
    pub steps_per_epoch: usize,
}

impl Plan {
    /// `class_shares` are those expected among the unlabelled examples. Without them, the classes get equal shares.
    pub fn new(
        recipe: Recipe,
        data: Arc<PreparedData>,
        rows: Vec<u32>,
        start: &Start,
        class_shares: Option<&[f32]>,
    ) -> Result<Self> {
        let network = start.network(&recipe, &data.schema, &data.constant_inputs)?;
        let model = ModelDefinition::new(network, data.preprocessing.clone(), data.schema.clone());
        let model = ModelDefinition { recipe: Some(recipe.clone()), ..model };
        let mut tensors = Vec::new();
        let objective = objective(&recipe, &data, &model, start, class_shares, &mut tensors)?;
        let unlabelled = data.unlabelled.as_ref().filter(|_| recipe.unlabelled_batch > 0).map_or(0, Examples::len);
        let steps_per_epoch = steps_per_epoch([rows.len(), recipe.batch], [unlabelled, recipe.unlabelled_batch]);
        Ok(Self { recipe, data, model, objective, tensors, rows, steps_per_epoch })
    }

    /// The same on the training rows that are not in a fold, which is sorted.
    pub fn without_fold(
        recipe: &Recipe,
        data: &Arc<PreparedData>,
        fold: &[u32],
        start: &Start,
        class_shares: Option<&[f32]>,
    ) -> Result<Self> {
        let rows: Vec<u32> =
            data.training_rows.iter().copied().filter(|row| fold.binary_search(row).is_err()).collect();
        let recipe = Recipe { batch: defaults::even_batch(rows.len(), recipe.batch).min(rows.len()), ..recipe.clone() };
        Self::new(recipe, Arc::clone(data), rows, start, class_shares)
    }

    pub fn steps(&self) -> usize {
        self.recipe.epochs.saturating_mul(self.steps_per_epoch)
    }

    /// The time that the run takes, as the arithmetic of matrix products that would take as long.
    pub fn cost(&self) -> f64 {
        let parameters = self.model.network.parameter_count();
        let per_step = match self.recipe.optimizer {
            Optimizer::LevenbergMarquardt => {
                iteration_flops(self.rows.len() * residuals_per_example(&self.data, self.recipe.lambda), parameters)
            }
            _ => self.flops_per_step() + UPDATE_FLOPS * parameters as f64,
        };
        per_step * self.steps() as f64
    }

    /// The arithmetic of the matrix products in one step.
    pub fn flops_per_step(&self) -> f64 {
        let unlabelled = self.data.unlabelled.as_ref().and_then(|examples| self.objective.unlabelled(examples));
        self.objective.labelled(&self.data.labelled).flops(&self.tensors) * self.recipe.batch as f64
            + unlabelled.map_or(0.0, |pass| pass.flops(&self.tensors)) * self.recipe.unlabelled_batch as f64
    }
}

fn objective(
    recipe: &Recipe,
    data: &PreparedData,
    model: &ModelDefinition,
    start: &Start,
    class_shares: Option<&[f32]>,
    tensors: &mut Vec<Tensor>,
) -> Result<Objective> {
    let (inputs, layers) = (data.schema.inputs, model.network.layers.len());
    let rate = |layer| Learning::Optimised(if recipe.on_encoder && layer + 1 < layers { ENCODER_RATE } else { 1.0 });
    let network = model.network.add_to(tensors, rate)?;
    // Adam's steps have one size, so they must grow with the frequency for a unit to reach a wave's own. Weight decay
    // would grow with them, and undo the frequency.
    if let (Some(frequency), Optimizer::Adam, 0.0) = (recipe.frequency, recipe.optimizer, recipe.weight_decay) {
        tensors[network.layers[0].weights].learning = Learning::Optimised(frequency.max(1.0) as f32);
    }
    let space = InputSpace::new(&data.preprocessing, inputs, tensors);
    let encoder = start.encoder().filter(|_| recipe.encoder_tangents != Some(0));
    let encoder = encoder.map(|encoder| encoder.definition.network.add_frozen_to(tensors)).transpose()?;
    let tangents = TangentPenalty {
        samples: Some(recipe.sample_tangents).filter(|&samples| samples > 0),
        built_in: space.tangents(&recipe.invariant).map_err(Error::in_setting("invariant"))?,
        learned: encoder.map(|encoder| EncoderTangents { encoder, singular: recipe.encoder_tangents }),
        axes: Tensor::vector(data.slope_sizes.axis_lengths(inputs), Learning::Frozen).add_to(tensors),
    };
    // Ω is the mean over labelled and unlabelled examples together, so each kind gets its share of λ.
    let share_of_lambda = |batch: usize| {
        let share = batch as f64 / (recipe.batch + recipe.unlabelled_batch) as f64;
        PenaltyWeight { weight: (share * recipe.lambda) as f32, on: recipe.penalize }
    };
    let on_logits = |lambda: f64| PenaltyWeight { weight: lambda as f32, on: Penalize::Logits };
    let unlabelled = data.unlabelled.as_ref().filter(|_| recipe.unlabelled_batch > 0).map(|_| {
        let classes = data.schema.classes.len().max(1);
        let shares = class_shares.map_or_else(|| vec![(classes as f32).recip(); classes], Vec::from);
        Unlabelled {
            lambda: share_of_lambda(recipe.unlabelled_batch),
            entropy: recipe.entropy as f32,
            class_shares: recipe.class_shares as f32,
            expected: Tensor::vector(shares.clone(), Learning::Frozen).add_to(tensors),
            mean: Tensor::vector(shares, Learning::Averaged(SHARES_RATE)).add_to(tensors),
        }
    });
    Ok(Objective {
        network,
        loss: model.loss(),
        tangents,
        lambda: recipe.labelled_lambda.map_or(share_of_lambda(recipe.batch), on_logits),
        augmentation: FiniteTransforms::new(space, &recipe.augment).map_err(Error::in_setting("augment"))?,
        augmented_outside: data.augmenter.is_some(),
        double_backprop: recipe.double_backprop as f32,
        jacobian: JacobianPenalty { weight: recipe.jacobian_penalty as f32, sampled: recipe.sample_jacobian },
        attack: recipe.adversarial,
        range: space.range,
        unlabelled,
    })
}
