//! The trial runs that come before training, and whose results decide its recipe. `train` knows nothing of them.

mod candidates;
mod class_shares;
mod cross_validation;
mod scores;

pub use candidates::Candidate;
pub use cross_validation::Comparison;

use crate::data::Scale;
use crate::error::ensure;
use crate::surrogate::{Outcome, Scope, SurrogateSearch};
use crate::train::checkpoint::Checkpoint;
use crate::train::{Plan, PreparedData, RunRecord, SavedSearch, Start, TrainingData, Trials, recipe_for};
use crate::{Dataset, Device, Error, Result, Schema, Settings, Stepper, Training};
use candidates::candidates;
use class_shares::{ClassShares, start_pilot};
use cross_validation::CrossValidation;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The trial runs that decide a run's recipe, from [`Trainer::select`](crate::Trainer::select).
///
/// With unlabelled examples, a short pilot run first estimates their class shares. Then, unless λ was given, a few
/// recipes are compared by cross-validation, with no penalty at all among them. A regression whose network is left open
/// has its slopes checked here and, if it is small, a whole committee fitted.
///
/// ```
/// # use tangentprop::{Dataset, Device, Trainer, Transform};
/// # let x = ndarray::Array2::from_shape_fn((20, 2), |(row, column)| (row % 2 * 5 + row * column % 3) as f32);
/// # let data = Dataset::classes(x.view(), (0..20).map(|row| row % 2))?;
/// let mut selection = Trainer::new(&Device::cpu()).hidden([8]).invariant_to([Transform::NOISE]).select(&data)?;
/// while !selection.is_finished() {
///     selection.advance()?;
/// }
/// let comparison = selection.comparison().unwrap();
/// println!("kept {}", comparison.candidates[comparison.kept].name);
/// let training = selection.finish()?;
/// # Ok::<(), tangentprop::Error>(())
/// ```
pub struct Selection {
    data: TrainingData,
    start: Start,
    device: Device,
    /// Has the best recipe that is known so far.
    record: RunRecord,
    class_shares: Option<ClassShares>,
    /// An interrupted search, whose results are used once the same search has been set up.
    saved: Option<SavedSearch>,
    /// That of the search for a surrogate, if there is one.
    scope: Option<Scope>,
    stage: Stage,
}

enum Stage {
    NotBegun,
    Pilot(Box<Training>),
    Search(Box<(CrossValidation, Trials)>),
    Surrogate(Box<SurrogateSearch>),
    Finished(Option<Comparison>),
    /// The search has done all the training too.
    Committee(Option<Comparison>, Training),
    /// The run goes on from this checkpoint.
    Resumed(PathBuf),
}

impl Selection {
    /// Refuses bad settings before any run starts.
    pub(crate) fn new(given: Settings, data: TrainingData, start: Start, device: &Device) -> Result<Self> {
        let record = RunRecord::new(recipe_for(&given, &data, &start, false)?, &given, data.fingerprint, &start);
        let scope = Scope::of(&record, &data, &start, device);
        if scope.is_none() {
            data.check_stray_slopes(&[])?;
        }
        Ok(Self {
            scope,
            data,
            start,
            device: device.clone(),
            record,
            class_shares: None,
            saved: None,
            stage: Stage::NotBegun,
        })
    }

    /// Refuses now the examples whose columns or targets the finished model could not be scored on.
    pub fn check_test_set(&self, data: &Dataset) -> Result<()> {
        // The scale that the model will expect is not known until its recipe is.
        Schema { scale: Scale::Unknown, ..self.data.schema.clone() }.check(data, "the test set")
    }

