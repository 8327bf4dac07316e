//! A plan on its device, and single steps on it.

use super::jets::JetBatch;
use super::pass_cache::{PassCache, PassKind};
use super::{BatchSampler, Descent, Jets, Learner, Plan, PreparedData, Validation, validation};
use crate::backend::{Minibatch, PassId, Reuse, Stage, Store};
use crate::data::Targets;
use crate::device::Job;
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::network::Network;
use crate::objective::Objective;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Field, Pass};
use crate::runner::Runner;
use crate::settings::{WEIGHTS, check_range};
use crate::{Dataset, Device, Error, Model, Recipe, Result, Terms};
use std::fmt;
use std::sync::Arc;

/// The examples of one step.
#[derive(Clone, Copy, Debug)]
pub enum Batch<'a> {
    /// These of the stepper's own examples, which are already on the device.
    Rows(&'a [usize]),
    /// New examples, such as a simulator's latest, in the same units.
    Data(&'a Dataset),
}

/// The pieces of a training loop, from [`Trainer::stepper`](crate::Trainer::stepper).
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
    descent: Descent,
    recipe: Recipe,
    data: Arc<PreparedData>,
    objective: Objective,
    /// The model with the parameters that were last kept. The current ones are on the device.
    kept: ModelDefinition,
    /// The pass over the labelled examples as they are stored. If a closure augments them, it has only the penalty
    /// that belongs to the unchanged examples, and there may be none.
    labelled: Option<PassId>,
    unlabelled: Option<(PassId, BatchSampler)>,
    validation: Option<PassId>,
    other_passes: PassCache,
    has_targets: bool,
}

impl Stepper {
    pub(crate) fn new(plan: Plan, device: &Device) -> Result<Self> {
        ensure!(
            !plan.recipe.solves(),
            Setting("optimizer"),
            "Levenberg–Marquardt takes all the examples at once, so it has no single steps"
        );
        let (steps, flops_per_step) = (plan.steps(), plan.flops_per_step());
        let Plan { recipe, data, model, objective, tensors, .. } = plan;
        let full_pass = objective.labelled(&data.labelled);
        let unlabelled_pass = data.unlabelled.as_ref().and_then(|examples| objective.unlabelled(examples));
        let numbers = data.labelled.numbers() + data.unlabelled.as_ref().map_or(0.0, Examples::numbers);
        let job = Job { flops: flops_per_step * steps as f64, steps, numbers };

        let labelled_pass = if data.augmenter.is_some() { objective.clean(&data.labelled) } else { Some(full_pass) };
        let (runner, [labelled, unlabelled, validation]) = Runner::for_job(device, job, &tensors, |runner| {
            let mut load = |pass: Option<Pass>, examples: Option<&Examples>, batch: usize| {
                let load = |(pass, examples): (_, &Examples)| {
                    runner.load(pass, examples, batch.min(examples.len()), Reuse::Often)
                };
                pass.zip(examples).map(load).transpose()
            };
            Ok([
                load(labelled_pass.clone(), Some(&data.labelled), recipe.batch)?,
                load(unlabelled_pass.clone(), data.unlabelled.as_ref(), recipe.unlabelled_batch)?,
                load(Some(objective.network.prediction()), data.validation.as_ref(), usize::MAX)?,
            ])
        })?;
        let unlabelled = unlabelled.zip(data.unlabelled.as_ref()).map(|(pass, examples)| {
            let key = Key::new(recipe.seed, Stream::Shuffle).fork(1);
            (pass, BatchSampler::new((0..examples.len() as u32).collect(), recipe.unlabelled_batch, key))
        });
        Ok(Self {
            descent: Descent::new(runner, recipe.optimizer, recipe.weight_decay),
            other_passes: PassCache::new(recipe.batch),
            kept: model,
            has_targets: true,
            recipe,
            data,
            objective,
            labelled,
            unlabelled,
            validation,
        })
    }

    /// Marks the targets as placeholders, so that only a loss of the user's own can be used.
    pub(crate) fn without_targets(self) -> Self {
        Self { has_targets: false, ..self }
    }

    /// The settings in use.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Where the steps run.
    pub fn device(&self) -> &Device {
        self.descent.device()
    }

    /// One step of the optimiser down the gradient of Ẽ. On a GPU it is queued, and does not wait.
    /// Unlabelled examples, if any, join it in their own random order.
    pub fn step(&mut self, batch: Batch, learning_rate: f64) -> Result<()> {
        check_range("learning_rate", learning_rate, WEIGHTS)?;
        self.add_batch(batch)?;
        self.descent.update(learning_rate)
    }

