//! Training an encoder layer by layer, on the same loop as any other network.

use super::Autoencoder;
use super::layer::{LayerLearner, encode, sigmoid_layers};
use crate::data::Targets;
use crate::device::Job;
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::network::{Dense, Network};
use crate::op::Examples;
use crate::preprocess::Preprocessing;
use crate::train::checkpoint::{self, Checkpoint, Description};
use crate::train::{Checksum, EpochLoop, Learner};
use crate::{Dataset, Device, Encoder, Error, IntoDataset, Result, Terms};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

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

    /// The same, and reports each epoch. Breaking ends the run there, with the layers that have been begun.
    pub fn fit_with<'a>(
        &self,
        data: impl IntoDataset<'a>,
        device: &Device,
        mut report: impl FnMut(&LayerEpoch) -> ControlFlow<()>,
    ) -> Result<Encoder> {
        let mut training = self.start(data, device)?;
        while !training.is_finished() {
            if training.advance()?.is_some_and(|epoch| report(&epoch).is_break()) {
                break;
            }
        }
        training.finish()
    }

    /// Starts a run that the caller advances, for progress bars and checkpoints.
    pub fn start<'a>(&self, data: impl IntoDataset<'a>, device: &Device) -> Result<EncoderTraining> {
        let data = Dataset { targets: Targets::None, weights: None, ..Dataset::owned(data.into_dataset()?)? };
        let recipe = self.completed(data.len(), data.input_count())?;
        data.check_strays("the training set")?;
        data.check_axes([], self.normalize, 0.0)?;
        let mut checksum = Checksum::default();
        checksum.add_data(&data);
        let preprocessing = Preprocessing::fit(&data, self.normalize, 0.0)?;
        let finished = ModelDefinition::new(sigmoid_layers(Vec::new()), preprocessing, data.schema());
        let inputs = Arc::new(Examples::of(finished.preprocessing.points(data.inputs, device.threads())));
        let (layer, epochs) =
            LayerLearner::start(&recipe, 0, Arc::clone(&inputs), device, job(&recipe, &finished, &inputs))?;
        let record =
            Record { settings: self.clone(), recipe, fingerprint: checksum.value(), finished_layers: Vec::new() };
        Ok(EncoderTraining { record, finished, layer, epochs })
    }
}

/// An encoder's run in progress, from [`Autoencoder::start`]. It works as [`Training`](crate::Training) does.
pub struct EncoderTraining {
    record: Record,
    /// The encoder up to the layer that is being trained.
    finished: ModelDefinition,
    layer: LayerLearner,
    epochs: EpochLoop,
}

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    /// As they were given.
    settings: Autoencoder,
    /// With the defaults filled in.
    recipe: Autoencoder,
    fingerprint: u64,
    /// The terms of each finished layer's last epoch.
    finished_layers: Vec<Terms>,
}

impl Description for Record {
    const KIND: &str = "encoder checkpoint";
    const KEPT: &str = "finished_layers";
}

/// The size of the whole run, by which `auto` chooses a device.
fn job(recipe: &Autoencoder, encoder: &ModelDefinition, inputs: &Examples) -> Job {
    let (epochs, below) =
        (recipe.epochs.unwrap_or_default(), [&encoder.schema.inputs].into_iter().chain(&recipe.hidden));
    let weights: usize = below.zip(&recipe.hidden).map(|(inputs, units)| inputs * units).sum();
    Job {
        flops: 10.0 * weights as f64 * epochs as f64 * inputs.len() as f64,
        steps: (epochs * recipe.hidden.len()).saturating_mul(inputs.len().div_ceil(recipe.batch)),
        numbers: inputs.numbers(),
    }
}

impl EncoderTraining {
    /// Where it runs.
    pub fn device(&self) -> &Device {
        self.layer.device()
    }

    /// The steps taken, and the steps in the whole run.
    pub fn progress(&self) -> (usize, usize) {
        let (steps, layers) = (self.epochs.total_steps(), self.record.recipe.hidden.len());
        (steps * self.record.finished_layers.len() + self.layer.steps(), steps * layers)
    }

    /// Whether the last step of the last layer has been taken.
    pub fn is_finished(&self) -> bool {
        self.epochs.is_finished() && self.record.finished_layers.len() + 1 == self.record.recipe.hidden.len()
    }

