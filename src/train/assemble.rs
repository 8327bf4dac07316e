//! Turns a recipe and a dataset into an objective and its examples.

use super::{Recipe, Trainer};
use crate::model::ModelDefinition;
use crate::objective::{EncoderTangents, JacobianPenalty, Objective, PenaltyWeight, TangentPenalty, Unlabelled};
use crate::op::{Examples, Field, Learning, Table, Tensor};
use crate::preprocess::SlopeSizes;
use crate::transform::{FiniteTransforms, InputSpace};
use crate::{Dataset, Penalize, Result};

/// An encoder's layers learn at this share of the learning rate.
const ENCODER_RATE: f32 = 0.1;
/// How fast the running mean of the predicted class shares follows each batch.
const SHARES_RATE: f32 = 0.5;

/// With fewer inputs than outputs, slopes along the axes are cheaper as those of shared tangents.
pub(super) fn prepare(definition: &ModelDefinition, data: Dataset, sizes: &SlopeSizes, threads: usize) -> Examples {
    let (inputs, outputs) = (definition.schema.inputs, definition.schema.outputs);
    let forward_is_cheaper = data.has_only_dydx() && inputs < outputs;
    let mut examples = definition.preprocessing.examples(data, sizes, threads);
    if forward_is_cheaper {
        let mut slopes = std::mem::take(&mut examples[Field::Dydx]);
        let mut dydx = vec![0.0; slopes.width];
        for row in slopes.values.chunks_exact_mut(dydx.len()) {
            dydx.copy_from_slice(row);
            row.iter_mut().enumerate().for_each(|(at, slope)| *slope = dydx[at % outputs * inputs + at / outputs]);
        }
        examples = examples.with(Field::Slopes, slopes).with(Field::Tangents, Table::axes(&sizes.axis_lengths(inputs)));
    }
    examples
}

/// The objective, and the tensors that it names. The network's come first.
pub(super) fn assemble(
    trainer: &Trainer,
    recipe: &Recipe,
    definition: &ModelDefinition,
    sizes: &SlopeSizes,
    shares: Option<Vec<f32>>,
) -> Result<(Objective, Vec<Tensor>)> {
    let (mut tensors, inputs, layers) = (Vec::new(), definition.schema.inputs, definition.network.layers.len());
    let rate = |layer| Learning::Optimised(if recipe.on_encoder && layer + 1 < layers { ENCODER_RATE } else { 1.0 });
    let network = definition.network.add_to(&mut tensors, rate);
    let space = InputSpace::new(&definition.preprocessing, inputs, &mut tensors);
    let learned = trainer.tangent_encoder().map(|encoder| EncoderTangents {
        encoder: encoder.definition.network.add_frozen_to(&mut tensors),
        singular: recipe.encoder_tangents,
    });
    let tangents = TangentPenalty {
        samples: Some(recipe.sample_tangents).filter(|&samples| samples > 0),
        built_in: space.tangents(&recipe.invariant)?,
        learned,
        axes: Tensor::vector(sizes.axis_lengths(inputs), Learning::Frozen).add_to(&mut tensors),
    };
    // Ω is the mean over both kinds of example.
    let strength = |batch: usize| {
        let share = batch as f64 / (recipe.batch + recipe.unlabelled_batch) as f64;
        PenaltyWeight { weight: (share * recipe.lambda) as f32, on: recipe.penalize }
    };
    let on_logits = |lambda: f64| PenaltyWeight { weight: lambda as f32, on: Penalize::Logits };
    let unlabelled = trainer.unlabelled.as_ref().map(|_| {
        let shares = shares.unwrap_or(vec![1.0]);
        Unlabelled {
            strength: strength(recipe.unlabelled_batch),
            entropy: recipe.entropy as f32,
            class_shares: recipe.class_shares as f32,
            wanted: Tensor::vector(shares.clone(), Learning::Frozen).add_to(&mut tensors),
            mean: Tensor::vector(shares, Learning::Averaged(SHARES_RATE)).add_to(&mut tensors),
        }
    });
    let objective = Objective {
        network,
        loss: definition.loss(),
        tangents,
        strength: recipe.labelled_lambda.map_or(strength(recipe.batch), on_logits),
        augmentation: FiniteTransforms::new(space, &recipe.augment)?,
        augmented_outside: trainer.augmenter.is_some(),
        double_backprop: recipe.double_backprop as f32,
        jacobian: JacobianPenalty { weight: recipe.jacobian_penalty as f32, sampled: recipe.sample_jacobian },
        attack: recipe.adversarial,
        range: space.range,
        unlabelled,
    };
    Ok((objective, tensors))
}
