//! A network on a device with its objective and data, and single steps on it.

use super::Recipe;
use super::feed::Feed;
use super::passing::{Likeness, Purpose};
use super::trainer::Augmenter;
use crate::backend::{self, Engine, PassId, Stage, Store};
use crate::data::Matrix;
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::network::Network;
use crate::objective::Objective;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Field};
use crate::preprocess::SlopeSizes;
use crate::{Dataset, Device, Error, Model, Result, Terms};

/// The examples of one step.
#[derive(Clone, Copy, Debug)]
pub enum Batch<'a> {
    /// These of the stepper's own examples, which are already on the device.
    Rows(&'a [usize]),
    /// New examples, such as a simulator's latest, in the same units.
    Data(&'a Dataset),
}

pub(super) struct UnlabelledSet {
    pub examples: Examples,
    pub feed: Feed,
    pub pass: PassId,
}

/// The pieces of a training loop, from [`Trainer::stepper`](super::Trainer::stepper).
///
/// Parameters and gradients are flat: each layer's weights, outputs × inputs, and then its bias. They are those of the
/// network itself, which sees normalised units.
///
/// ```
/// # use {ndarray::array, tangentprop::{Batch, Dataset, Device, Trainer}};
/// # let data = Dataset::values(array![[0.0], [1.0], [2.0]].view(), array![0.5, 1.5, 2.0].view())?;
/// let mut stepper = Trainer::new(&Device::cpu()).hidden([8]).stepper(&data)?;
/// let (before, _gradient) = stepper.gradient(Batch::Rows(&[0, 1, 2]))?;
/// for _ in 0..50 {
///     stepper.step(Batch::Rows(&[0, 1, 2]), 0.01)?;
/// }
/// assert!(stepper.gradient(Batch::Data(&data))?.0.objective < before.objective);
/// let model = stepper.model()?;
/// # Ok::<(), tangentprop::Error>(())
/// ```
pub struct Stepper {
    pub(crate) engine: Box<dyn Engine>,
    pub(super) device: Device,
    pub(super) recipe: Recipe,
    pub(crate) definition: ModelDefinition,
    pub(crate) objective: Objective,
    pub(super) sizes: SlopeSizes,
    pub(crate) examples: Examples,
    /// The pass over `examples` as they are, if there is one.
    pub(super) resident: Option<PassId>,
    pub(super) passing: Vec<(Likeness, Option<PassId>)>,
    /// With the inputs in the user's units.
    pub(super) augmenter: Option<(Augmenter, Matrix)>,
    pub(super) unlabelled: Option<UnlabelledSet>,
    /// Whether the only tangents of `examples` are the input axes.
    pub(super) along_axes: bool,
    pub(super) steps: usize,
    /// Terms that were taken from the engine to make way for a gradient's.
    pub(super) held_terms: Terms,
}

impl Stepper {
    /// The settings in use.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Where the steps run.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// One step of the optimiser down the gradient of Ẽ. On a GPU it is queued, and does not wait.
    /// Unlabelled examples, if any, join it in their own random order.
    pub fn step(&mut self, batch: Batch, learning_rate: f64) -> Result<()> {
        super::recipe::check_weight("the learning rate", learning_rate)?;
        self.add_gradient(batch)?;
        self.update(learning_rate)
    }

    /// The terms of Ẽ and its gradient, with the random numbers that the next step will use. Nothing changes.
    pub fn gradient(&mut self, batch: Batch) -> Result<(Terms, Vec<f64>)> {
        self.held_terms = self.take_terms()?;
        self.add_gradient(batch)?;
        Ok((self.engine.take_terms()?, self.take_gradient()?))
    }

    /// Waits for the steps so far, and returns the sum of their terms since the last call.
    pub fn take_terms(&mut self) -> Result<Terms> {
        Ok(self.engine.take_terms()?.plus(1.0, std::mem::take(&mut self.held_terms)))
    }

    /// A copy of the parameters.
    pub fn parameters(&mut self) -> Result<Vec<f64>> {
        let mut values = self.engine.read(Store::Values)?;
        values.truncate(self.definition.network.parameter_count());
        Ok(values)
    }

    /// Replaces the parameters. The optimiser's moments stay.
    pub fn set_parameters(&mut self, parameters: &[f64]) -> Result<()> {
        let count = self.definition.network.parameter_count();
        ensure!(parameters.len() == count, Data, "the network has {count} parameters, not {}", parameters.len());
        ensure!(parameters.iter().all(|&value| (value as f32).is_finite()), Data, "every parameter must be finite");
        let mut values = self.engine.read(Store::Values)?;
        values[..count].copy_from_slice(parameters);
        self.engine.write(Store::Values, &values)
    }

    /// The model as it is now.
    pub fn model(&mut self) -> Result<Model> {
        let mut definition = self.definition.clone();
        copy_parameters(&mut *self.engine, &mut definition.network)?;
        finished(definition, self.device.clone(), 1)
    }

    /// Takes a step on the first examples, and describes each of its stages for one block of them.
    pub fn profile(&mut self) -> Result<Vec<Stage>> {
        let pass = self.resident.filter(|_| self.augmenter.is_none());
        let pass = pass.ok_or_else(|| Error::setting(None, "a step with a closure in it cannot be profiled"))?;
        let rows: Vec<u32> = (0..self.recipe.batch as u32).collect();
        let update = self.recipe.optimizer.update(self.steps, self.recipe.learning_rate, self.recipe.weight_decay);
        let batch = backend::Minibatch::new(&self.examples, &rows, self.key());
        self.steps += 1;
        self.engine.profile(pass, batch, update)
    }

    /// Copies the parameters into `definition`, which has had room for them from the start.
    pub(super) fn keep_parameters(&mut self) -> Result<()> {
        copy_parameters(&mut *self.engine, &mut self.definition.network)
    }

    /// The model with the parameters that were last kept.
    pub(super) fn into_kept_model(self, epoch: usize) -> Result<Model> {
        finished(self.definition, self.device, epoch)
    }

    pub(super) fn take_gradient(&mut self) -> Result<Vec<f64>> {
        let mut gradient = self.engine.take_gradient()?;
        gradient.truncate(self.definition.network.parameter_count());
        Ok(gradient)
    }

    pub(super) fn key(&self) -> Key {
        Key::new(self.recipe.seed, Stream::Steps).fork(self.steps)
    }

    pub(crate) fn update(&mut self, rate: f64) -> Result<()> {
        self.engine.update(self.recipe.optimizer.update(self.steps, rate, self.recipe.weight_decay))?;
        self.steps += 1;
        Ok(())
    }

    pub(super) fn checked_rows(&self, rows: &[usize]) -> Result<Vec<u32>> {
        let count = self.examples.len();
        ensure!(!rows.is_empty(), Data, "a batch needs at least one example");
        ensure!(rows.iter().all(|&row| row < count), Data, "a batch names a row beyond the stepper's {count} examples");
        Ok(rows.iter().map(|&row| row as u32).collect())
    }

    fn add_gradient(&mut self, batch: Batch) -> Result<()> {
        let data = match batch {
            Batch::Rows(rows) => return self.add_gradient_of(&self.checked_rows(rows)?),
            Batch::Data(data) => data,
        };
        let mut examples = self.prepare_new(data)?;
        let ids: Vec<u32> = (0..data.len() as u32).collect();
        if let Some((change, _)) = self.augmenter.clone() {
            self.run_passing(Purpose::Clean, &examples, &ids)?;
            examples[Field::Inputs] = self.augmented(&change, &data.inputs, &ids)?;
        }
        self.run_passing(Purpose::Labelled, &examples, &ids)?;
        self.add_unlabelled()
    }

    pub(crate) fn add_gradient_of(&mut self, rows: &[u32]) -> Result<()> {
        if let Some(pass) = self.resident {
            self.engine.run(pass, backend::Minibatch::new(&self.examples, rows, self.key()))?;
        }
        if let Some((change, inputs)) = &self.augmenter {
            let examples = self.examples.select(rows).with(Field::Inputs, self.augmented(change, inputs, rows)?);
            self.run_passing(Purpose::Labelled, &examples, rows)?;
        }
        self.add_unlabelled()
    }

    fn add_unlabelled(&mut self) -> Result<()> {
        let key = self.key().stream(Stream::Split);
        let Some(set) = &mut self.unlabelled else { return Ok(()) };
        self.engine.run(set.pass, backend::Minibatch::new(&set.examples, set.feed.rows(self.steps), key))
    }
}

/// The network's parameters, in the order of an engine's store.
pub(super) fn parameters_of(network: &mut Network) -> impl Iterator<Item = &mut f32> {
    network.layers.iter_mut().flat_map(|layer| layer.weights.iter_mut().chain(&mut layer.bias))
}

fn copy_parameters(engine: &mut dyn Engine, network: &mut Network) -> Result<()> {
    let mut parameters = parameters_of(network);
    engine.read_pieces(Store::Values, &mut |piece| {
        piece.iter().zip(&mut parameters).for_each(|(&value, parameter)| *parameter = value as f32);
        Ok(())
    })
}

fn finished(definition: ModelDefinition, device: Device, epoch: usize) -> Result<Model> {
    if definition.network.is_finite() { Ok(Model::new(definition, device)) } else { Err(Error::Diverged { epoch }) }
}
