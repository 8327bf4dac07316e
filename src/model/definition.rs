//! What a model and an encoder have in common: a network, its preprocessing and its data's columns.

use crate::error::ensure;
use crate::network::{Network, NetworkBuffers};
use crate::op::{Activation, Examples, Field, Loss, Slabs};
use crate::preprocess::{Preprocessing, Sweep};
use crate::store::{Container, pack};
use crate::{Dataset, Device, Result, Schema, Task};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ModelDefinition {
    pub network: Network,
    pub preprocessing: Preprocessing,
    pub schema: Schema,
}

#[derive(Serialize, Deserialize)]
struct About {
    activation: Activation,
    preprocessing: Preprocessing,
    schema: Schema,
}

fn kind(is_encoder: bool) -> &'static str {
    if is_encoder { "encoder" } else { "model" }
}

impl ModelDefinition {
    /// The schema takes its scale from the preprocessing, so that a model refuses the same data once it is stored.
    pub fn new(network: Network, preprocessing: Preprocessing, schema: Schema) -> Self {
        Self { network, schema: Schema { scale: preprocessing.scale(), ..schema }, preprocessing }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { network, preprocessing, schema } = self;
        let about =
            About { activation: network.activation, preprocessing: preprocessing.clone(), schema: schema.clone() };
        pack(kind(network.activated_last), &about, &network.state_dict())
    }

    pub fn unpack(file: &Container, is_encoder: bool) -> Result<Self> {
        let About { activation, preprocessing, schema } = file.about(kind(is_encoder))?;
        let network = Network { activated_last: is_encoder, ..Network::from_state_dict(file, activation)? };
        let (inputs, outputs) = (network.inputs(), network.outputs());
        let targets_agree = match schema.task {
            None => is_encoder,
            Some(Task::Classify) => schema.outputs == outputs && schema.classes.len() == outputs,
            Some(Task::Regress) => schema.outputs == outputs && [0, outputs].contains(&schema.target_names.len()),
        };
        let inputs_agree = schema.inputs == inputs
            && [0, inputs].contains(&schema.input_names.len())
            && schema.shape == preprocessing.shape;
        let agrees = inputs_agree && targets_agree && preprocessing.suits(inputs, outputs);
        ensure!(agrees, Data, "its description does not fit its weights, which have the widths {:?}", network.widths());
        Ok(Self::new(network, preprocessing, schema))
    }

    pub fn loss(&self) -> Loss {
        if self.schema.task == Some(Task::Classify) { Loss::Softmax } else { Loss::Squared }
    }

    /// The same function, with the smoothing folded into the first layer.
    pub fn folded(&self) -> Self {
        let mut folded = self.clone();
        if let Some(blur) = self.preprocessing.blur() {
            blur.fold_into(&mut folded.network.layers[0].weights);
            folded.preprocessing.smoothing = 0.0;
        }
        folded
    }

    /// A sweep that has the network wired, and the examples in slab 0 of its input.
    pub fn sweep(&self) -> (Sweep, NetworkBuffers) {
        let mut sweep = Sweep::new();
        let network = self.network.add_frozen_to(&mut sweep.tensors).add_buffers(&mut sweep.pass);
        network.gather(&mut sweep.pass, Field::Inputs, Slabs::PRIMAL);
        (sweep, network)
    }

    /// The inputs alone, ready for the network.
    pub fn inputs_of(&self, part: Dataset, device: &Device) -> Examples {
        Examples::of(self.preprocessing.points(part.inputs, device.threads()))
    }
}
