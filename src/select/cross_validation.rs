//! Stratified k-fold cross-validation of some candidates, within a budget.
//!
//! The budget is in arithmetic and not in time, so that a seed gives the same model on a busy machine.

use super::Candidate;
use super::candidates::UNLABELLED_TRIAL_STEPS;
use super::scores::{Score, choose};
use crate::error::ensure;
use crate::runner::Inference;
use crate::train::calibration::{logit_spread, spread_sample};
use crate::train::{Experiment, Plan, PreparedData, RunRecord, Start, TrainingData, deal, recipe_for, steps_per_epoch};
use crate::{Device, Recipe, Result, Training};
use std::sync::Arc;

const USUAL_FOLDS: usize = 5;
/// Fewer held-out examples than this cannot tell recipes apart.
const LEAST_HELD_OUT: usize = 10;
/// In a search, a trial on labels alone takes one in this many of its recipe's steps.
const TRIAL_SHARE: usize = 3;
/// A search uses a sample of at most this many unlabelled examples.
const MOST_UNLABELLED_EXAMPLES: usize = 16_384;
/// The floating-point operations that a search may take: by default, for tuning, and with unlabelled examples.
const BUDGET: f64 = 2e12;
const TUNING_BUDGET: f64 = 6e12;
const UNLABELLED_BUDGET: f64 = 10e12;
/// A default search is not tried on more labelled numbers than this, which spares copying them to find its cost.
const MOST_NUMBERS: usize = 1 << 24;

/// What cross-validation found, from [`Selection::comparison`](super::Selection::comparison).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// How many folds the examples were dealt into.
    pub folds: usize,
    /// How many of those were held out in turn. With much data, one is enough.
    pub folds_run: usize,
    /// For a single network the usual recipe comes first. If there are others, the best score is optimistic.
    pub candidates: Vec<Candidate>,
    /// The place of the candidate that is kept, or of a committee's heaviest member.
    pub kept: usize,
}

/// Trial number `candidate × folds + fold` trains that candidate without that fold.
pub(super) struct CrossValidation {
    candidates: Vec<Candidate>,
    /// For each candidate: the recipe of its trials, its examples, and the cost of one trial.
    runs: Vec<(Recipe, Arc<PreparedData>, f64)>,
    fold_count: usize,
    /// The rows of each fold that is to be held out.
    folds: Vec<Vec<u32>>,
    class_shares: Option<Vec<f32>>,
    record: RunRecord,
    start: Start,
}

impl CrossValidation {
    /// Gives `None` if there is nothing to compare or report, or if a default search would cost too much.
    pub fn new(
        candidates: Vec<Candidate>,
        data: &TrainingData,
        start: &Start,
        record: &RunRecord,
        class_shares: Option<&super::ClassShares>,
        threads: usize,
    ) -> Result<Option<Self>> {
        let (given, usual, is_search) = (&record.given, &record.recipe, candidates.len() > 1);
        let is_asked_for = usual.tune || given.folds.is_some();
        let is_small = data.training_rows.len() * data.schema.inputs <= MOST_NUMBERS;
        if given.folds == Some(0) || !(is_asked_for || is_search && is_small) {
            return Ok(None);
        }
        let most_unlabelled = if is_search { MOST_UNLABELLED_EXAMPLES } else { usize::MAX };
        let fold_count = given.folds.unwrap_or(USUAL_FOLDS);
        let groups = data.for_trials(1)?.labelled.fold_groups(usual.seed, false);
        let (mut folds, held_out) = (deal(&groups, fold_count), groups.len());
        if !is_asked_for && held_out < LEAST_HELD_OUT {
            return Ok(None);
        }
        ensure!(
            held_out >= fold_count,
            Setting("folds"),
            "{fold_count} folds need as many examples to hold out, but there are {held_out}; a class of one is never \
             held out, nor is an example with no known value, and a regression's repeats of one input count once"
        );

        let mut search = Self {
            runs: Vec::new(),
            fold_count,
            folds: folds.clone(),
            class_shares: class_shares.map(|shares| shares.of_each.clone()),
            record: record.clone(),
            start: start.clone(),
            candidates,
        };
        let lacks_a_class = class_shares.is_some_and(|shares| shares.lack_a_class);
        for at in 0..search.candidates.len() {
            let settings = given.clone().or(search.candidates[at].settings.clone());
            let mut recipe = recipe_for(&settings, data, start, lacks_a_class)?;
            if is_search {
                recipe = shortened(recipe, data, given.sample_tangents.is_some());
            }
            // Candidates that smooth alike share their examples.
            let prepared = match search.runs.iter().find(|(other, ..)| other.smoothing == recipe.smoothing) {
                Some((_, prepared, _)) => Arc::clone(prepared),
                None => Arc::new(PreparedData::new(data.for_trials(most_unlabelled)?, start, &recipe, threads)?),
            };
            search.runs.push((recipe, prepared, 0.0));
            search.runs[at].2 = search.plan(at, 0)?.cost();
        }

        let budget = match usual.unlabelled_batch {
            0 if usual.tune => TUNING_BUDGET,
            0 => BUDGET,
            _ => UNLABELLED_BUDGET,
        };
        let affordable = (budget / search.runs.iter().map(|run| run.2).sum::<f64>()) as usize;
        folds.truncate(given.folds.unwrap_or(affordable.max(usize::from(is_asked_for))));
        Ok((!folds.is_empty()).then_some(Self { folds, ..search }))
    }

