//! The search for the best surrogate of a regression whose network the user has left open. It runs in rounds of trials:
//!
//! ```text
//! screen ──▶ without the suspect runs ──▶ values alone ──▶ with rescaled slopes ──▶ compare ──▶ refit on all
//! ```
//!
//! The second and the fourth run only on suspicion.

mod bad_runs;
mod committee;
mod contradiction;
mod designs;
mod fitted;
mod round;
mod sample;
mod scope;
mod weighing;

pub(crate) use scope::Scope;

use crate::error::ensure;
use crate::train::{RunRecord, SavedSearch, TrainingData, Trials};
use crate::{Comparison, Device, Result, Settings, Training};
use committee::Choice;
use contradiction::Rescaling;
use designs::Design;
use ndarray::{Array3, s};
use round::{CrossFit, Entry, Round};
use sample::{Sample, indices, rms, value_and_slope_rms};
use std::sync::Arc;

/// At most one run in this many is left out.
const RUNS_PER_BAD_RUN: usize = 10;
/// An error is mostly noise if three times the steps leave over this share of it.
const NOISE_FLOOR: f64 = 0.8;

/// What a search has decided.
pub(crate) enum Outcome {
    Committee(Training),
    /// One network is to be trained, with these settings added to the user's.
    Single(Box<Settings>),
}

pub(crate) struct SurrogateSearch {
    scope: Scope,
    /// Its recipe names the runs that have been left out.
    record: RunRecord,
    device: Device,
    /// The runs that are trusted so far.
    sample: Arc<Sample>,
    /// The quick fit's held-out errors on them, for values and slopes.
    screened: [f64; 2],
    comparison: Option<Comparison>,
    /// The round in progress.
    current: Option<(Phase, Round, Trials)>,
    /// The results of the earlier rounds' trials, in order, and of all those in a checkpoint.
    finished: Vec<Option<Vec<f32>>>,
    restored: Vec<Option<Vec<f32>>>,
}

enum Phase {
    Screen,
    /// Without these rows of the user's set.
    WithoutSuspects(Vec<usize>),
    ValuesAlone,
    Rescaled(Rescaling),
    /// The runs were dealt into so many folds.
    Compare(usize),
    Refit(Choice),
}

impl SurrogateSearch {
    pub fn new(
        scope: Scope,
        record: &RunRecord,
        data: &TrainingData,
        device: &Device,
        saved: Option<SavedSearch>,
    ) -> Result<Self> {
        let sample = Arc::new(Sample::new(data, indices(&data.training_rows), record)?);
        // Another release may have tried other designs, whose results are of no use here.
        let restored = saved.filter(|saved| saved.signature.0 == Self::signature(scope, &sample, record));
        let mut search = Self {
            scope,
            record: record.clone(),
            device: if scope == Scope::Solved { Device::cpu().with_threads(device.threads()) } else { device.clone() },
            sample,
            screened: [0.0; 2],
            comparison: None,
            current: None,
            finished: Vec::new(),
            restored: restored.map(|saved| saved.results).unwrap_or_default(),
        };
        match scope {
            Scope::Copies => search.compare(data).map(drop)?,
            _ => search.screen(Phase::Screen, Arc::clone(&search.sample))?,
        }
        Ok(search)
    }

    fn signature(scope: Scope, sample: &Sample, record: &RunRecord) -> Vec<crate::Recipe> {
        let pools = [false, true].map(|is_rough| Design::pool(is_rough, sample.has_slopes())).concat();
        let designs = pools.into_iter().chain([scope.screening(sample, record).0]);
        designs.map(|design| crate::Recipe::new(design.settings)).collect()
    }

    /// The rows of the training set that contradict the rest.
    pub fn left_out(&self) -> &[usize] {
        &self.record.recipe.left_out
    }

    pub fn take_comparison(&mut self) -> Option<Comparison> {
        self.comparison.take()
    }

    /// The share of the work that has been done, roughly.
    pub fn progress(&self) -> f64 {
        let Some((phase, round, trials)) = &self.current else { return 1.0 };
        let [from, to] = match phase {
            Phase::Screen if self.finished.is_empty() => [0.0, 0.08],
            Phase::Compare(_) => [0.1, 0.9],
            Phase::Refit(_) => [0.9, 1.0],
            _ => [0.08; 2],
        };
        from + (to - from) * trials.share_of(&round.costs())
    }

    /// The results of the trials that have finished.
    pub fn saved(&self) -> SavedSearch {
        let current = self.current.iter().flat_map(|(.., trials)| trials.results());
        let mut results: Vec<_> = self.finished.iter().chain(current).cloned().collect();
        results.extend(self.restored.iter().skip(results.len()).cloned());
        let lens = results.iter().map(|result| result.as_ref().map_or(0, Vec::len)).collect();
        SavedSearch {
            record: self.record.clone(),
            signature: (Self::signature(self.scope, &self.sample, &self.record), lens),
            results,
        }
    }

