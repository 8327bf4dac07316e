//! Multilayer perceptrons: their weights, and the passes through them.

mod init;
mod passes;
mod state_dict;

pub(crate) use passes::{NetworkBuffers, NetworkTensors};

use crate::op::{Activation, Layer, Learning, Tensor};

/// y = Wz + b.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Dense {
    /// Outputs × inputs.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Dense {
    pub fn zeroed(inputs: usize, outputs: usize) -> Self {
        Self { weights: vec![0.0; outputs * inputs], bias: vec![0.0; outputs] }
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn inputs(&self) -> usize {
        self.weights.len() / self.bias.len()
    }

    /// Zeroes the weights from these inputs. An input that never varied in training then has no effect by chance.
    pub fn mute(&mut self, inputs: &[usize]) {
        let width = self.inputs();
        for row in self.weights.chunks_exact_mut(width) {
            inputs.iter().for_each(|&input| row[input] = 0.0);
        }
    }

    pub fn add_to(&self, tensors: &mut Vec<Tensor>, learning: Learning) -> Layer {
        let weights = Tensor { outputs: self.outputs(), inputs: self.inputs(), values: self.weights.clone(), learning };
        let weights = weights.add_to(tensors);
        Layer { weights, bias: Tensor::vector(self.bias.clone(), learning).add_to(tensors), tied: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    pub layers: Vec<Dense>,
    pub activation: Activation,
    /// Whether the last layer is activated too, as an encoder's is.
    pub activated_last: bool,
}

impl Network {
    pub fn inputs(&self) -> usize {
        self.layers[0].inputs()
    }

    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].outputs()
    }

    /// The inputs, and then each layer's outputs.
    pub fn widths(&self) -> Vec<usize> {
        [self.inputs()].into_iter().chain(self.layers.iter().map(Dense::outputs)).collect()
    }

    pub fn parameter_count(&self) -> usize {
        self.layers.iter().map(|layer| layer.weights.len() + layer.bias.len()).sum()
    }

    pub fn is_finite(&self) -> bool {
        self.layers.iter().all(|layer| layer.weights.iter().chain(&layer.bias).all(|value| value.is_finite()))
    }

    /// Takes the leading values, laid out as [`Network::add_to`] lays out tensors.
    pub fn set_parameters(&mut self, values: &[f64]) {
        let parameters = self.layers.iter_mut().flat_map(|layer| layer.weights.iter_mut().chain(&mut layer.bias));
        parameters.zip(values).for_each(|(parameter, &value)| *parameter = value as f32);
    }

    /// Adds each layer's weights and then its bias. `learning` is given the layer's number.
    pub fn add_to(&self, tensors: &mut Vec<Tensor>, learning: impl Fn(usize) -> Learning) -> NetworkTensors {
        NetworkTensors {
            layers: self.layers.iter().enumerate().map(|(at, layer)| layer.add_to(tensors, learning(at))).collect(),
            widths: self.widths(),
            activation: self.activation,
            activated_last: self.activated_last,
        }
    }

    pub fn add_frozen_to(&self, tensors: &mut Vec<Tensor>) -> NetworkTensors {
        self.add_to(tensors, |_| Learning::Frozen)
    }
}