    /// The terms of Ẽ, and the gradient that [`Stepper::step`] would follow for this batch, with the same random
    /// numbers. Nothing changes.
    ///
    /// It is the exact gradient of `objective`, except that training holds some things constant: an attack's
    /// perturbation, the curvature H in [`Penalize::Divergence`](crate::Penalize::Divergence), and the running mean of
    /// the class shares. Weight decay is part of the update, and is in neither.
    pub fn gradient(&mut self, batch: Batch) -> Result<(Terms, Vec<f64>)> {
        self.descent.peek_terms()?;
        self.add_batch(batch)?;
        Ok((self.descent.runner().take_terms()?, self.take_gradient()?))
    }

    /// y, and ẏ = Jτ along each tangent. Nothing is augmented or sampled, and new data needs no targets.
    pub fn forward(&mut self, batch: Batch) -> Result<Jets> {
        let (jets, ids) = self.jet_batch(batch)?;
        let (examples, key, runner) = (jets.examples(), self.key(), self.descent.runner());
        let pass = self.other_passes.get(PassKind::Jets { has_adjoints: false }, examples, &self.objective, runner)?;
        let batch = Minibatch { examples, rows: &all_rows(ids.len()), ids: &ids, key };
        Ok(jets.to_jets(&runner.collect(pass.expect("there is always this pass"), batch)?[0]))
    }

    /// The gradient of any loss on [`Stepper::forward`]'s results, given the loss's derivative by each of them.
    pub fn gradient_from(&mut self, batch: Batch, adjoints: &Jets) -> Result<Vec<f64>> {
        self.add_adjoints(batch, adjoints)?;
        self.take_gradient()
    }

    /// One step of the optimiser down that gradient.
    pub fn step_from(&mut self, batch: Batch, adjoints: &Jets, learning_rate: f64) -> Result<()> {
        check_range("learning_rate", learning_rate, WEIGHTS)?;
        self.add_adjoints(batch, adjoints)?;
        self.descent.update(learning_rate)
    }

    /// Waits for the steps so far, and returns the sum of their terms since the last call.
    pub fn take_terms(&mut self) -> Result<Terms> {
        self.descent.take_terms()
    }

    /// A copy of the parameters.
    pub fn parameters(&mut self) -> Result<Vec<f64>> {
        let mut values = self.descent.runner().read(Store::Values)?;
        values.truncate(self.kept.network.parameter_count());
        Ok(values)
    }

    /// Replaces the parameters. The optimiser's moments stay.
    pub fn set_parameters(&mut self, parameters: &[f64]) -> Result<()> {
        let count = self.kept.network.parameter_count();
        ensure!(parameters.len() == count, Data, "the network has {count} parameters, not {}", parameters.len());
        ensure!(parameters.iter().all(|&value| (value as f32).is_finite()), Data, "every parameter must be finite");
        let mut values = self.descent.runner().read(Store::Values)?;
        values[..count].copy_from_slice(parameters);
        self.descent.runner().write(Store::Values, &values)
    }

    /// The model as it is now.
    pub fn model(&mut self) -> Result<Model> {
        let mut definition = self.kept.try_clone()?;
        self.descent.read_parameters(&mut definition.network)?;
        finite_model(definition, self.device(), 1)
    }

    /// Takes a step on the first examples, and describes each of its stages for one block of them.
    pub fn profile(&mut self) -> Result<Vec<Stage>> {
        let pass = self.labelled.filter(|_| self.data.augmenter.is_none());
        let pass = pass.ok_or_else(|| Error::setting(None, "a step with a closure in it cannot be profiled"))?;
        let (rows, key) = (all_rows(self.recipe.batch), self.key());
        self.descent.profile(pass, Minibatch::new(&self.data.labelled, &rows, key), self.recipe.learning_rate)
    }

    pub(crate) fn data(&self) -> &Arc<PreparedData> {
        &self.data
    }

    pub(crate) fn objective(&self) -> &Objective {
        &self.objective
    }

    pub(super) fn steps(&self) -> usize {
        self.descent.steps()
    }

    /// The optimiser, and the network that kept parameters are copied into. That has had its memory from the start.
    pub(super) fn descent_and_kept(&mut self) -> (&mut Descent, &mut Network) {
        (&mut self.descent, &mut self.kept.network)
    }

    /// The model with the parameters that were last kept. `epoch` is named in the error if they are not finite.
    pub(super) fn into_kept_model(self, epoch: usize) -> Result<Model> {
        finite_model(self.kept, self.descent.device(), epoch)
    }

    /// The source of this step's random numbers.
    fn key(&self) -> Key {
        Key::new(self.recipe.seed, Stream::Steps).fork(self.steps())
    }

    fn take_gradient(&mut self) -> Result<Vec<f64>> {
        let mut gradient = self.descent.runner().take_gradient()?;
        gradient.truncate(self.kept.network.parameter_count());
        Ok(gradient)
    }

    fn checked_rows(&self, rows: &[usize]) -> Result<Vec<u32>> {
        let count = self.data.labelled.len();
        ensure!(!rows.is_empty(), Data, "a batch needs at least one example");
        ensure!(rows.iter().all(|&row| row < count), Data, "a batch names a row beyond the stepper's {count} examples");
        Ok(rows.iter().map(|&row| row as u32).collect())
    }

