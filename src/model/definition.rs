//! What a model and an encoder have in common: a network, its preprocessing and its data's columns.

use crate::error::ensure;
use crate::network::{Network, NetworkBuffers};
use crate::op::random::Key;
use crate::op::{Activation, Examples, Field, Loss, Slabs};
use crate::preprocess::Preprocessing;
use crate::runner::Inference;
use crate::store::{Container, pack};
use crate::{Dataset, Recipe, Result, Schema, Task};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ModelDefinition {
    pub network: Network,
    pub preprocessing: Preprocessing,
    pub schema: Schema,
    /// How a model was trained. Encoders and the models of version 0.1.0 have none.
    pub recipe: Option<Recipe>,
}

#[derive(Serialize, Deserialize)]
struct About {
    activation: Activation,
    preprocessing: Preprocessing,
    schema: Schema,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recipe: Option<Recipe>,
}

fn kind(is_encoder: bool) -> &'static str {
    if is_encoder { "encoder" } else { "model" }
}

impl ModelDefinition {
    /// The schema takes its scale from the preprocessing, so that a model refuses the same data once it is stored.
    pub fn new(network: Network, preprocessing: Preprocessing, schema: Schema) -> Self {
        Self { network, schema: Schema { scale: preprocessing.scale(), ..schema }, preprocessing, recipe: None }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { network, preprocessing, schema, recipe } = self;
        let about = About {
            activation: network.activation,
            preprocessing: preprocessing.clone(),
            schema: schema.clone(),
            recipe: recipe.clone(),
        };
        pack(kind(network.activated_last), &about, &network.state_dict())
    }

    pub fn unpack(file: &Container, is_encoder: bool) -> Result<Self> {
        let About { activation, preprocessing, schema, recipe } = file.about(kind(is_encoder))?;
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
        Ok(Self { recipe, ..Self::new(network, preprocessing, schema) })
    }

    /// A copy, or an error where there is no memory for one.
    pub fn try_clone(&self) -> Result<Self> {
        let (preprocessing, schema) = (self.preprocessing.clone(), self.schema.clone());
        Ok(Self { network: self.network.try_clone()?, preprocessing, schema, recipe: self.recipe.clone() })
    }

    pub fn loss(&self) -> Loss {
        if self.schema.task == Some(Task::Classify) { Loss::Softmax } else { Loss::Squared }
    }

    /// The same function, with the smoothing folded into the first layer.
    pub fn folded(&self) -> Result<Self> {
        let mut folded = self.try_clone()?;
        if let Some(blur) = self.preprocessing.blur() {
            blur.fold_into(&mut folded.network.layers[0].weights);
            folded.preprocessing.smoothing = 0.0;
        }
        Ok(folded)
    }

    /// The start of a pass through the network: it has the network's buffers, with the examples in slab 0 of the input.
    pub fn inference(&self) -> Result<(Inference, NetworkBuffers)> {
        let mut inference = Inference::new(Key(0));
        let network = self.network.add_frozen_to(&mut inference.tensors)?.add_buffers(&mut inference.pass);
        network.gather(&mut inference.pass, Field::Inputs, Slabs::PRIMAL);
        Ok((inference, network))
    }

    /// The inputs alone, ready for the network.
    pub fn inputs_of(&self, part: Dataset, threads: usize) -> Examples {
        Examples::of(self.preprocessing.points(part.inputs, threads))
    }
}