    /// Works for about a tenth of a second. `data` is that which the search began with.
    pub fn advance(&mut self, data: &TrainingData) -> Result<Option<Outcome>> {
        if let Some((_, round, trials)) = self.current.as_mut().filter(|(.., trials)| !trials.is_finished()) {
            return trials.advance(round).map(|()| None);
        }
        let (phase, round, trials) = self.current.take().expect("a search that has not ended");
        let results: Vec<Vec<f32>> = trials.results().iter().flatten().cloned().collect();
        self.finished.extend_from_slice(trials.results());
        let fits = || round.cross_fits(&results, self.device.threads());
        match phase {
            Phase::Screen => {
                let fit = fits()?.remove(0);
                return self.after_screening(&round, fit, data);
            }
            Phase::WithoutSuspects(suspects) => {
                let fit = fits()?.remove(0);
                return self.judge(&suspects, &round, fit, data);
            }
            Phase::ValuesAlone => {
                let (entry, sample) = (&round.entries[0], &self.sample);
                // Halfway along its path, the fit has not yet learned any noise.
                let path = entry.path(&results[0]);
                let fitted = path
                    .get(path.len() / 2)
                    .map(|network| sample.predicted(&entry.model(network)?, &sample.data.labelled));
                if let Some(rescaling) =
                    fitted.transpose()?.and_then(|fitted| Rescaling::suggest(&sample.observed, &fitted))
                {
                    let rescaled = Arc::new(sample.with_slopes_times(&rescaling.factors(sample))?);
                    return self.screen(Phase::Rescaled(rescaling), rescaled).map(|()| None);
                }
            }
            Phase::Rescaled(rescaling) => {
                let after = fits()?.remove(0).map_or(f64::INFINITY, |fit| value_and_slope_rms(fit.residuals.view())[0]);
                rescaling.diagnosis(&self.sample, self.screened[0], after).map_or(Ok(()), Err)?;
            }
            Phase::Compare(fold_count) if self.scope == Scope::Single => {
                return self.choose_one(&round, &fits()?, fold_count);
            }
            Phase::Compare(fold_count) => {
                let (choice, comparison) = Choice::new(&round, &fits()?, self.record.given.members, fold_count)?;
                self.comparison = Some(comparison);
                return self.refit(choice).map(|()| None);
            }
            Phase::Refit(choice) => {
                let run = choice.into_run(&round, &results, data, &self.device, self.saved())?;
                return Ok(Some(Outcome::Committee(Training::of(run))));
            }
        }
        self.compare(data)
    }

    /// The usual size of the normalised values and slopes. A few bad runs do not sway it.
    fn sizes(sample: &Sample) -> [f64; 2] {
        let mut slopes: Vec<f64> = sample.observed.outer_iter().filter_map(|run| rms(run.slice(s![.., 1..]))).collect();
        slopes.sort_by(f64::total_cmp);
        [1.0, slopes.get(slopes.len() * 4 / 5).copied().filter(|&size| size > 0.0).unwrap_or(1.0)]
    }

    /// Goes on from a quick fit of the runs that are trusted so far.
    fn after_screening(
        &mut self,
        round: &Round,
        fit: Option<CrossFit>,
        data: &TrainingData,
    ) -> Result<Option<Outcome>> {
        self.sample = Arc::clone(&round.sample);
        self.screened = fit.as_ref().map_or([f64::INFINITY; 2], |fit| value_and_slope_rms(fit.residuals.view()));
        // Without slopes, a bad run cannot be told from noise or a narrow peak.
        let Some(fit) = fit.filter(|_| self.sample.data.labelled.has_slopes() && !data.labelled.any_scale) else {
            return self.compare(data);
        };
        let most = (data.training_rows.len() / RUNS_PER_BAD_RUN).saturating_sub(self.left_out().len());
        let (places, rows) = (bad_runs::suspects(&fit.residuals, Self::sizes(&self.sample), most), round.held_out());
        match places.into_iter().map(|place| self.sample.rows[rows[place] as usize]).collect::<Vec<_>>() {
            suspects if suspects.is_empty() => return self.fit_values_alone(data),
            suspects => {
                let others = self.sample_without(&suspects, data)?;
                self.screen(Phase::WithoutSuspects(suspects), others)?;
            }
        }
        Ok(None)
    }

    /// Leaves out the suspects that a quick fit of the other runs finds bad.
    fn judge(
        &mut self,
        suspects: &[usize],
        round: &Round,
        fit: Option<CrossFit>,
        data: &TrainingData,
    ) -> Result<Option<Outcome>> {
        let (others, set) = (&round.sample, data.labelled.select(suspects)?.with_any_scale());
        let mut bad = Vec::new();
        if let Some(CrossFit { models, residuals, .. }) = &fit {
            let mut errors: Array3<f64> = -others.observed_in(&set);
            for model in models {
                errors.scaled_add((models.len() as f64).recip(), &others.predicted(model, &set)?);
            }
            let verdicts = bad_runs::verdicts(&errors, residuals, Self::sizes(others));
            bad.extend(suspects.iter().zip(verdicts).filter_map(|(&row, is_bad)| is_bad.then_some(row)));
        }
        self.record.recipe.left_out.extend(&bad);
        self.record.recipe.left_out.sort_unstable();
        match bad.len() {
            0 => return self.fit_values_alone(data),
            count if count < suspects.len() => self.screen(Phase::Screen, self.sample_without(&bad, data)?)?,
            _ => return self.after_screening(round, fit, data),
        }
        Ok(None)
    }