    fn plan(&self, candidate: usize, fold: usize) -> Result<Plan> {
        let (recipe, data, _) = &self.runs[candidate];
        Plan::without_fold(recipe, data, &self.folds[fold], &self.start, self.class_shares.as_deref())
    }

    fn training_rows(&self, data: &PreparedData, fold: usize) -> Vec<u32> {
        data.training_rows.iter().copied().filter(|row| self.folds[fold].binary_search(row).is_err()).collect()
    }

    /// The arithmetic of each trial.
    pub fn costs(&self) -> Vec<f64> {
        self.runs.iter().flat_map(|run| vec![run.2; self.folds.len()]).collect()
    }

    /// What a saved trial's result depends on besides the data, and the length of each result.
    pub fn signature(&self) -> (Vec<Recipe>, Vec<usize>) {
        let lens = self.folds.iter().map(|rows| 1 + rows.len() * self.runs[0].1.schema.outputs);
        (self.runs.iter().map(|run| run.0.clone()).collect(), lens.collect::<Vec<_>>().repeat(self.runs.len()))
    }

    /// Compares the candidates once every trial has its result. For classes, it also gives the spread that the winner's
    /// logits have on their training examples once they are calibrated.
    pub fn conclude(&self, results: &[Option<Vec<f32>>]) -> Result<(Comparison, Option<f64>)> {
        let (data, usual) = (&self.runs[0].1, &self.record.recipe);
        let held_out = data.inputs_and_targets(&self.folds.concat())?;
        let (mut scores, mut spreads) = (Vec::new(), Vec::new());
        for results in results.chunks(self.folds.len()) {
            let parts: Option<Vec<_>> = results.iter().map(|result| result.as_ref()?.split_first()).collect();
            let outputs = parts.as_ref().map(|parts| parts.iter().flat_map(|part| part.1).copied().collect::<Vec<_>>());
            let outputs = outputs.filter(|outputs| outputs.iter().all(|output| output.is_finite()));
            scores.push(outputs.map(|outputs| Score::new(&outputs, &held_out, data, usual.balance)));
            spreads.push(parts.iter().flatten().map(|part| f64::from(*part.0)).sum::<f64>() / results.len() as f64);
        }
        let kept = choose(&scores, &self.candidates.iter().map(|candidate| candidate.margin).collect::<Vec<_>>());
        let spread = scores[kept].as_ref().map(|score| spreads[kept] / score.temperature);
        let scored = |(candidate, score): (&Candidate, &Option<Score>)| Candidate {
            score: score.as_ref().map(|score| score.summary),
            ..candidate.clone()
        };
        let candidates = self.candidates.iter().zip(&scores).map(scored).collect();
        let comparison = Comparison { folds: self.fold_count, folds_run: self.folds.len(), candidates, kept };
        Ok((comparison, spread.filter(|_| !data.schema.classes.is_empty())))
    }
}

impl Experiment for CrossValidation {
    fn start(&self, trial: usize, device: &Device) -> Result<Training> {
        let plan = self.plan(trial / self.folds.len(), trial % self.folds.len())?;
        Training::new(plan, self.record.clone(), &self.start, device)
    }

    /// The spread of the outputs on training examples, and then the outputs for the fold.
    fn measure(&self, trial: usize, training: &mut Training) -> Result<Vec<f32>> {
        let (data, fold) = (&self.runs[trial / self.folds.len()].1, trial % self.folds.len());
        let network = training.path()?.pop().expect("the network as it is now");
        let outputs = |examples| Inference::outputs_of(&network, &examples, training.device());
        let seen = outputs(spread_sample(data, &self.training_rows(data, fold))?)?;
        let held_out = outputs(data.inputs_and_targets(&self.folds[fold])?)?;
        Ok([vec![logit_spread(&seen, data.schema.outputs) as f32], held_out].concat())
    }
}

/// A quicker recipe that ranks about the same: fewer steps, and one sampled tangent.
fn shortened(recipe: Recipe, data: &TrainingData, keeps_sampling: bool) -> Recipe {
    let unlabelled = data.unlabelled.as_ref().filter(|_| recipe.unlabelled_batch > 0).map_or(0, |set| set.len());
    let per_epoch =
        |unlabelled| steps_per_epoch([data.training_rows.len(), recipe.batch], [unlabelled, recipe.unlabelled_batch]);
    let steps = recipe.epochs.saturating_mul(per_epoch(unlabelled));
    let steps = if unlabelled > 0 { steps.min(UNLABELLED_TRIAL_STEPS) } else { steps / TRIAL_SHARE };
    Recipe {
        epochs: steps.div_ceil(per_epoch(unlabelled.min(MOST_UNLABELLED_EXAMPLES))).max(1),
        sample_tangents: if keeps_sampling { recipe.sample_tangents } else { 1 },
        ..recipe
    }
}
