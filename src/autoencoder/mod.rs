//! Stacked contractive autoencoders, trained one after the other.

use crate::backend::{Minibatch, Reuse, Store};
use crate::data::Targets;
use crate::device::Job;
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::network::{Dense, Network, NetworkTensors};
use crate::objective::contractive_pass;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Field, Layer, Learning, Loss, Pass, Table, Tensor};
use crate::preprocess::Preprocessing;
use crate::train::feed::Feed;
use crate::train::{check_epochs, check_weight};
use crate::{Activation, Dataset, Device, Encoder, Error, IntoDataset, Optimizer, Result, Schedule, Terms};
use std::ops::ControlFlow;

/// The least number of steps for a layer, where the number of epochs is not given.
const LEAST_STEPS: usize = 1000;

/// Trains an [`Encoder`] on unlabelled examples: contractive autoencoders with tied weights and sigmoid units (Rifai
/// et al. 2011). Reconstruction is by cross-entropy where the normalised inputs lie in [0, 1], and else by squared error.
///
/// ```
/// use tangentprop::{Autoencoder, Device};
///
/// let ring = ndarray::Array2::from_shape_fn((100, 2), |(at, axis)| (at as f64 + 1.57 * axis as f64).cos());
/// let encoder = Autoencoder { hidden: vec![8], ..Autoencoder::default() }.fit(ring.view(), &Device::auto())?;
/// assert_eq!(encoder.tangents(ring.view(), 1)?.dim(), (100, 1, 2));
/// # Ok::<(), tangentprop::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Autoencoder {
    /// Each layer's width. With none, as by default, they are 1000 and 500, or fewer for under 200 inputs.
    pub hidden: Vec<usize>,
    /// Each layer's weight on ‖∂h/∂x‖²_F, by default 0.5 and 1. The last one serves any further layers.
    pub contraction: Vec<f64>,
    /// For each layer; by default 12, or more for a small set.
    pub epochs: Option<usize>,
    /// The number of examples in a step.
    pub batch: usize,
    /// Adam's rate at the start of each layer's cosine decay; by default 0.01, or less for a wide layer with squared error.
    pub learning_rate: Option<f64>,
    /// Whether inputs are normalised.
    pub normalize: bool,
    /// The same seed, device and thread count give the same bits.
    pub seed: u64,
}

impl Default for Autoencoder {
    fn default() -> Self {
        let (hidden, contraction) = (Vec::new(), vec![0.5, 1.0]);
        Self { hidden, contraction, epochs: None, batch: 200, learning_rate: None, normalize: true, seed: 0 }
    }
}

/// One epoch of one layer of an [`Autoencoder`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LayerEpoch {
    /// Counted from 1.
    pub layer: usize,
    /// How many layers there are.
    pub layers: usize,
    /// Counted from 1.
    pub number: usize,
    /// How many epochs each layer takes.
    pub epochs: usize,
    /// The mean reconstruction error and contraction term.
    pub terms: Terms,
}

