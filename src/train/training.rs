//! A run in progress: a stepper in the loop, which keeps its best epoch and can be saved and resumed.

use super::calibration;
use super::checkpoint::{self, Checkpoint};
use super::constant::fit_constants;
use super::{BatchSampler, Epoch, EpochLoop, Plan, PreparedData, RunRecord, Start, Stepper};
use crate::error::ensure;
use crate::op::Examples;
use crate::op::random::{Key, Stream};
use crate::runner::Inference;
use crate::settings::TEMPERATURES;
use crate::{Dataset, Device, Error, Model, Recipe, Result, Task};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A run in progress, from [`Trainer::start`](crate::Trainer::start).
pub struct Training {
    stepper: Stepper,
    epochs: EpochLoop,
    /// Its best epoch is the one whose parameters the stepper has kept.
    record: RunRecord,
    start: Start,
}

impl Training {
    pub(crate) fn new(mut plan: Plan, record: RunRecord, start: &Start, device: &Device) -> Result<Self> {
        let Recipe { epochs, batch, learning_rate, schedule, seed, .. } = plan.recipe;
        let sampler = BatchSampler::new(std::mem::take(&mut plan.rows), batch, Key::new(seed, Stream::Shuffle));
        let epochs = EpochLoop::new(sampler, [epochs, plan.steps_per_epoch], learning_rate, schedule);
        Ok(Self { stepper: Stepper::new(plan, device)?, epochs, record, start: start.clone() })
    }

    /// The settings in use.
    pub fn recipe(&self) -> &Recipe {
        self.stepper.recipe()
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        self.stepper.device()
    }

    /// Refuses now the examples that [`Model::evaluate`] would refuse once the run is over.
    pub fn check_test_set(&self, data: &Dataset) -> Result<()> {
        self.stepper.data().schema.check(data, "the test set")
    }

    /// The steps taken, and the steps in the whole run.
    pub fn progress(&self) -> (usize, usize) {
        (self.stepper.steps(), self.epochs.total_steps())
    }

    /// Whether the last step has been taken.
    pub fn is_finished(&self) -> bool {
        self.epochs.is_finished()
    }

    /// The epochs so far.
    pub fn history(&self) -> &[Epoch] {
        self.epochs.history()
    }

    /// The epoch whose weights [`Training::finish`] would give: the best by validation, or else the last.
    pub fn kept_epoch(&self) -> Option<Epoch> {
        self.best_epoch().or(self.history().last()).copied()
    }

    fn best_epoch(&self) -> Option<&Epoch> {
        self.history().get(self.record.best_epoch?.checked_sub(1)?)
    }

    /// Takes steps for about a twentieth of a second, or to the end of an epoch, which it then returns.
    pub fn advance(&mut self) -> Result<Option<Epoch>> {
        let Some(epoch) = self.epochs.advance(&mut self.stepper)? else { return Ok(None) };
        if epoch.validation.is_some() && self.best_epoch().is_none_or(|best| epoch.validation < best.validation) {
            self.keep_parameters()?;
            self.record.best_epoch = Some(epoch.number);
        }
        Ok(Some(epoch))
    }

    fn keep_parameters(&mut self) -> Result<()> {
        let (descent, kept) = self.stepper.descent_and_kept();
        descent.read_parameters(kept)
    }

    /// The model of the best epoch by validation, or else of the last step. A classifier gets its temperature here,
    /// and equal priors if they were asked for.
    pub fn finish(mut self) -> Result<Model> {
        if self.best_epoch().is_none() {
            self.keep_parameters()?;
        }
        let (data, recipe) = (Arc::clone(self.stepper.data()), self.recipe().clone());
        let mut model = self.stepper.into_kept_model(self.epochs.history().len().max(1))?;
        if data.schema.task == Some(Task::Classify) {
            let offsets = calibration::prior_offsets(&data, recipe.balance);
            let fitted = || temperature(&model, &data, &self.record, &offsets);
            let temperature = self.record.given.temperature.map_or_else(fitted, Ok)?;
            calibration::adjust(&mut model.definition, temperature, &offsets);
            model.definition.recipe = Some(Recipe { temperature, ..recipe });
        } else {
            fit_constants(&mut model.definition.network, &data, self.start.has_outputs(), &model.device)?;
        }
        Ok(model)
    }

