//! Which of the many networks that fit a few examples is preferred: the one with the least ‖θ‖, where each parameter is
//! its entry of θ times a scale.

use crate::Result;
use crate::network::Network;
use crate::op::Activation;
use crate::op::random::{Key, Stream};
use crate::train::PreparedData;

/// The standard deviation of the hidden biases at the start.
const BIAS_SPREAD: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Prior {
    /// The scale of the first layer's weights. A small one favours functions that bend slowly.
    pub input_scale: f64,
    /// The scale of the last layer. With a large one, the hidden units need to bend only a little.
    pub output_scale: f64,
    /// Each input's weights also get the size of its slopes to this power, so that the inputs which matter little bend
    /// the function least.
    pub relevance: f64,
    /// The first layer's θ starts with this standard deviation, over the square root of the number of inputs.
    pub first_spread: f64,
    /// α in ½‖r‖² + ½α‖θ‖² falls geometrically from the first of these to the second.
    pub decays: [f64; 2],
}

impl Prior {
    /// For a network that the user names.
    pub const USUAL: Self =
        Self { input_scale: 0.6, output_scale: 5.0, relevance: 0.5, first_spread: 0.6, decays: [0.1, 1e-8] };

    /// The same for a sine network of this frequency.
    pub fn at_frequency(self, frequency: Option<f64>) -> Self {
        Self { input_scale: self.input_scale * frequency.unwrap_or(1.0), ..self }
    }

    /// α in one of so many iterations, counted from 0.
    pub fn decay(&self, iteration: usize, iterations: usize) -> f64 {
        let [first, last] = self.decays;
        last * (first / last).powf((iterations - 1 - iteration) as f64 / (iterations - 1).max(1) as f64)
    }

    /// Each parameter's scale.
    pub(super) fn scales(&self, network: &Network, data: &PreparedData) -> Vec<f64> {
        let relevance: Vec<f64> =
            (0..network.inputs()).map(|axis| data.slope_sizes.axis(axis).powf(self.relevance)).collect();
        let typical = (relevance.iter().map(|one| one * one).sum::<f64>() / relevance.len() as f64).sqrt();
        let mut scales = Vec::new();
        for (at, layer) in network.layers.iter().enumerate() {
            let scale = if at + 1 == network.layers.len() { self.output_scale } else { 1.0 };
            let of_input = |input: usize| if at == 0 { self.input_scale * relevance[input] / typical } else { 1.0 };
            scales.extend((0..layer.weights.len()).map(|weight| scale * of_input(weight % layer.inputs())));
            scales.extend(std::iter::repeat_n(scale, layer.outputs()));
        }
        scales
    }

    /// Random starting weights for a network like this one.
    pub fn sample(&self, like: &Network, data: &PreparedData, seed: u64) -> Result<Network> {
        let mut network = Network::random(&like.widths(), Activation::Silu, seed)?;
        let hidden = network.layers.len() - 1;
        for (at, layer) in network.layers[..hidden].iter_mut().enumerate() {
            let key = Key::new(seed, Stream::Weights).fork(at).fork(1);
            layer.bias = (0..layer.outputs()).map(|unit| BIAS_SPREAD * 3f32.sqrt() * key.uniform(unit)).collect();
        }
        network.layers[0].weights.iter_mut().for_each(|weight| *weight *= self.first_spread as f32);
        network.layers[0].mute(&data.constant_inputs);
        let scales = self.scales(&network, data);
        network.parameters_mut().zip(scales).for_each(|(parameter, scale)| *parameter *= scale as f32);
        Ok(Network { activation: like.activation, ..network })
    }
}