    /// Adds the gradient of Ẽ on a batch.
    fn add_batch(&mut self, batch: Batch) -> Result<()> {
        ensure!(self.has_targets, Data, "the stepper has no targets, so it needs a loss of your own: use `step_from`");
        let new = match batch {
            Batch::Rows(rows) => return self.add_gradient(&self.checked_rows(rows)?),
            Batch::Data(new) => new,
        };
        let (data, ids) = (Arc::clone(&self.data), all_rows(new.len()));
        let mut examples = data.new_batch(new, self.device().threads())?;
        if let Some((augment, _)) = &data.augmenter {
            self.run_on_new(PassKind::Clean, &examples, &ids)?;
            examples[Field::Inputs] = data.augmented(augment, &new.inputs, &ids, self.key())?;
        }
        self.run_on_new(PassKind::Labelled, &examples, &ids)?;
        self.add_unlabelled()
    }

    fn add_unlabelled(&mut self) -> Result<()> {
        let (key, step) = (self.key().stream(Stream::Split), self.steps());
        let Some(((pass, sampler), examples)) = self.unlabelled.as_mut().zip(self.data.unlabelled.as_ref()) else {
            return Ok(());
        };
        self.descent.runner().run(*pass, Minibatch::new(examples, sampler.batch(step), key))
    }

    fn add_adjoints(&mut self, batch: Batch, adjoints: &Jets) -> Result<()> {
        let (jets, ids) = self.jet_batch(batch)?;
        self.run_on_new(PassKind::Jets { has_adjoints: true }, &jets.with_adjoints(adjoints)?, &ids)
    }

    /// A batch's inputs and tangents, and each example's number, which picks its random numbers.
    fn jet_batch(&self, batch: Batch) -> Result<(JetBatch, Vec<u32>)> {
        let data = &*self.data;
        let (examples, ids, along_axes) = match batch {
            Batch::Rows(rows) => {
                let ids = self.checked_rows(rows)?;
                (data.labelled.select(&ids)?, ids, data.has_only_dydx)
            }
            Batch::Data(new) => {
                data.schema.check_inputs(new, "the batch")?;
                let bare = Dataset { targets: Targets::None, slopes: None, dydx: None, ..new.try_clone()? };
                let examples = data.preprocessing.examples(bare, &data.slope_sizes, self.device().threads());
                // Without targets there can be no `dydx` to ask for the axes, so the stepper's own data decides.
                let along_axes =
                    new.tangents.is_none() && (new.dydx.is_some() || new.output_count() == 0 && data.has_only_dydx);
                (examples, all_rows(new.len()), along_axes)
            }
        };
        Ok((JetBatch::new(examples, along_axes, self.objective.tangents.built_in.list.len(), data)?, ids))
    }

    /// Runs a pass on examples that are not on the device.
    fn run_on_new(&mut self, kind: PassKind, examples: &Examples, ids: &[u32]) -> Result<()> {
        let (key, runner) = (self.key(), self.descent.runner());
        let Some(pass) = self.other_passes.get(kind, examples, &self.objective, runner)? else { return Ok(()) };
        runner.run(pass, Minibatch { examples, rows: &all_rows(ids.len()), ids, key })
    }
}

impl Learner for Stepper {
    fn descent(&mut self) -> &mut Descent {
        &mut self.descent
    }

    fn add_gradient(&mut self, rows: &[u32]) -> Result<()> {
        let key = self.key();
        if let Some(pass) = self.labelled {
            self.descent.runner().run(pass, Minibatch::new(&self.data.labelled, rows, key))?;
        }
        if let Some((augment, inputs)) = &self.data.augmenter {
            let augmented = self.data.augmented(augment, inputs, rows, key)?;
            self.run_on_new(
                PassKind::Labelled,
                &self.data.labelled.select(rows)?.with(Field::Inputs, augmented),
                rows,
            )?;
        }
        self.add_unlabelled()
    }

    fn validate(&mut self) -> Result<Option<Validation>> {
        let Some((pass, examples)) = self.validation.zip(self.data.validation.as_ref()) else { return Ok(None) };
        let outputs =
            self.descent.runner().collect(pass, Minibatch::new(examples, &all_rows(examples.len()), Key(0)))?;
        Ok(Some(validation::score(&outputs[0], examples, &self.data)))
    }
}

impl fmt::Debug for Stepper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Stepper");
        fields.field("recipe", &self.recipe).field("device", self.device()).field("steps", &self.steps());
        fields.finish_non_exhaustive()
    }
}

fn all_rows(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

fn finite_model(definition: ModelDefinition, device: &Device, epoch: usize) -> Result<Model> {
    if definition.network.is_finite() {
        Ok(Model::new(definition, device.clone()))
    } else {
        Err(Error::Diverged { epoch })
    }
}
