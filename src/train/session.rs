//! A network on a device with its objective and data, and single steps on it.

use super::assemble::{assemble, prepare};
use super::defaults::Situation;
use super::feed::Feed;
use super::shares::Shares;
use super::trainer::Augmenter;
use super::{Recipe, Trainer};
use crate::backend::{self, Engine, Job, PassId, Reuse, Stage, Store};
use crate::data::{Matrix, Targets};
use crate::error::ensure;
use crate::model::Parts;
use crate::objective::Objective;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Field, Pass, Table};
use crate::prepare::SlopeSizes;
use crate::{Dataset, Device, Error, Model, Result, Terms};
use std::borrow::Cow;

/// The examples of one step.
#[derive(Clone, Copy, Debug)]
pub enum Batch<'a> {
    /// These of the session's own examples, which are already on the device.
    Rows(&'a [usize]),
    /// New examples, such as a simulator's latest, in the same units.
    Data(&'a Dataset),
}

/// What a pass over examples that are not on the device is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Labelled,
    Clean,
    Jets { seeded: bool },
}

/// All that a pass needs to be the same in two sets of examples.
type Likeness = (Purpose, [(usize, bool); Field::ALL.len()], bool);

pub(super) struct UnlabelledSet {
    pub examples: Examples,
    feed: Feed,
    pass: PassId,
}

/// The pieces of a training loop, from [`Trainer::session`].
///
/// Parameters and gradients are flat: each layer's weights, outputs × inputs, and then its bias. They are those of the
/// network itself, which sees normalised units.
///
/// ```
/// # use {ndarray::array, tangentprop::{Batch, Dataset, Device, Trainer}};
/// # let data = Dataset::values(array![[0.0], [1.0], [2.0]].view(), array![0.5, 1.5, 2.0].view())?;
/// let mut session = Trainer::new(&Device::cpu()).hidden([8]).session(&data)?;
/// let (before, _gradient) = session.gradient(Batch::Rows(&[0, 1, 2]))?;
/// for _ in 0..50 {
///     session.step(Batch::Rows(&[0, 1, 2]), 0.01)?;
/// }
/// assert!(session.gradient(Batch::Data(&data))?.0.objective < before.objective);
/// let model = session.model()?;
/// # Ok::<(), tangentprop::Error>(())
/// ```
pub struct Session {
    pub(crate) engine: Box<dyn Engine>,
    pub(super) device: Device,
    pub(super) recipe: Recipe,
    pub(crate) parts: Parts,
    pub(crate) objective: Objective,
    pub(super) sizes: SlopeSizes,
    pub(crate) examples: Examples,
    /// The pass over `examples` as they are, if there is one.
    resident: Option<PassId>,
    passing: Vec<(Likeness, Option<PassId>)>,
    /// With the inputs in the user's units.
    augmenter: Option<(Augmenter, Matrix)>,
    pub(super) unlabelled: Option<UnlabelledSet>,
    /// Whether the only tangents of `examples` are the input axes.
    pub(super) along_axes: bool,
    /// Of the model and the encoder that it started from.
    pub(super) start_fingerprint: u64,
    pub(super) steps: usize,
    /// Terms that were taken from the engine to make way for a gradient's.
    pub(super) held_terms: Terms,
}

