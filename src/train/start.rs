//! The network, preprocessing and classes that a run starts with.

use super::{Recipe, Trainer};
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::network::{Dense, Network};
use crate::preprocess::Preprocessing;
use crate::store::{Container, open};
use crate::{Activation, Dataset, Encoder, Error, Result, Schema, Task};
use std::fmt::Debug;
use std::path::Path;

#[derive(Clone)]
pub(super) enum Start {
    Model(Box<ModelDefinition>),
    /// From PyTorch, whose files do not say what the activation is.
    Weights(Network),
}

impl Start {
    pub fn load(path: &Path) -> Result<Self> {
        open(path, |bytes| match Container::new(bytes)? {
            file if file.is_ours() => Ok(Self::Model(Box::new(ModelDefinition::unpack(&file, false)?))),
            file => Network::from_state_dict(&file, Activation::default()).map(Self::Weights),
        })
    }
}

/// Settles a choice that the starting point has already made.
fn inherit<T: PartialEq + Debug>(choice: &mut Option<T>, value: T, what: &str) -> Result<()> {
    if let Some(chosen) = choice.as_ref().filter(|&chosen| *chosen != value) {
        return Err(Error::setting(
            None,
            format!("{what} is {value:?} in the model or encoder to start from, so it cannot be {chosen:?}"),
        ));
    }
    *choice = Some(value);
    Ok(())
}

impl Trainer<'_> {
    /// The model or encoder whose preprocessing is kept.
    fn predecessor(&self) -> Option<&ModelDefinition> {
        match &self.start {
            Some(Start::Model(definition)) => Some(definition),
            _ => self.encoder.as_ref().map(|encoder| &encoder.definition),
        }
    }

    /// The encoder, unless none of its tangents are wanted.
    pub(super) fn tangent_encoder(&self) -> Option<&Encoder> {
        self.encoder.as_ref().filter(|_| self.choices.encoder_tangents != Some(0))
    }

    /// Whether the network is the encoder with an output layer on top.
    pub(super) fn builds_on_encoder(&self) -> bool {
        let Some(ModelDefinition { network, .. }) = self.encoder.as_ref().map(|encoder| &encoder.definition) else {
            return false;
        };
        self.start.is_none()
            && self.choices.hidden.as_ref().is_none_or(|hidden| *hidden == network.widths()[1..])
            && self.choices.activation.is_none_or(|activation| activation == network.activation)
    }

    /// Fills in the choices that the starting point fixes, and refuses any that contradict it.
    pub(super) fn inherit_choices(&mut self, data: &mut Dataset) -> Result<()> {
        let mut choices = self.choices.clone();
        if let Some(definition) = self.predecessor() {
            definition.schema.check_inputs(data, "the training set")?;
            data.shape = data.shape.or(definition.schema.shape);
            inherit(&mut choices.normalize, definition.preprocessing.normalized, "normalisation")?;
            inherit(&mut choices.smooth, definition.preprocessing.smoothing, "smoothing")?;
        }
        let hidden = |network: &Network| network.widths()[1..network.layers.len()].to_vec();
        match (&self.start, &self.encoder) {
            (Some(Start::Model(definition)), encoder) => {
                let scaled_alike =
                    |other: &ModelDefinition| other.preprocessing.inputs == definition.preprocessing.inputs;
                let suits = encoder.as_ref().is_none_or(|encoder| {
                    scaled_alike(&encoder.definition) && encoder.schema().inputs == definition.schema.inputs
                });
                ensure!(
                    suits,
                    Setting(None),
                    "the encoder and the model to start from normalise their inputs differently"
                );
                inherit(&mut choices.activation, definition.network.activation, "the activation")?;
                inherit(&mut choices.hidden, hidden(&definition.network), "the list of hidden widths")?;
            }
            (Some(Start::Weights(network)), _) => {
                inherit(&mut choices.normalize, false, "normalisation")?;
                inherit(&mut choices.smooth, 0.0, "smoothing")?;
                inherit(&mut choices.hidden, hidden(network), "the list of hidden widths")?;
            }
            (None, Some(encoder)) if self.builds_on_encoder() => {
                choices.activation = Some(encoder.definition.network.activation);
                choices.hidden = Some(encoder.definition.network.widths()[1..].to_vec());
            }
            (None, _) => {}
        }
        self.choices = choices;
        Ok(())
    }

    /// The model before its first step. The data's classes are renumbered as its outputs.
    pub(super) fn first_model(&self, recipe: &Recipe, data: &mut Dataset) -> Result<ModelDefinition> {
        let schema = match &self.start {
            Some(Start::Model(definition)) => Schema { shape: data.shape, ..definition.schema.clone() },
            Some(Start::Weights(network)) => schema_for(network, data)?,
            None => data.schema(),
        };
        schema.check(data, "the training set")?;
        schema.renumber(data, |class| Err(Error::Data(format!("the model to start from has no class `{class}`"))))?;
        ensure!(
            schema.classes.len() != 1,
            Data,
            "every example has the class `{}`; at least two are needed",
            schema.classes[0]
        );

        data.check_axes(recipe.invariant.iter().chain(&recipe.augment), recipe.normalize, recipe.smoothing)?;
        let mut preprocessing = Preprocessing::fit(data, recipe.normalize, recipe.smoothing)?;
        if let Some(kept) = self.predecessor().map(|definition| definition.preprocessing.clone()) {
            let targets = if self.start.is_some() { kept.targets } else { preprocessing.targets };
            preprocessing = Preprocessing { targets, shape: data.shape, ..kept };
        }

        let network = match (&self.start, &self.encoder) {
            (Some(Start::Model(definition)), _) => definition.network.clone(),
            (Some(Start::Weights(network)), _) => Network { activation: recipe.activation, ..network.clone() },
            (None, Some(encoder)) if recipe.on_encoder => {
                let mut network = Network { activated_last: false, ..encoder.definition.network.clone() };
                network.layers.push(Dense::zeroed(network.outputs(), schema.outputs));
                network
            }
            (None, _) => {
                let widths = [&[schema.inputs], &recipe.hidden[..], &[schema.outputs]].concat();
                let mut network = Network::random(&widths, recipe.activation, recipe.seed)?;
                network.layers[0].mute(&data.inputs.constant_columns());
                network
            }
        };
        Ok(ModelDefinition::new(network, preprocessing, schema))
    }
}

/// The data's schema, for a network that comes with none.
fn schema_for(network: &Network, data: &Dataset) -> Result<Schema> {
    let (mut schema, widths) = (data.schema(), network.widths());
    let is_output = |class: &String| class.parse().is_ok_and(|number: usize| number < network.outputs());
    if schema.task == Some(Task::Classify) && schema.classes.iter().all(is_output) {
        schema.classes = (0..network.outputs()).map(|class| class.to_string()).collect();
        schema.outputs = network.outputs();
    }
    ensure!(
        (schema.inputs, schema.outputs) == (network.inputs(), network.outputs()),
        Data,
        "the network to start from has the widths {widths:?}, but the data has {} inputs and needs {} outputs",
        schema.inputs,
        schema.outputs
    );
    Ok(schema)
}
