//! What a run starts from: random weights, an earlier model, PyTorch's weights or an encoder.

use super::Checksum;
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::network::{Dense, Network};
use crate::preprocess::{Preprocessing, usual_frequency};
use crate::store::{Container, open};
use crate::{Activation, Dataset, Encoder, Error, Model, Recipe, Result, Schema, Settings, Task};
use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

/// Clones share the weights.
#[derive(Clone, Debug, Default)]
pub(crate) struct Start {
    initial: Option<Arc<Initial>>,
    encoder: Option<Arc<Encoder>>,
}

#[derive(Debug)]
enum Initial {
    Model(Box<ModelDefinition>),
    /// From PyTorch, whose files do not say what the activation is.
    Weights(Network),
}

impl Start {
    pub fn with_model(self, model: &Model) -> Self {
        Self { initial: Some(Arc::new(Initial::Model(Box::new(model.definition.clone())))), ..self }
    }

    pub fn with_file(self, path: &Path) -> Result<Self> {
        let initial = open(path, |bytes| match Container::new(bytes)? {
            file if file.is_ours() => Ok(Initial::Model(Box::new(ModelDefinition::unpack(&file, false)?))),
            file => Network::from_state_dict(&file, Activation::default()).map(Initial::Weights),
        })?;
        Ok(Self { initial: Some(Arc::new(initial)), ..self })
    }

    pub fn with_encoder(self, encoder: &Encoder) -> Self {
        Self { encoder: Some(Arc::new(encoder.clone())), ..self }
    }

    pub fn encoder(&self) -> Option<&Encoder> {
        self.encoder.as_deref()
    }

    /// A checksum of the weights.
    pub fn fingerprint(&self) -> u64 {
        let mut checksum = Checksum::default();
        let encoder = self.encoder().map(|encoder| &encoder.definition.network);
        self.initial_network().into_iter().chain(encoder).for_each(|network| checksum.add_network(network));
        checksum.value()
    }

    fn initial_network(&self) -> Option<&Network> {
        self.initial.as_deref().map(|initial| match initial {
            Initial::Model(model) => &model.network,
            Initial::Weights(network) => network,
        })
    }

    /// The model or encoder whose preprocessing the new model keeps.
    fn predecessor(&self) -> Option<&ModelDefinition> {
        match self.initial.as_deref() {
            Some(Initial::Model(model)) => Some(model),
            _ => self.encoder().map(|encoder| &encoder.definition),
        }
    }

    /// Whether the run goes on from given weights.
    pub fn has_weights(&self) -> bool {
        self.initial.is_some()
    }

    /// Whether the starting point decides how the inputs are normalised and smoothed.
    pub fn fixes_preprocessing(&self) -> bool {
        self.initial.is_some() || self.encoder.is_some()
    }

    /// The frequency of a sine network that starts from random weights. Any other network refuses one.
    pub(super) fn frequency(&self, recipe: &Recipe, data: &Dataset) -> Result<Option<f64>> {
        let is_sine = recipe.activation == Activation::Sine && !recipe.hidden.is_empty();
        let is_random = self.initial.is_none() && !recipe.on_encoder;
        if is_sine && is_random {
            return recipe.frequency.map_or_else(|| usual_frequency(data, recipe.normalize), Ok).map(Some);
        }
        let needed = if is_sine { "random starting weights" } else { "hidden layers with the activation `sine`" };
        ensure!(recipe.frequency.is_none(), Setting("frequency"), "a frequency needs {needed}; leave it out");
        Ok(None)
    }

    /// The encoder's network, if the new network is to be that with an output layer on top.
    pub(super) fn encoder_to_build_on(&self, settings: &Settings) -> Option<&Network> {
        self.encoder().map(|encoder| &encoder.definition.network).filter(|network| {
            self.initial.is_none()
                && settings.hidden.as_ref().is_none_or(|hidden| *hidden == network.widths()[1..])
                && settings.activation.is_none_or(|activation| activation == network.activation)
        })
    }