    /// Whether there is no trial run left to do.
    pub fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Finished(_) | Stage::Committee(..) | Stage::Resumed(_))
    }

    /// The share of the cross-validation that has been done, while it is running.
    pub fn progress(&self) -> Option<f64> {
        match &self.stage {
            Stage::Search(search) => Some(search.1.share_of(&search.0.costs())),
            Stage::Surrogate(search) => Some(search.progress()),
            _ => None,
        }
    }

    /// What cross-validation found, once it has finished.
    pub fn comparison(&self) -> Option<&Comparison> {
        match &self.stage {
            Stage::Finished(comparison) | Stage::Committee(comparison, _) => comparison.as_ref(),
            _ => None,
        }
    }

    /// Works for about a tenth of a second, on all the device's threads.
    pub fn advance(&mut self) -> Result<()> {
        // After an error, it would begin again.
        self.stage = match std::mem::replace(&mut self.stage, Stage::NotBegun) {
            Stage::NotBegun if self.data.classifies() && self.record.recipe.unlabelled_batch > 0 => {
                Stage::Pilot(Box::new(start_pilot(&self.record.given, &self.data, &self.start, &self.device)?))
            }
            Stage::NotBegun => self.start_search()?,
            Stage::Surrogate(mut search) => match search.advance(&self.data)? {
                None => Stage::Surrogate(search),
                Some(Outcome::Committee(training)) => Stage::Committee(search.take_comparison(), training),
                Some(Outcome::Single(settings)) => {
                    self.adopt(*settings)?;
                    self.record.recipe.left_out = search.left_out().into();
                    Stage::Finished(search.take_comparison())
                }
            },
            Stage::Pilot(mut pilot) if !pilot.is_finished() => pilot.advance().map(|_| Stage::Pilot(pilot))?,
            Stage::Pilot(pilot) => {
                let unlabelled = self.data.unlabelled.as_ref().expect("what the pilot is for");
                self.class_shares = Some(ClassShares::estimate(&pilot.finish()?, &self.data.labelled, unlabelled)?);
                self.adopt(Settings::default())?;
                self.start_search()?
            }
            Stage::Search(mut search) if !search.1.is_finished() => {
                search.1.advance(&search.0).map(|()| Stage::Search(search))?
            }
            Stage::Search(search) => {
                let (comparison, logit_spread) = search.0.conclude(search.1.results())?;
                self.adopt(comparison.candidates[comparison.kept].settings.clone())?;
                self.record.logit_spread = logit_spread;
                Stage::Finished(Some(comparison))
            }
            finished => finished,
        };
        Ok(())
    }

    /// Makes the recipe that of the user's settings with these added.
    fn adopt(&mut self, chosen: Settings) -> Result<()> {
        let lacks_a_class = self.class_shares.as_ref().is_some_and(|shares| shares.lack_a_class);
        self.record.recipe = recipe_for(&self.record.given.clone().or(chosen), &self.data, &self.start, lacks_a_class)?;
        Ok(())
    }

    fn start_search(&mut self) -> Result<Stage> {
        if let Some(scope) = self.scope {
            let search = SurrogateSearch::new(scope, &self.record, &self.data, &self.device, self.saved.take())?;
            return Ok(Stage::Surrogate(Box::new(search)));
        }
        let Self { data, start, record, device, .. } = &*self;
        let candidates = candidates(&record.given, &record.recipe, data, start);
        let search =
            CrossValidation::new(candidates, data, start, record, self.class_shares.as_ref(), device.threads())?;
        let Some(search) = search else { return Ok(Stage::Finished(None)) };
        let mut trials = Trials::new(&search.costs(), device);
        // Another release may have tried other recipes, whose results are of no use here.
        let results =
            self.saved.take().filter(|saved| saved.signature == search.signature()).map(|saved| saved.results);
        for (trial, result) in results.into_iter().flatten().enumerate() {
            result.into_iter().for_each(|result| trials.restore(trial, result));
        }
        Ok(Stage::Search(Box::new((search, trials))))
    }

    /// Writes the results of the trials that have finished, whole or not at all.
    pub fn save_checkpoint(&self, path: impl AsRef<Path>) -> Result<()> {
        let (signature, results) = match (&self.stage, &self.saved) {
            (Stage::Search(search), _) => (search.0.signature(), search.1.results().to_vec()),
            (Stage::Surrogate(search), _) => return search.saved().save(path.as_ref()),
            (_, Some(saved)) => return saved.save(path.as_ref()),
            _ => Default::default(),
        };
        SavedSearch { record: self.record.clone(), signature, results }.save(path.as_ref())
    }

    /// Goes on from a checkpoint; call it before the first [`Selection::advance`]. One from a selection spares the
    /// trials that had finished. One from a [`Training`] spares them all, and [`Selection::finish`] then resumes that
    /// run.
    ///
    /// It refuses the same checkpoints as [`Training::resume`], and is then left as it was.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.restore(path).map_err(Error::in_file(path))
    }

    fn restore(&mut self, path: &Path) -> Result<()> {
        if let Some(saved) = SavedSearch::open(path)? {
            return self.record.check_resumable(&saved.record).map(|()| self.saved = Some(saved));
        }
        let saved = Checkpoint::<RunRecord>::open(path)?;
        self.record.check_resumable(saved.description())?;
        (self.record.recipe, self.stage) = (saved.description().recipe.clone(), Stage::Resumed(path.into()));
        Ok(())
    }

    /// Does whatever trial runs are left, and starts the real one.
    pub fn finish(mut self) -> Result<Training> {
        self.run_to_end()?;
        let (record, start, device) = (self.record.clone(), self.start.clone(), self.device.clone());
        // What the search chose need not be what a checkpoint has, so its run resumes from the start.
        let copy = self.scope.map(|_| self.data.try_clone()).transpose()?;
        let training = match std::mem::replace(&mut self.stage, Stage::NotBegun) {
            Stage::Committee(_, training) => training,
            stage => {
                let mut training = Training::new(self.into_plan()?, record.clone(), &start, &device)?;
                if let Stage::Resumed(path) = stage {
                    training.resume(path)?;
                }
                training
            }
        };
        let Some(data) = copy else { return Ok(training) };
        Ok(training.resumed_by(move |path| {
            let mut selection = Self::new(record.given.clone(), data.try_clone()?, start.clone(), &device)?;
            selection.resume(path)?;
            selection.finish()
        }))
    }

    pub(crate) fn into_stepper(mut self) -> Result<Stepper> {
        ensure!(self.record.recipe.members == 1, Setting("members"), "a stepper trains one network");
        ensure!(self.record.recipe.rank == 0, Setting("rank"), "a stepper trains on all the inputs");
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
        let (data, recipe) = (self.data.without(&self.record.recipe.left_out)?, self.record.recipe);
        let rows = data.training_rows.clone();
        let data = PreparedData::new(data, &self.start, &recipe, self.device.threads())?;
        let shares = self.class_shares.as_ref().map(|shares| &shares.of_each[..]);
        Plan::new(recipe, Arc::new(data), rows, &self.start, shares)
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection")
            .field("settings", &self.record.given)
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
