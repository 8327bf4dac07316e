//! A run of gradient descent: a stepper in the loop, which keeps its best epoch and can be saved and resumed.

use super::calibration;
use super::checkpoint::{self, Checkpoint};
use super::constant::fit_constants;
use super::{BatchSampler, Epoch, EpochLoop, Plan, PreparedData, Run, RunRecord, Start, Stepper};
use crate::error::ensure;
use crate::network::Network;
use crate::op::Examples;
use crate::op::random::{Key, Stream};
use crate::runner::Inference;
use crate::settings::TEMPERATURES;
use crate::{Device, Model, Recipe, Result, Schema, Task};
use std::path::Path;
use std::sync::Arc;

pub(crate) struct DescentRun {
    stepper: Stepper,
    epochs: EpochLoop,
    /// Its best epoch is the one whose parameters the stepper has kept.
    record: RunRecord,
    start: Start,
}

impl DescentRun {
    pub fn new(mut plan: Plan, record: RunRecord, start: &Start, device: &Device) -> Result<Self> {
        let Recipe { epochs, batch, learning_rate, schedule, seed, .. } = plan.recipe;
        let sampler = BatchSampler::new(std::mem::take(&mut plan.rows), batch, Key::new(seed, Stream::Shuffle));
        let epochs = EpochLoop::new(sampler, [epochs, plan.steps_per_epoch], learning_rate, schedule);
        Ok(Self { stepper: Stepper::new(plan, device)?, epochs, record, start: start.clone() })
    }

    fn best(&self) -> Option<&Epoch> {
        self.history().get(self.record.best_epoch?.checked_sub(1)?)
    }

    fn keep_parameters(&mut self) -> Result<()> {
        let (descent, kept) = self.stepper.descent_and_kept();
        descent.read_parameters(kept)
    }

    /// A new run on the same examples.
    fn with_recipe(&self, recipe: Recipe) -> Result<Self> {
        let (data, now) = (self.stepper.data(), self.recipe());
        ensure!(
            (recipe.normalize, recipe.smoothing, recipe.rank, &recipe.left_out, recipe.optimizer)
                == (now.normalize, now.smoothing, now.rank, &now.left_out, now.optimizer),
            Data,
            "its examples were prepared in another way; resume it through `Trainer::select`"
        );
        let mut record = self.record.clone();
        record.recipe = recipe.clone();
        let plan = Plan::new(recipe, Arc::clone(data), data.training_rows.clone(), &self.start, None)?;
        Self::new(plan, record, &self.start, self.device())
    }
}

impl Run for DescentRun {
    fn recipe(&self) -> &Recipe {
        self.stepper.recipe()
    }

    fn device(&self) -> &Device {
        self.stepper.device()
    }

    fn schema(&self) -> &Schema {
        self.stepper.data().model_schema()
    }

    fn progress(&self) -> (usize, usize) {
        (self.stepper.steps(), self.epochs.total_steps())
    }

    fn history(&self) -> &[Epoch] {
        self.epochs.history()
    }

    fn best_epoch(&self) -> Option<usize> {
        self.record.best_epoch
    }

    fn advance(&mut self) -> Result<Option<Epoch>> {
        let Some(epoch) = self.epochs.advance(&mut self.stepper)? else { return Ok(None) };
        if epoch.validation.is_some() && self.best().is_none_or(|best| epoch.validation < best.validation) {
            self.keep_parameters()?;
            self.record.best_epoch = Some(epoch.number);
        }
        Ok(Some(epoch))
    }

    fn path(&mut self) -> Result<Vec<Network>> {
        let (descent, kept) = self.stepper.descent_and_kept();
        let mut network = kept.try_clone()?;
        descent.read_parameters(&mut network).map(|()| vec![network])
    }

    fn finish(mut self: Box<Self>) -> Result<Model> {
        if self.best().is_none() {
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
            fit_constants(&mut model.definition.network, &data, self.start.has_weights(), &model.device)?;
        }
        Ok(Model::new(data.in_user_inputs(model.definition), model.device))
    }

    fn save_checkpoint(&mut self, path: &Path) -> Result<()> {
        let (descent, kept) = self.stepper.descent_and_kept();
        let best = self.record.best_epoch.map(|_| &*kept);
        checkpoint::save(path, self.record.clone(), descent, &self.epochs, best)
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