impl Session {
    /// `count` of the examples are to be trained on.
    pub(super) fn new(mut trainer: Trainer, mut data: Dataset, count: usize) -> Result<Self> {
        let unlabelled = trainer.unlabelled.take();
        let pilot = trainer.clone();
        trainer.unlabelled = unlabelled;
        let on_encoder = trainer.builds_on_encoder();
        trainer.inherit_choices(&mut data)?;
        let unlabelled = trainer.unlabelled.as_deref().filter(|_| data.labels().is_some());
        let shares = unlabelled.map(|unlabelled| Shares::expected(pilot, &data, unlabelled)).transpose()?;
        let lacks_a_class = shares.as_ref().is_some_and(|shares| shares.lack_a_class);
        let recipe = Situation { trainer: &trainer, data: &data, count, on_encoder, lacks_a_class }.recipe()?;
        let parts = trainer.first_model(&recipe, &mut data)?;
        let sizes = SlopeSizes::of(&data, &parts.preprocessing);
        let (objective, tensors) = assemble(&trainer, &recipe, &parts, &sizes, shares.map(|shares| shares.of_each))?;

        let threads = trainer.device.threads();
        let augmenter = trainer.augmenter.map(|change| (change, data.inputs.clone()));
        let given = trainer
            .start
            .as_ref()
            .map(|_| &parts.network)
            .into_iter()
            .chain(trainer.encoder.as_ref().map(|encoder| &encoder.parts.network));
        let along_axes = data.has_only_dydx();
        let start_fingerprint = super::checkpoint::fingerprint(
            given.flat_map(|network| &network.layers).flat_map(|layer| [&layer.weights[..], &layer.bias]),
        );
        let examples = prepare(&parts, data, &sizes, threads);
        let unlabelled = trainer.unlabelled.map(Cow::into_owned).map(|data| {
            parts.schema.check_inputs(&data, "the unlabelled set")?;
            let data = Dataset { targets: Targets::None, slopes: None, dydx: None, ..data };
            Ok(parts.preprocessing.examples(data, &SlopeSizes::default(), threads))
        });
        let unlabelled: Option<Examples> = unlabelled.transpose()?;

        let labelled_pass = objective.labelled(&examples);
        let unlabelled_pass = unlabelled.as_ref().and_then(|examples| objective.unlabelled(examples));
        let loads = [(Some(&labelled_pass), recipe.batch), (unlabelled_pass.as_ref(), recipe.unlabelled_batch)];
        let loads = loads.into_iter().filter_map(|(pass, batch)| Some((pass?, batch)));
        let unlabelled_count = unlabelled.as_ref().map_or(0, Examples::len);
        let steps = recipe.epochs * recipe.steps_per_epoch(count, unlabelled_count);
        let flops =
            loads.clone().map(|(pass, batch)| (pass.flops(&tensors) * batch) as f64).sum::<f64>() * steps as f64;
        let device = trainer.device.for_job(Job { flops, steps });
        let mut engine = device.engine(tensors, loads.map(|(pass, batch)| pass.planes() * batch).max().unwrap_or(1))?;

        let resident = if augmenter.is_some() { objective.clean(&examples) } else { Some(labelled_pass) };
        let resident = resident.map(|pass| engine.load(pass, &examples, recipe.batch, Reuse::Often)).transpose()?;
        let unlabelled = unlabelled.zip(unlabelled_pass).map(|(examples, pass)| {
            let key = Key::new(recipe.seed, Stream::Shuffle).fork(1);
            let feed = Feed::new((0..unlabelled_count as u32).collect(), recipe.unlabelled_batch, key);
            Ok(UnlabelledSet {
                pass: engine.load(pass, &examples, recipe.unlabelled_batch, Reuse::Often)?,
                examples,
                feed,
            })
        });
        let unlabelled = unlabelled.transpose()?;
        let (passing, held_terms) = (Vec::new(), Terms::default());
        Ok(Self {
            engine,
            device,
            recipe,
            parts,
            objective,
            sizes,
            examples,
            resident,
            passing,
            augmenter,
            unlabelled,
            along_axes,
            start_fingerprint,
            steps: 0,
            held_terms,
        })
    }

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
        values.truncate(self.parts.network.parameter_count());
        Ok(values)
    }

    /// Replaces the parameters. The optimiser's moments stay.
    pub fn set_parameters(&mut self, parameters: &[f64]) -> Result<()> {
        let count = self.parts.network.parameter_count();
        ensure!(parameters.len() == count, Data, "the network has {count} parameters, not {}", parameters.len());
        ensure!(parameters.iter().all(|&value| (value as f32).is_finite()), Data, "every parameter must be finite");
        let mut values = self.engine.read(Store::Values)?;
        values[..count].copy_from_slice(parameters);
        self.engine.write(Store::Values, &values)
    }

    /// The model as it is now.
    pub fn model(&mut self) -> Result<Model> {
        let parameters = self.parameters()?;
        self.model_with(&parameters, 1)
    }

    /// Takes a step on the first examples, and describes each of its stages for one block of them.
    pub fn profile(&mut self) -> Result<Vec<Stage>> {
        let pass = self.resident.filter(|_| self.augmenter.is_none());
        let pass = pass.ok_or_else(|| Error::Setting("a step with a closure in it cannot be profiled".into()))?;
        let rows: Vec<u32> = (0..self.recipe.batch as u32).collect();
        let update = self.recipe.optimizer.update(self.steps, self.recipe.learning_rate, self.recipe.weight_decay);
        let batch = backend::Batch::new(&self.examples, &rows, self.key());
        self.steps += 1;
        self.engine.profile(pass, batch, update)
    }

    pub(super) fn model_with(&self, parameters: &[f64], epoch: usize) -> Result<Model> {
        let mut parts = self.parts.clone();
        parts.network.set_parameters(parameters);
        if parts.network.is_finite() {
            Ok(Model { parts, device: self.device.clone() })
        } else {
            Err(Error::Diverged { epoch })
        }
    }

    pub(super) fn take_gradient(&mut self) -> Result<Vec<f64>> {
        let mut gradient = self.engine.take_gradient()?;
        gradient.truncate(self.parts.network.parameter_count());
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
        ensure!(rows.iter().all(|&row| row < count), Data, "a batch names a row beyond the session's {count} examples");
        Ok(rows.iter().map(|&row| row as u32).collect())
    }

    pub(super) fn prepare_new(&self, data: &Dataset) -> Result<Examples> {
        let mut data = data.clone();
        self.parts.schema.check(&data, "the batch")?;
        self.parts.schema.renumber(&mut data, |class| Err(Error::Data(format!("the model has no class `{class}`"))))?;
        Ok(prepare(&self.parts, data, &self.sizes, self.device.threads()))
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
            self.engine.run(pass, backend::Batch::new(&self.examples, rows, self.key()))?;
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
        self.engine.run(set.pass, backend::Batch::new(&set.examples, set.feed.rows(self.steps), key))
    }

    fn augmented(&self, change: &Augmenter, inputs: &Matrix, rows: &[u32]) -> Result<Table> {
        let mut changed = ndarray::Array2::zeros((rows.len(), inputs.width()));
        for (mut into, &row) in changed.rows_mut().into_iter().zip(rows) {
            let into = into.as_slice_mut().expect("rows are contiguous");
            into.iter_mut().zip(inputs.row(row as usize)).for_each(|(into, value)| *into = value);
            let key = self.key().fork(row as usize).stream(Stream::Steps);
            change(into, u64::from(key.fork(0).0) << 32 | u64::from(key.fork(1).0));
        }
        Ok(self.parts.preprocessing.points(Matrix::from_view(changed.view(), "the augmented batch")?, 1))
    }

    /// The pass for examples like these that come and go, loaded the first time that it is needed.
    pub(super) fn passing_pass(&mut self, purpose: Purpose, examples: &Examples) -> Result<Option<PassId>> {
        let tables = Field::ALL.map(|field| (examples[field].width, examples[field].shared));
        let likeness = (purpose, tables, examples.has_unknown_slopes());
        if let Some(&(_, id)) = self.passing.iter().find(|(known, _)| *known == likeness) {
            return Ok(id);
        }
        let pass: Option<Pass> = match purpose {
            Purpose::Labelled => Some(self.objective.labelled(examples)),
            Purpose::Clean => self.objective.clean(examples),
            Purpose::Jets { seeded } => Some(self.objective.jets(examples, seeded)),
        };
        let batch = examples.len().max(self.recipe.batch);
        let id = pass.map(|pass| self.engine.load(pass, examples, batch, Reuse::Never)).transpose()?;
        self.passing.push((likeness, id));
        Ok(id)
    }

    pub(super) fn run_passing(&mut self, purpose: Purpose, examples: &Examples, ids: &[u32]) -> Result<()> {
        let Some(pass) = self.passing_pass(purpose, examples)? else { return Ok(()) };
        let rows: Vec<u32> = (0..ids.len() as u32).collect();
        self.engine.run(pass, backend::Batch { examples, rows: &rows, ids, key: self.key() })
    }
}
