//! One layer's autoencoder on its device.

use super::Autoencoder;
use crate::backend::{Minibatch, PassId, Reuse};
use crate::device::Job;
use crate::network::{Dense, Network, NetworkTensors};
use crate::objective::contractive_pass;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Field, Layer, Learning, Loss, Pass, Table, Tensor};
use crate::runner::{Inference, Runner};
use crate::train::{BatchSampler, Descent, EpochLoop, Learner};
use crate::{Activation, Device, Error, Optimizer, Result, Schedule};
use std::sync::Arc;

pub(super) struct LayerLearner {
    descent: Descent,
    pass: PassId,
    /// The preprocessed examples, or their codes from the layer below.
    inputs: Arc<Examples>,
    units: usize,
}

impl LayerLearner {
    /// Starts the layer of this number, from 0, with the loop that trains it. `recipe` has its defaults filled in.
    pub fn start(
        recipe: &Autoencoder,
        number: usize,
        inputs: Arc<Examples>,
        device: &Device,
        job: Job,
    ) -> Result<(Self, EpochLoop)> {
        let (table, units) = (&inputs[Field::Inputs], recipe.hidden[number]);
        let seed = recipe.seed.wrapping_add((number as u64) << 32);
        let encoder = Network::random(&[table.width, units], Activation::Sigmoid, seed)?;
        let is_in_unit_range = table.values.iter().all(|value| (0.0..=1.0).contains(value));
        let loss = if is_in_unit_range { Loss::Bernoulli } else { Loss::Squared };
        let contraction = recipe.contraction[number.min(recipe.contraction.len() - 1)];
        let (tensors, pass) = tensors_and_pass(&encoder.layers[0], table, loss, contraction)?;
        let batch = recipe.batch.min(inputs.len());
        let load = |runner: &mut Runner| runner.load(pass.clone(), &inputs, batch, Reuse::Often);
        let (runner, pass) = Runner::for_job(device, job, &tensors, load)?;

        // A step moves every unit's part of a linear reconstruction the same way, so many units need small steps.
        let usual_rate = if loss == Loss::Squared { (units as f64).recip().min(0.01) } else { 0.01 };
        let sampler = BatchSampler::new((0..inputs.len() as u32).collect(), batch, Key::new(seed, Stream::Shuffle));
        let length = [recipe.epochs.unwrap_or_default(), sampler.steps_per_round()];
        let epochs = EpochLoop::new(sampler, length, recipe.learning_rate.unwrap_or(usual_rate), Schedule::Cosine);
        Ok((Self { descent: Descent::new(runner, Optimizer::Adam, 0.0), pass, inputs, units }, epochs))
    }

    pub fn inputs(&self) -> &Arc<Examples> {
        &self.inputs
    }

    pub fn steps(&self) -> usize {
        self.descent.steps()
    }

    pub fn device(&self) -> &Device {
        self.descent.device()
    }

    /// The encoding half as it is now. `epoch` is named in the error if it is not finite.
    pub fn encoder(&mut self, epoch: usize) -> Result<Dense> {
        let mut network = sigmoid_layers(vec![Dense::zeroed(self.inputs[Field::Inputs].width, self.units)?]);
        self.descent.read_parameters(&mut network)?;
        if network.is_finite() { Ok(network.layers.remove(0)) } else { Err(Error::Diverged { epoch }) }
    }
}

impl Learner for LayerLearner {
    fn descent(&mut self) -> &mut Descent {
        &mut self.descent
    }

    fn add_gradient(&mut self, rows: &[u32]) -> Result<()> {
        self.descent.runner().run(self.pass, Minibatch::new(&self.inputs, rows, Key(0)))
    }
}

/// An encoder with these layers.
pub(super) fn sigmoid_layers(layers: Vec<Dense>) -> Network {
    Network { layers, activation: Activation::Sigmoid, activated_last: true }
}

/// The codes that the next layer learns from.
pub(super) fn encode(encoder: &Network, inputs: &Examples, device: &Device) -> Result<Arc<Examples>> {
    let codes = Inference::outputs_of(encoder, inputs, device)?;
    Ok(Arc::new(Examples::of(Table::new(codes, encoder.outputs()))))
}

/// One autoencoder's tensors and pass. The decoder's bias starts where it reconstructs the mean input.
fn tensors_and_pass(encoder: &Dense, inputs: &Table, loss: Loss, contraction: f64) -> Result<(Vec<Tensor>, Pass)> {
    let mut sums = vec![0.0; inputs.width];
    for row in inputs.values.chunks_exact(inputs.width) {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    let means = sums.into_iter().map(|sum| (sum * inputs.width as f64 / inputs.values.len() as f64) as f32);
    let logit = |mean: f32| (mean.clamp(1e-3, 0.999).recip() - 1.0).recip().ln();
    let bias = means.map(|mean| if loss == Loss::Bernoulli { logit(mean) } else { mean }).collect();

    let (mut tensors, learning) = (Vec::new(), Learning::Optimised(1.0));
    let layer = encoder.add_to(&mut tensors, learning)?;
    let decoder = Layer { bias: Tensor::vector(bias, learning).add_to(&mut tensors), tied: true, ..layer };
    let widths = vec![inputs.width, encoder.outputs(), inputs.width];
    let autoencoder =
        NetworkTensors { layers: vec![layer, decoder], widths, activation: Activation::Sigmoid, activated_last: false };
    Ok((tensors, contractive_pass(&autoencoder, loss, contraction as f32)))
}

#[cfg(test)]
mod tests;
