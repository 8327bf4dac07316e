//! The trial runs that come before training, and whose results decide its recipe. `train` knows nothing of them.

mod class_shares;

use crate::train::checkpoint::Checkpoint;
use crate::train::{Plan, PreparedData, RunRecord, Start, TrainingData, recipe_for};
use crate::{Device, Error, Result, Settings, Stepper, Training};
use class_shares::{ClassShares, start_pilot};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The trial runs that decide a run's recipe, from [`Trainer::select`](crate::Trainer::select). With unlabelled
/// examples, a short pilot run estimates their class shares.
pub struct Selection {
    given: Settings,
    data: TrainingData,
    start: Start,
    device: Device,
    /// Has the best recipe that is known so far.
    record: RunRecord,
    stage: Stage,
}

enum Stage {
    NotBegun,
    Pilot(Box<Training>),
    Finished(Option<ClassShares>),
    /// The run goes on from this checkpoint.
    Resumed(PathBuf),
}

impl Selection {
    /// Refuses bad settings before any run starts.
    pub(crate) fn new(given: Settings, data: TrainingData, start: Start, device: &Device) -> Result<Self> {
        let record = RunRecord::new(recipe_for(&given, &data, &start, false)?, &given, data.fingerprint, &start);
        let stage =
            if data.classifies() && data.unlabelled.is_some() { Stage::NotBegun } else { Stage::Finished(None) };
        Ok(Self { given, data, start, device: device.clone(), record, stage })
    }

    /// Whether there is no trial run left to do.
    pub fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Finished(_) | Stage::Resumed(_))
    }

    /// Works for about a twentieth of a second.
    pub fn advance(&mut self) -> Result<()> {
        self.stage = match std::mem::replace(&mut self.stage, Stage::NotBegun) {
            Stage::NotBegun => Stage::Pilot(Box::new(start_pilot(&self.given, &self.data, &self.start, &self.device)?)),
            Stage::Pilot(mut pilot) if !pilot.is_finished() => pilot.advance().map(|_| Stage::Pilot(pilot))?,
            Stage::Pilot(pilot) => {
                let unlabelled = self.data.unlabelled.as_ref().expect("what the pilot is for");
                let shares = ClassShares::estimate(&pilot.finish()?, &self.data.labelled, unlabelled)?;
                self.record.recipe = recipe_for(&self.given, &self.data, &self.start, shares.lack_a_class)?;
                Stage::Finished(Some(shares))
            }
            finished => finished,
        };
        Ok(())
    }

    /// Takes the recipe from a checkpoint, in place of any trial runs, and makes [`Selection::finish`] go on from there.
    /// It refuses the same checkpoints as [`Training::resume`], and is then left as it was.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let saved = Checkpoint::<RunRecord>::open(path).map_err(Error::in_file(path))?;
        self.record.check_resumable(saved.description()).map_err(Error::in_file(path))?;
        (self.record.recipe, self.stage) = (saved.description().recipe.clone(), Stage::Resumed(path.into()));
        Ok(())
    }

    /// Does whatever trial runs are left, and starts the real one.
    pub fn finish(mut self) -> Result<Training> {
        self.run_to_end()?;
        let (record, start, device) = (self.record.clone(), self.start.clone(), self.device.clone());
        let checkpoint = if let Stage::Resumed(path) = &self.stage { Some(path.clone()) } else { None };
        let mut training = Training::new(self.into_plan()?, record, &start, &device)?;
        checkpoint.map_or(Ok(()), |path| training.resume(path))?;
        Ok(training)
    }

    pub(crate) fn into_stepper(mut self) -> Result<Stepper> {
        self.run_to_end()?;
        let device = self.device.clone();
        Stepper::new(self.into_plan()?, &device)
    }

    fn run_to_end(&mut self) -> Result<()> {
        while !self.is_finished() {
            self.advance()?;
        }
        Ok(())
    }

    fn into_plan(self) -> Result<Plan> {
        let (recipe, rows) = (self.record.recipe, self.data.training_rows.clone());
        let data = PreparedData::new(self.data, &self.start, &recipe, self.device.threads())?;
        let shares = if let Stage::Finished(Some(shares)) = &self.stage { Some(&shares.of_each[..]) } else { None };
        Plan::new(recipe, Arc::new(data), rows, &self.start, shares)
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection").field("settings", &self.given).field("device", &self.device).finish_non_exhaustive()
    }
}