    fn sample_without(&self, rows: &[usize], data: &TrainingData) -> Result<Arc<Sample>> {
        Sample::new(data, self.sample.rows.iter().copied().filter(|row| !rows.contains(row)).collect(), &self.record)
            .map(Arc::new)
    }

    fn screen(&mut self, phase: Phase, sample: Arc<Sample>) -> Result<()> {
        let (design, folds) = self.scope.screening(&sample, &self.record);
        let folds = sample.deal(folds, self.record.recipe.seed);
        let entries = vec![Entry::new(design, &sample, &self.record, &[])?];
        self.begin(phase, sample, entries, folds)
    }

    fn fit_values_alone(&mut self, data: &TrainingData) -> Result<Option<Outcome>> {
        let unknown = self.sample.observed.slice(s![.., .., 0]).iter().filter(|value| value.is_nan()).count();
        if 2 * unknown > self.sample.len() || self.sample.distinct_runs() < contradiction::LEAST_RUNS {
            return self.compare(data);
        }
        let design = self.scope.screening(&self.sample, &self.record).0.with_lambda(0.0);
        let mut record = self.record.clone();
        (record.given.lambda, record.given.rank) = (None, None);
        let entries = vec![Entry::new(design, &self.sample, &record, &[])?];
        self.begin(Phase::ValuesAlone, Arc::clone(&self.sample), entries, vec![Vec::new()]).map(|()| None)
    }

    fn compare(&mut self, data: &TrainingData) -> Result<Option<Outcome>> {
        data.check_stray_slopes(self.left_out())?;
        let (sample, given) = (Arc::clone(&self.sample), &self.record.given);
        // Slopes are the harder to predict, where there are any.
        let error = match value_and_slope_rms(sample.observed.view())[1] {
            0.0 => self.screened[0],
            size => self.screened[1] / size,
        };
        let mut entries = Vec::new();
        for design in self.scope.designs(&sample, &self.record, error)? {
            entries.push(Entry::new(design, &sample, &self.record, &entries)?);
        }
        entries.retain(|entry| !entry.design.is_needless(&entry.recipe));
        if self.scope == Scope::Single && given.folds.is_none() {
            entries.retain(|entry| !Scope::is_too_long(entry));
            if entries.len() < 2 {
                return Ok(Some(Outcome::Single(Box::default())));
            }
        }
        let runs = sample.distinct_runs();
        let [count, run] = Scope::budget(&mut entries, runs, given.folds);
        ensure!(
            count <= runs,
            Setting("folds"),
            "{count} folds need as many examples to hold out, but there are {runs}"
        );
        if count < 2 {
            return self.refit(Choice::equal(entries)).map(|()| None);
        }
        let mut folds = sample.deal(count, self.record.recipe.seed);
        folds.truncate(run);
        self.begin(Phase::Compare(count), sample, entries, folds).map(|()| None)
    }

    fn choose_one(&mut self, round: &Round, fits: &[Option<CrossFit>], fold_count: usize) -> Result<Option<Outcome>> {
        let kept = committee::simplest_of_the_best(round, fits)?;
        let Entry { design, recipe, .. } = &round.entries[kept];
        // Where the usual recipe was too long to try, a short run replaces it only if noise is what limits the fit.
        let error = fits[kept].as_ref().map_or(0.0, |fit| value_and_slope_rms(fit.residuals.view())[1]);
        let usual_was_tried = round.entries[0].design.settings == Settings::default();
        if !usual_was_tried && (recipe.rank == 0 || error < NOISE_FLOOR * self.screened[1]) {
            return Ok(Some(Outcome::Single(Box::default())));
        }
        self.comparison = Some(committee::comparison(round, fits, fold_count, kept));
        Ok(Some(Outcome::Single(design.settings.clone().into())))
    }

    fn refit(&mut self, choice: Choice) -> Result<()> {
        let entries = choice.members.iter().map(|(_, entry)| entry.clone()).collect();
        self.begin(Phase::Refit(choice), Arc::clone(&self.sample), entries, vec![Vec::new()])
    }

    fn begin(&mut self, phase: Phase, sample: Arc<Sample>, entries: Vec<Entry>, folds: Vec<Vec<u32>>) -> Result<()> {
        let round = Round { sample, entries, folds, record: self.record.clone() };
        let mut trials = Trials::new(&round.costs(), &self.device);
        for (trial, result) in self.restored.iter().skip(self.finished.len()).take(round.costs().len()).enumerate() {
            result
                .iter()
                .filter(|result| round.could_give(trial, result))
                .for_each(|result| trials.restore(trial, result.clone()));
        }
        self.current = Some((phase, round, trials));
        Ok(())
    }
}