    /// The network's own outputs for prepared examples, after the last step.
    pub(crate) fn outputs(&mut self, examples: &Examples) -> Result<Vec<f32>> {
        self.stepper.outputs(examples)
    }

    /// Writes all that [`Training::resume`] needs, whole or not at all. After an [`Error::Io`] the run can go on.
    pub fn save_checkpoint(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let (descent, kept) = self.stepper.descent_and_kept();
        let best = self.record.best_epoch.map(|_| &*kept);
        checkpoint::save(path.as_ref(), self.record.clone(), descent, &self.epochs, best)
    }

    /// Goes on from a checkpoint, with the recipe that it recorded. One from a run on other data, or with other values
    /// for the settings that were given, is refused. On the same device and thread count, the result has the same bits
    /// as an unbroken run's.
    ///
    /// [`Selection::resume`](crate::Selection::resume) does the same without repeating the trial runs that came first.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Checkpoint::open(path).and_then(|saved| self.restore(saved)).map_err(Error::in_file(path))
    }

    fn restore(&mut self, mut saved: Checkpoint<RunRecord>) -> Result<()> {
        let record = saved.description().clone();
        self.record.check_resumable(&record)?;
        if record.recipe != *self.recipe() {
            let mut replanned = self.with_recipe(record.recipe)?;
            return replanned.restore(saved).map(|()| *self = replanned);
        }
        let (descent, kept) = self.stepper.descent_and_kept();
        saved.check(descent, &self.epochs, record.best_epoch.map(|_| &*kept))?;
        saved.restore(descent, &mut self.epochs)?;
        record.best_epoch.map_or(Ok(()), |_| saved.read_kept(kept))?;
        (self.record.best_epoch, self.record.logit_spread) = (record.best_epoch, record.logit_spread);
        Ok(())
    }

    /// A new run on the same examples.
    fn with_recipe(&self, recipe: Recipe) -> Result<Self> {
        let (data, now) = (self.stepper.data(), self.recipe());
        ensure!(
            (recipe.normalize, recipe.smoothing) == (now.normalize, now.smoothing),
            Data,
            "its examples were normalised or smoothed in another way; resume it through `Trainer::select`"
        );
        let mut record = self.record.clone();
        record.recipe = recipe.clone();
        let plan = Plan::new(recipe, Arc::clone(data), data.training_rows.clone(), &self.start, None)?;
        Self::new(plan, record, &self.start, self.device())
    }
}

/// From the validation set, or else from cross-validation. It has three significant figures, so that printing loses
/// none.
fn temperature(model: &Model, data: &PreparedData, record: &RunRecord, offsets: &[f64]) -> Result<f64> {
    let logits = |examples: &Examples| Inference::outputs_of(&model.definition.network, examples, &model.device);
    let temperature = match (&data.validation, record.logit_spread) {
        (Some(examples), _) => calibration::fit_temperature(&logits(examples)?, examples, offsets),
        (None, Some(calibrated)) => {
            let sample = calibration::spread_sample(data, &data.training_rows)?;
            calibration::logit_spread(&logits(&sample)?, data.schema.outputs) / calibrated
        }
        (None, None) => 1.0,
    };
    let rounded = format!("{temperature:.2e}").parse().ok();
    Ok(rounded.filter(|rounded| TEMPERATURES.contains(rounded)).unwrap_or(1.0))
}

impl fmt::Debug for Training {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Training")
            .field("stepper", &self.stepper)
            .field("kept_epoch", &self.kept_epoch())
            .finish_non_exhaustive()
    }
}