    /// The user's settings, with those added that the starting point fixes. A setting that contradicts it is refused.
    pub(super) fn complete(&self, given: &Settings) -> Result<Settings> {
        let mut settings = given.clone();
        if let Some(ModelDefinition { preprocessing, .. }) = self.predecessor() {
            inherit(&mut settings.normalize, preprocessing.normalized, "normalize")?;
            inherit(&mut settings.smooth, preprocessing.smoothing, "smooth")?;
        }
        if let Some(network) = self.initial_network() {
            inherit(&mut settings.hidden, network.widths()[1..network.layers.len()].to_vec(), "hidden")?;
        }
        match self.initial.as_deref() {
            Some(Initial::Model(model)) => {
                let suits = self.encoder().is_none_or(|Encoder { definition: encoder, .. }| {
                    encoder.preprocessing.inputs == model.preprocessing.inputs
                        && encoder.schema.inputs == model.schema.inputs
                });
                ensure!(
                    suits,
                    Setting("encoder"),
                    "the encoder and the model to start from normalise their inputs differently"
                );
                inherit(&mut settings.activation, model.network.activation, "activation")?;
            }
            Some(Initial::Weights(_)) => {
                inherit(&mut settings.normalize, false, "normalize")?;
                inherit(&mut settings.smooth, 0.0, "smooth")?;
            }
            None => {}
        }
        if let Some(network) = self.encoder_to_build_on(given) {
            (settings.activation, settings.hidden) = (Some(network.activation), Some(network.widths()[1..].to_vec()));
        }
        Ok(settings)
    }

    /// The columns, geometry and classes of the model that this data will train.
    pub(super) fn schema_for(&self, data: &Dataset) -> Result<Schema> {
        let earlier = self.predecessor().map(|predecessor| &predecessor.schema);
        earlier.map_or(Ok(()), |schema| schema.check_inputs(data, "the training set"))?;
        let schema = match self.initial.as_deref() {
            Some(Initial::Model(model)) => model.schema.clone(),
            Some(Initial::Weights(network)) => schema_for_weights(network, data)?,
            None => data.schema(),
        };
        Ok(Schema { shape: data.shape.or(earlier.and_then(|schema| schema.shape)), ..schema })
    }

    /// The new model's preprocessing. An earlier model's is kept whole, and an encoder's is kept for the inputs.
    pub(super) fn preprocessing(&self, data: &Dataset, recipe: &Recipe) -> Result<Preprocessing> {
        let fit = || Preprocessing::fit(data, recipe.normalize, recipe.smoothing);
        let Some(kept) = self.predecessor().map(|predecessor| predecessor.preprocessing.clone()) else { return fit() };
        let targets = if self.initial.is_some() { kept.targets } else { fit()?.targets };
        Ok(Preprocessing { targets, shape: data.shape, ..kept })
    }

    /// The network before its first step. Random weights are zero from the inputs that never vary.
    pub(super) fn network(&self, recipe: &Recipe, schema: &Schema, constant_inputs: &[usize]) -> Result<Network> {
        if let Some(network) = self.initial_network() {
            return Ok(Network { activation: recipe.activation, ..network.try_clone()? });
        }
        if let Some(encoder) = self.encoder().filter(|_| recipe.on_encoder) {
            let mut network = Network { activated_last: false, ..encoder.definition.network.try_clone()? };
            network.layers.push(Dense::zeroed(network.outputs(), schema.outputs)?);
            return Ok(network);
        }
        let widths = [&[schema.inputs], &recipe.hidden[..], &[schema.outputs]].concat();
        let mut network = Network::random(&widths, recipe.activation, recipe.seed)?;
        network.layers[0].scale_weights((recipe.start_scale * recipe.frequency.unwrap_or(1.0)) as f32);
        network.layers[0].mute(constant_inputs);
        Ok(network)
    }
}

/// Gives a setting the value that the starting point has, unless the user gave it another.
fn inherit<T: PartialEq + Debug>(setting: &mut Option<T>, value: T, name: &'static str) -> Result<()> {
    if let Some(given) = setting.as_ref().filter(|&given| *given != value) {
        let problem = format!("the model or encoder to start from has {name} = {value:?}, so it cannot be {given:?}");
        return Err(Error::setting(name, problem));
    }
    *setting = Some(value);
    Ok(())
}

/// The data's schema, for a network that comes with none.
fn schema_for_weights(network: &Network, data: &Dataset) -> Result<Schema> {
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
