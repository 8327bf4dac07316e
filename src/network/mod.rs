//! Multilayer perceptrons: their weights, and the passes through them.

mod init;
mod passes;
mod state_dict;

pub(crate) use passes::{NetworkBuffers, NetworkTensors};

use crate::Result;
use crate::memory::{copied, zeroed};
use crate::op::{Activation, Layer, Learning, Tensor};

/// The most networks in a committee.
pub(crate) const MOST_MEMBERS: usize = 64;

/// y = Wz + b.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Dense {
    /// Outputs × inputs.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Dense {
    pub fn zeroed(inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weights: zeroed(outputs * inputs)?, bias: vec![0.0; outputs] })
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn inputs(&self) -> usize {
        self.weights.len() / self.bias.len()
    }

    pub fn scale_weights(&mut self, factor: f32) {
        self.weights.iter_mut().for_each(|weight| *weight *= factor);
    }

    /// Zeroes the weights from these inputs. An input that never varied in training then has no effect by chance.
    pub fn mute(&mut self, inputs: &[usize]) {
        let width = self.inputs();
        for row in self.weights.chunks_exact_mut(width) {
            inputs.iter().for_each(|&input| row[input] = 0.0);
        }
    }

    pub fn add_to(&self, tensors: &mut Vec<Tensor>, learning: Learning) -> Result<Layer> {
        let weights =
            Tensor { outputs: self.outputs(), inputs: self.inputs(), values: copied(&self.weights)?, learning };
        let weights = weights.add_to(tensors);
        Ok(Layer { weights, bias: Tensor::vector(self.bias.clone(), learning).add_to(tensors), tied: false })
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

    /// A copy, or an error where there is no memory for one.
    pub fn try_clone(&self) -> Result<Self> {
        let copy = |layer: &Dense| Ok(Dense { weights: copied(&layer.weights)?, bias: layer.bias.clone() });
        Ok(Self { layers: self.layers.iter().map(copy).collect::<Result<_>>()?, ..*self })
    }

    /// Each layer's weights and then its bias, which is the order in which [`Network::add_to`] adds them.
    pub fn parameters(&self) -> impl Iterator<Item = f32> {
        self.layers.iter().flat_map(|layer| layer.weights.iter().chain(&layer.bias)).copied()
    }

    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        self.layers.iter_mut().flat_map(|layer| layer.weights.iter_mut().chain(&mut layer.bias))
    }

    /// Copies the parameters to the end of a list of tensors. `learning` says how the layer of each number is updated.
    pub fn add_to(&self, tensors: &mut Vec<Tensor>, learning: impl Fn(usize) -> Learning) -> Result<NetworkTensors> {
        let layers = self.layers.iter().enumerate().map(|(at, layer)| layer.add_to(tensors, learning(at)));
        Ok(NetworkTensors {
            layers: layers.collect::<Result<_>>()?,
            widths: self.widths(),
            activation: self.activation,
            activated_last: self.activated_last,
        })
    }

    pub fn add_frozen_to(&self, tensors: &mut Vec<Tensor>) -> Result<NetworkTensors> {
        self.add_to(tensors, |_| Learning::Frozen)
    }
}