    /// The terms of the latest epoch of each layer that has had one.
    pub fn terms(&self) -> Vec<Terms> {
        self.record
            .finished_layers
            .iter()
            .copied()
            .chain(self.epochs.history().last().map(|epoch| epoch.terms))
            .collect()
    }

    /// Takes steps for about a twentieth of a second, or to the end of an epoch, which it then returns.
    pub fn advance(&mut self) -> Result<Option<LayerEpoch>> {
        if self.epochs.is_finished() && !self.is_finished() {
            let mut top = sigmoid_layers(vec![self.layer.encoder(self.epochs.history().len())?]);
            let (terms, recipe) = (self.terms(), &self.record.recipe);
            (self.layer, self.epochs) = self.start_layer(recipe, terms.len(), &top)?;
            self.finished.network.layers.append(&mut top.layers);
            self.record.finished_layers = terms;
        }
        let Record { recipe, finished_layers, .. } = &self.record;
        Ok(self.epochs.advance(&mut self.layer)?.map(|epoch| LayerEpoch {
            layer: finished_layers.len() + 1,
            layers: recipe.hidden.len(),
            number: epoch.number,
            epochs: recipe.epochs.unwrap_or_default(),
            terms: epoch.terms,
        }))
    }

    /// Starts the layer of this number, on the current layer's inputs once they have been through `between`.
    fn start_layer(&self, recipe: &Autoencoder, number: usize, between: &Network) -> Result<(LayerLearner, EpochLoop)> {
        let (inputs, device) = (self.layer.inputs(), self.device());
        let codes = if between.layers.is_empty() { Arc::clone(inputs) } else { encode(between, inputs, device)? };
        LayerLearner::start(recipe, number, codes, device, job(recipe, &self.finished, inputs))
    }

    /// The encoder, with every layer that has been begun.
    pub fn finish(mut self) -> Result<Encoder> {
        self.finished.network.layers.push(self.layer.encoder(self.epochs.history().len().max(1))?);
        Ok(Encoder { definition: self.finished, device: self.layer.device().clone() })
    }

    /// Writes all that [`EncoderTraining::resume`] needs, whole or not at all.
    pub fn save_checkpoint(&mut self, path: impl AsRef<Path>) -> Result<()> {
        checkpoint::save(
            path.as_ref(),
            self.record.clone(),
            self.layer.descent(),
            &self.epochs,
            Some(&self.finished.network),
        )
    }

    /// Goes on from a checkpoint of a run with the same data and settings, and refuses any other. Call it before this
    /// run has finished its first layer.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Checkpoint::open(path).and_then(|saved| self.restore(saved)).map_err(Error::in_file(path))
    }

    fn restore(&mut self, mut saved: Checkpoint<Record>) -> Result<()> {
        let (record, inputs) = (saved.description().clone(), self.finished.schema.inputs);
        ensure!(
            self.record.finished_layers.is_empty(),
            Data,
            "a run that is past its first layer cannot go back to it"
        );
        ensure!(
            record.settings == self.record.settings,
            Data,
            "it is from a run with other settings: {:?}",
            record.settings
        );
        ensure!(record.fingerprint == self.record.fingerprint, Data, "it is from a run on other data");
        let (recipe, number) = (&record.recipe, record.finished_layers.len());
        let is_complete = recipe.completed(self.layer.inputs().len(), inputs).is_ok_and(|same| same == *recipe);
        ensure!(is_complete && number < recipe.hidden.len(), Data, "its recipe is damaged");

        let sizes = [&inputs].into_iter().chain(&recipe.hidden).zip(&recipe.hidden[..number]);
        let mut finished =
            sigmoid_layers(sizes.map(|(&inputs, &units)| Dense::zeroed(inputs, units)).collect::<Result<_>>()?);
        saved.read_kept(&mut finished)?;
        let (mut layer, mut epochs) = self.start_layer(recipe, number, &finished)?;
        saved.check(layer.descent(), &epochs, None)?;
        saved.restore(layer.descent(), &mut epochs)?;
        (self.record, self.finished.network, self.layer, self.epochs) = (record, finished, layer, epochs);
        Ok(())
    }
}

impl fmt::Debug for EncoderTraining {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("EncoderTraining");
        fields.field("settings", &self.record.recipe).field("progress", &self.progress()).finish_non_exhaustive()
    }
}