impl Autoencoder {
    /// Trains each layer in turn. Any targets are ignored.
    pub fn fit<'a>(&self, data: impl IntoDataset<'a>, device: &Device) -> Result<Encoder> {
        self.fit_with(data, device, |_| ControlFlow::Continue(()))
    }

    /// The same, reporting each epoch. Breaking ends it with [`Error::Interrupted`].
    pub fn fit_with<'a>(
        &self,
        data: impl IntoDataset<'a>,
        device: &Device,
        mut report: impl FnMut(&LayerEpoch) -> ControlFlow<()>,
    ) -> Result<Encoder> {
        let data = Dataset { targets: Targets::None, ..data.into_dataset()?.into_owned() };
        let widths = self.widths(data.input_count());
        self.check(&widths)?;
        data.check_strays("the training set")?;
        data.check_axes([], self.normalize, 0.0)?;
        let (schema, preprocessing) = (data.schema(), Preprocessing::fit(&data, self.normalize, 0.0)?);
        let mut examples = Examples::of(preprocessing.points(data.inputs, device.threads()));

        let steps = self.epochs(examples.len()) * examples.len().div_ceil(self.batch);
        let weights: usize = widths.windows(2).map(|pair| pair[0] * pair[1]).sum();
        let flops = 10.0 * weights as f64 * (self.epochs(examples.len()) * examples.len()) as f64;
        let job = Job { flops, steps: steps * (widths.len() - 1), numbers: examples.numbers() };
        let mut network = Network { layers: Vec::new(), activation: Activation::Sigmoid, activated_last: true };
        // How many layers the examples have been through. If the CPU has to take over, it repeats one layer at most.
        let mut encoded = 0;
        let device = device.run(job, |device| {
            for at in network.layers.len()..widths.len() - 1 {
                if encoded < at {
                    (examples, encoded) = (encode(&network.layers[encoded], &examples, device)?, at);
                }
                network.layers.push(self.fit_layer(&widths, at, &examples, device, &mut report)?);
            }
            Ok(device.clone())
        })?;
        Ok(Encoder { definition: ModelDefinition::new(network, preprocessing, schema), device })
    }

    fn widths(&self, inputs: usize) -> Vec<usize> {
        let first = (5 * inputs).clamp(32, 1000);
        if self.hidden.is_empty() { vec![inputs, first, first / 2] } else { [&[inputs], &self.hidden[..]].concat() }
    }

    fn check(&self, widths: &[usize]) -> Result<()> {
        ensure!(!self.contraction.is_empty(), Setting(None), "an encoder needs a weight for its contraction");
        ensure!(self.batch > 0, Setting(None), "a batch needs at least one example");
        Network::check_widths(widths)?;
        self.contraction.iter().try_for_each(|&weight| check_weight("the contraction", weight))?;
        check_weight("the learning rate", self.learning_rate.unwrap_or(0.0))?;
        self.epochs.map_or(Ok(()), check_epochs)
    }

    fn epochs(&self, examples: usize) -> usize {
        self.epochs.unwrap_or(LEAST_STEPS.div_ceil(examples.div_ceil(self.batch)).max(12))
    }

    fn fit_layer(
        &self,
        widths: &[usize],
        at: usize,
        examples: &Examples,
        device: &Device,
        report: &mut impl FnMut(&LayerEpoch) -> ControlFlow<()>,
    ) -> Result<Dense> {
        let (inputs, seed) = (&examples[Field::Inputs], self.seed.wrapping_add((at as u64) << 32));
        let mut encoder = Network::random(&widths[at..at + 2], Activation::Sigmoid, seed)?;
        let loss =
            if inputs.values.iter().all(|value| (0.0..=1.0).contains(value)) { Loss::Bernoulli } else { Loss::Squared };
        // A step moves every unit's part of a linear reconstruction the same way, so many units need small steps.
        let usual_rate = if loss == Loss::Squared { (widths[at + 1] as f64).recip().min(0.01) } else { 0.01 };
        let learning_rate = self.learning_rate.unwrap_or(usual_rate);
        let (tensors, pass) =
            plan(&encoder.layers[0], inputs, loss, self.contraction[at.min(self.contraction.len() - 1)]);
        let (batch, epochs) = (self.batch.min(examples.len()), self.epochs(examples.len()));
        let mut engine = device.engine(&tensors)?;
        let pass = engine.load(pass, examples, batch, Reuse::Often)?;
        let mut feed = Feed::new((0..examples.len() as u32).collect(), batch, Key::new(seed, Stream::Shuffle));
        let per_epoch = feed.steps_per_round();
        for number in 1..=epochs {
            for step in (number - 1) * per_epoch..number * per_epoch {
                engine.run(pass, Minibatch::new(examples, feed.rows(step), Key(0)))?;
                let rate = learning_rate * Schedule::Cosine.factor(step, epochs * per_epoch);
                engine.update(Optimizer::Adam.update(step, rate, 0.0))?;
            }
            let terms = Terms::default().plus((per_epoch as f64).recip(), engine.take_terms()?);
            if !terms.objective.is_finite() {
                return Err(Error::Diverged { epoch: number });
            }
            if report(&LayerEpoch { layer: at + 1, layers: widths.len() - 1, number, epochs, terms }).is_break() {
                return Err(Error::Interrupted);
            }
        }
        encoder.set_parameters(&engine.read(Store::Values)?);
        if encoder.is_finite() { Ok(encoder.layers.remove(0)) } else { Err(Error::Diverged { epoch: epochs }) }
    }
}

/// One autoencoder's tensors and pass. The decoder's bias starts where it reconstructs the mean input.
fn plan(encoder: &Dense, inputs: &Table, loss: Loss, contraction: f64) -> (Vec<Tensor>, Pass) {
    let mut sums = vec![0.0; inputs.width];
    for row in inputs.values.chunks_exact(inputs.width) {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    let means = sums.into_iter().map(|sum| (sum * inputs.width as f64 / inputs.values.len() as f64) as f32);
    let logit = |mean: f32| (mean.clamp(1e-3, 0.999).recip() - 1.0).recip().ln();
    let bias = means.map(|mean| if loss == Loss::Bernoulli { logit(mean) } else { mean }).collect();

    let (mut tensors, learning) = (Vec::new(), Learning::Optimised(1.0));
    let layer = encoder.add_to(&mut tensors, learning);
    let decoder = Layer { bias: Tensor::vector(bias, learning).add_to(&mut tensors), tied: true, ..layer };
    let widths = vec![inputs.width, encoder.outputs(), inputs.width];
    let stack =
        NetworkTensors { layers: vec![layer, decoder], widths, activation: Activation::Sigmoid, activated_last: false };
    (tensors, contractive_pass(&stack, loss, contraction as f32))
}

/// The codes that the next layer learns from.
fn encode(layer: &Dense, examples: &Examples, device: &Device) -> Result<Examples> {
    let network = Network { layers: vec![layer.clone()], activation: Activation::Sigmoid, activated_last: true };
    let mut tensors = Vec::new();
    let pass = network.add_frozen_to(&mut tensors).prediction();
    let mut engine = device.engine(&tensors)?;
    let (pass, rows) =
        (engine.load(pass, examples, examples.len(), Reuse::Never)?, (0..examples.len() as u32).collect::<Vec<_>>());
    let codes = engine.collect(pass, Minibatch::new(examples, &rows, Key(0)))?.remove(0);
    Ok(Examples::of(Table::new(codes, layer.outputs())))
}

#[cfg(test)]
mod tests;
