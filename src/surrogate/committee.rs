//! Choosing networks from a round of folds, and putting a committee together once its members have been refitted.

use super::fitted::Fitted;
use super::round::{CrossFit, Entry, Round};
use super::sample::{Sample, indices, rms};
use super::scope::FEW_RUNS;
use super::weighing;
use crate::error::ensure;
use crate::math::real::dot;
use crate::model::{Band, ModelDefinition};
use crate::train::{RunRecord, SavedSearch, TrainingData};
use crate::{Candidate, Comparison, Device, Epoch, Error, Model, Recipe, Result, Validation};
use ndarray::{Array1, Array3, s};

const USUAL_MEMBERS: usize = 5;
/// Held-out losses within this ratio of each other are mostly the noise that they share.
const SAME_LOSS: f64 = 1.03;

/// The members to refit, heaviest first.
pub(super) struct Choice {
    pub members: Vec<(f64, Entry)>,
    pub band: Option<Band>,
}

impl Choice {
    /// With no folds to go by.
    pub fn equal(entries: Vec<Entry>) -> Self {
        Self { members: entries.into_iter().map(|entry| (1.0, entry)).collect(), band: None }
    }

    /// Keeps so many of a round's entries. `fold_count` is the number of folds that the runs were dealt into.
    pub fn new(
        round: &Round,
        fits: &[Option<CrossFit>],
        count: Option<usize>,
        fold_count: usize,
    ) -> Result<(Self, Comparison)> {
        let (sample, rows) = (&*round.sample, round.held_out());
        let mut kept: Vec<(usize, &CrossFit)> =
            fits.iter().enumerate().filter_map(|(at, fit)| Some((at, fit.as_ref()?))).collect();
        ensure!(!kept.is_empty(), or Error::Diverged { epoch: 1 });
        if count.is_none() && sample.len() > FEW_RUNS {
            keep_the_safest(round, fits, &mut kept)?;
        }
        let are_copies = round.entries.iter().all(|entry| entry.design.settings == round.entries[0].design.settings);
        // Each round of this drops the member that matters least, and sorts the rest.
        let weights = loop {
            let residuals: Vec<_> = kept.iter().map(|(_, fit)| sample.weighted(&fit.residuals, &rows)).collect();
            let [in_sum, in_spread] = match are_copies {
                true => [0, 1].map(|_| vec![(kept.len() as f64).recip(); kept.len()]),
                false => [weighing::stacked(&residuals), weighing::by_precision(&residuals)],
            };
            let mut ranked: Vec<_> = in_sum.into_iter().zip(in_spread).zip(kept).collect();
            ranked.sort_by(|(one, _), (other, _)| other.0.total_cmp(&one.0).then(other.1.total_cmp(&one.1)));
            let weights: Vec<(f64, f64)>;
            (weights, kept) = ranked.into_iter().unzip();
            if kept.len() <= count.unwrap_or(USUAL_MEMBERS) {
                break weights;
            }
            kept.pop();
        };
        let weighed = || kept.iter().zip(&weights);
        let residuals: Vec<_> =
            weighed().map(|((_, fit), &(in_sum, in_spread))| (in_sum, in_spread, &fit.residuals)).collect();
        let choice = Self {
            members: weighed().map(|(&(at, fit), weight)| (weight.0, round.entries[at].refit(fit))).collect(),
            band: Some(weighing::band(sample, &residuals, [fold_count, round.folds.len()])),
        };
        let mut comparison = comparison(round, fits, fold_count, kept[0].0);
        weighed().for_each(|(&(at, _), weight)| comparison.candidates[at].weight = Some(weight.0));
        Ok((choice, comparison))
    }

