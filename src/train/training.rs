//! A run in progress, whichever way it trains.

use super::checkpoint::Checkpoint;
use super::solver::{Prior, SolverRun};
use super::{DescentRun, Epoch, Plan, RunRecord, Start};
use crate::error::ensure;
use crate::network::Network;
use crate::{Dataset, Device, Error, Model, Recipe, Result, Schema};
use std::fmt;
use std::path::Path;

/// What [`Training`] needs of a way to train.
pub(crate) trait Run: Send {
    fn recipe(&self) -> &Recipe;
    fn device(&self) -> &Device;
    /// That of the finished model.
    fn schema(&self) -> &Schema;
    fn progress(&self) -> (usize, usize);
    fn history(&self) -> &[Epoch];
    /// The number of the best epoch by validation.
    fn best_epoch(&self) -> Option<usize>;
    /// It is not called once the last step has been taken.
    fn advance(&mut self) -> Result<Option<Epoch>>;
    /// The network as it is now, after any earlier states that have been recorded.
    fn path(&mut self) -> Result<Vec<Network>>;
    fn finish(self: Box<Self>) -> Result<Model>;
    fn save_checkpoint(&mut self, path: &Path) -> Result<()>;
    fn restore(&mut self, saved: Checkpoint<RunRecord>) -> Result<()>;
}

/// Starts the same run anew, from a checkpoint.
type Restart = Box<dyn Fn(&Path) -> Result<Training> + Send>;

/// A run in progress, from [`Trainer::start`](crate::Trainer::start).
pub struct Training {
    run: Box<dyn Run>,
    restart: Option<Restart>,
}

impl Training {
    pub(crate) fn new(mut plan: Plan, record: RunRecord, start: &Start, device: &Device) -> Result<Self> {
        if !plan.recipe.solves() {
            return DescentRun::new(plan, record, start, device).map(Self::of);
        }
        ensure!(
            !device.insists_on_gpu(),
            Setting("optimizer"),
            "Levenberg–Marquardt runs in f64 on the CPU; choose that device, or Adam"
        );
        let prior = Prior::USUAL.at_frequency(plan.recipe.frequency);
        if !start.has_weights() {
            plan.model.network = prior.sample(&plan.model.network, &plan.data, plan.recipe.seed)?;
        }
        SolverRun::new(plan, prior, record, start, &Device::cpu()).map(Self::of)
    }

    pub(crate) fn of(run: impl Run + 'static) -> Self {
        Self { run: Box::new(run), restart: None }
    }

    /// For a run whose trials may have chosen other examples, inputs or another optimiser than a checkpoint's did.
    pub(crate) fn resumed_by(self, restart: impl Fn(&Path) -> Result<Self> + Send + 'static) -> Self {
        Self { restart: Some(Box::new(restart)), ..self }
    }

    /// The settings in use.
    pub fn recipe(&self) -> &Recipe {
        self.run.recipe()
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        self.run.device()
    }

    /// Refuses now the examples that [`Model::evaluate`] would refuse once the run is over.
    pub fn check_test_set(&self, data: &Dataset) -> Result<()> {
        self.run.schema().check(data, "the test set")
    }

    /// The steps taken, and the steps in the whole run.
    pub fn progress(&self) -> (usize, usize) {
        self.run.progress()
    }

    /// Whether the last step has been taken.
    pub fn is_finished(&self) -> bool {
        let (taken, total) = self.progress();
        taken >= total
    }

    /// The epochs so far.
    pub fn history(&self) -> &[Epoch] {
        self.run.history()
    }

    /// The epoch whose weights [`Training::finish`] would give: the best by validation, or else the last.
    pub fn kept_epoch(&self) -> Option<Epoch> {
        let best = self.run.best_epoch().and_then(|number| self.history().get(number.checked_sub(1)?));
        best.or(self.history().last()).copied()
    }

    /// Takes steps for about a twentieth of a second, or to the end of an epoch, which it then returns.
    pub fn advance(&mut self) -> Result<Option<Epoch>> {
        if self.is_finished() { Ok(None) } else { self.run.advance() }
    }

    /// The model of the best epoch by validation, or else of the last step. A classifier gets its temperature here,
    /// and equal priors if they were asked for.
    pub fn finish(self) -> Result<Model> {
        self.run.finish()
    }

    /// The network as it is now, after any earlier states that have been recorded.
    pub(crate) fn path(&mut self) -> Result<Vec<Network>> {
        self.run.path()
    }

    /// Writes all that [`Training::resume`] needs, whole or not at all. After an [`Error::Io`] the run can go on.
    pub fn save_checkpoint(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.run.save_checkpoint(path.as_ref())
    }

    /// Goes on from a checkpoint, with the recipe that it recorded. One from a run on other data, or with other values
    /// for the settings that were given, is refused. On the same device and thread count, the result has the same bits
    /// as an unbroken run's.
    ///
    /// [`Selection::resume`](crate::Selection::resume) does the same without repeating the trial runs that came first.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        match &self.restart {
            Some(restart) => restart(path).map(|resumed| self.run = resumed.run),
            None => Checkpoint::open(path).and_then(|saved| self.run.restore(saved)).map_err(Error::in_file(path)),
        }
    }
}

impl fmt::Debug for Training {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Training")
            .field("recipe", self.recipe())
            .field("device", self.device())
            .field("progress", &self.progress())
            .finish_non_exhaustive()
    }
}