    /// `round` has refitted the members, with these results.
    pub fn into_run(
        self,
        round: &Round,
        results: &[Vec<f32>],
        all: &TrainingData,
        device: &Device,
        search: SavedSearch,
    ) -> Result<Fitted> {
        let (sample, RunRecord { recipe, .. }) = (&*round.sample, &search.record);
        let paths: Vec<Vec<Model>> = round
            .entries
            .iter()
            .zip(results)
            .map(|(entry, result)| entry.path(result).iter().map(|network| entry.model(network)).collect())
            .collect::<Result<_>>()?;
        let last = |path: &Vec<Model>| Some(path.last()?.definition.network.clone());
        let networks: Option<Vec<_>> = paths.iter().map(last).collect();
        let members = self.members.iter().map(|member| member.0).zip(networks.ok_or(Error::Diverged { epoch: 1 })?);
        let definition = paths[0][0].definition.clone().with_members(members.collect());
        let (members, left_out) = (paths.len(), recipe.left_out.clone());
        let recipe = Recipe { members, left_out, seed: recipe.seed, ..round.entries[0].recipe.clone() };
        let model = Model::new(ModelDefinition { recipe: Some(recipe), band: self.band, ..definition }, device.clone());

        let held_out = (!all.validation_rows.is_empty()).then(|| all.labelled.select(&indices(&all.validation_rows)));
        let held_out = held_out.transpose()?;
        all.validation.iter().try_for_each(|set| model.schema().check(set, "the validation set"))?;
        let epoch = |(number, model): (usize, &Model)| {
            let validate = |set: &crate::Dataset| {
                let errors = &model.predict(set)?.values() - set.target_values().expect("a regression");
                let errors = errors.insert_axis(ndarray::Axis(2)) / sample.units.slice(s![.., ..1]);
                Ok(score(sample, &errors))
            };
            let validation = all.validation.as_ref().or(held_out.as_ref()).map(validate).transpose()?;
            Ok(Epoch { number, terms: sample.terms(model, round.entries[0].recipe.lambda)?, validation })
        };
        let epochs = (1..).zip(paths[0].iter().chain([&model])).map(epoch).collect::<Result<_>>()?;
        Ok(Fitted { model, epochs, shown: 0, search })
    }
}

/// On many noisy runs, weights would follow the noise. So where they do about as well as any, only the entries that have
/// the least room to fit it are kept: those in a subspace, or else those trained by Adam.
fn keep_the_safest(round: &Round, fits: &[Option<CrossFit>], kept: &mut Vec<(usize, &CrossFit)>) -> Result<()> {
    let least_loss = |among: &dyn Fn(&Entry) -> bool| {
        let fits = kept.iter().filter(|(at, _)| among(&round.entries[*at]));
        fits.map(|(_, fit)| score(&round.sample, &fit.residuals).loss).fold(f64::INFINITY, f64::min)
    };
    if round.entries[simplest_of_the_best(round, fits)?].recipe.rank > 0 {
        kept.retain(|&(at, _)| round.entries[at].recipe.rank > 0);
    } else if least_loss(&|entry| !entry.design.is_solved()) < SAME_LOSS * least_loss(&|_| true) {
        kept.retain(|&(at, _)| !round.entries[at].design.is_solved());
    }
    Ok(())
}

pub(super) fn comparison(round: &Round, fits: &[Option<CrossFit>], folds: usize, kept: usize) -> Comparison {
    let candidate = |(entry, fit): (&Entry, &Option<CrossFit>)| Candidate {
        name: entry.design.name,
        settings: entry.design.settings.clone(),
        score: fit.as_ref().map(|fit| score(&round.sample, &fit.residuals)),
        weight: None,
        margin: 0.0,
    };
    Comparison {
        folds,
        folds_run: round.folds.len(),
        candidates: round.entries.iter().zip(fits).map(candidate).collect(),
        kept,
    }
}

/// The place of the entry with the lowest rank of those within a standard error of the best, or else of the best.
/// Noise hides most of the difference between fits, and fewer inputs leave less room for it.
pub(super) fn simplest_of_the_best(round: &Round, fits: &[Option<CrossFit>]) -> Result<usize> {
    let rows = round.held_out();
    let losses = |fit: &CrossFit| {
        let residuals = round.sample.weighted(&fit.residuals, &rows);
        Array1::from_iter(residuals.chunks(residuals.len() / rows.len()).map(|run| dot(run, run)))
    };
    let scored: Vec<_> = fits.iter().enumerate().filter_map(|(at, fit)| Some((at, losses(fit.as_ref()?)))).collect();
    let best = scored.iter().min_by(|one, other| one.1.sum().total_cmp(&other.1.sum()));
    let (best, least) = best.ok_or(Error::Diverged { epoch: 1 })?;
    let is_near = |excess: Array1<f64>| excess.sum() <= excess.std(0.0) * (rows.len() as f64).sqrt();
    let rank = |at: &usize| round.entries[*at].recipe.rank;
    let near = scored.iter().filter(|(at, losses)| rank(at) > 0 && is_near(losses - least)).map(|(at, _)| *at);
    Ok(near.min_by_key(rank).unwrap_or(*best))
}

/// The `loss` is half the mean of each run's squared residuals, those of any slopes included.
fn score(sample: &Sample, residuals: &Array3<f64>) -> Validation {
    let squares: f64 = residuals.iter().filter(|one| !one.is_nan()).map(|one| one * one).sum();
    let rmse = rms(&(&residuals.slice(s![.., .., 0]) * &sample.units.column(0)));
    Validation { error: None, loss: 0.5 * squares / residuals.dim().0 as f64, rmse }
}
