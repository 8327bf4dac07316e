//! One round of a search: each of some designs, fitted without each of some folds.

use super::designs::Design;
use super::sample::Sample;
use crate::math::Team;
use crate::model::ModelDefinition;
use crate::network::Network;
use crate::train::constant::fit_constants;
use crate::train::solver::{PATH_STEP, Prior, SolverRun};
use crate::train::{Experiment, Plan, PreparedData, RunRecord, Start, recipe_for};
use crate::{Device, Error, Model, Recipe, Result, Training};
use ndarray::{Array3, Axis};
use std::sync::Arc;

/// A refit on all the runs goes back this many places along a fold's path, where α is larger, and comes down again.
const REWIND: usize = 4;
/// It takes this share of the folds' iterations.
const REFIT_SHARE: f64 = 0.4;

/// A design, made ready for a sample.
#[derive(Clone)]
pub(super) struct Entry {
    pub design: Design,
    pub recipe: Recipe,
    data: Arc<PreparedData>,
    /// With the starting weights.
    model: ModelDefinition,
    /// That of fitting all the runs.
    pub cost: f64,
}

impl Entry {
    /// `others` lend their examples if those are prepared alike.
    pub fn new(mut design: Design, sample: &Sample, record: &RunRecord, others: &[Self]) -> Result<Self> {
        let (settings, start) = (record.given.clone().or(design.settings.clone()), Start::default());
        let mut recipe = recipe_for(&settings, &sample.data, &start, false)?;
        recipe.seed = recipe.seed.wrapping_add(design.seed << 32);
        let data = match others.iter().find(|other| other.recipe.rank == recipe.rank) {
            Some(other) => Arc::clone(&other.data),
            None => Arc::new(PreparedData::new(sample.data.try_clone()?, &start, &recipe, 1)?),
        };
        let plan = Plan::new(recipe.clone(), Arc::clone(&data), data.training_rows.clone(), &start, None)?;
        let (cost, mut model) = (plan.cost(), plan.model);
        if recipe.solves() {
            design.prior = design.prior.at_frequency(recipe.frequency);
            model.network = design.prior.sample(&model.network, &data, recipe.seed)?;
        }
        Ok(Self { design, recipe, data, model, cost })
    }

    /// Gives a solved design this multiple of its iterations.
    pub fn scale_iterations(&mut self, factor: f64) {
        if self.design.is_solved() {
            (self.recipe.epochs, self.cost) =
                ((factor * self.recipe.epochs as f64).round() as usize, factor * self.cost);
        }
    }

    /// A network of this entry, as a model of the user's inputs.
    pub fn model(&self, network: &Network) -> Result<Model> {
        let mut definition = ModelDefinition { network: network.clone(), ..self.model.clone() };
        let device = Device::cpu().with_threads(1);
        fit_constants(&mut definition.network, &self.data, false, &device)?;
        Ok(Model::new(self.data.in_user_inputs(definition), device))
    }

    /// The same entry, to be fitted to all the runs and to end where the folds did best.
    pub fn refit(&self, fit: &CrossFit) -> Self {
        if !self.design.is_solved() {
            return self.clone();
        }
        let epochs = self.recipe.epochs;
        let decay = |place: usize| self.design.prior.decay((epochs - 1) % PATH_STEP + place * PATH_STEP, epochs);
        let from = fit.place.saturating_sub(REWIND);
        let mut refit = self.clone();
        refit.design.prior = Prior { decays: [decay(from), decay(fit.place)], ..self.design.prior };
        refit.model.network = fit.best_path[from].clone();
        refit.scale_iterations(REFIT_SHARE);
        refit
    }

    /// The networks in a trial's result.
    pub fn path(&self, result: &[f32]) -> Vec<Network> {
        let network = |parameters: &[f32]| {
            let mut network = self.model.network.clone();
            network.parameters_mut().zip(parameters).for_each(|(into, &value)| *into = value);
            network
        };
        result.chunks_exact(self.model.network.parameter_count()).map(network).collect()
    }
}

/// Trial number `entry × folds + fold` fits that entry without that fold.
pub(super) struct Round {
    pub sample: Arc<Sample>,
    pub entries: Vec<Entry>,
    /// The rows to hold out. A single empty fold fits all the runs.
    pub folds: Vec<Vec<u32>>,
    pub record: RunRecord,
}

/// How one entry did on the runs that it had not seen, at the place along its paths where it did best.
pub(super) struct CrossFit {
    /// For the folds' rows, one fold after another.
    pub residuals: Array3<f64>,
    /// The model without each fold.
    pub models: Vec<Model>,
    place: usize,
    /// That of the fold which was predicted best, and so was missed least.
    best_path: Vec<Network>,
}

impl Round {
    pub fn costs(&self) -> Vec<f64> {
        self.entries.iter().flat_map(|entry| vec![entry.cost; self.folds.len()]).collect()
    }

    /// Whether this could be the result of a trial. That of one which diverged is empty.
    pub fn could_give(&self, trial: usize, result: &[f32]) -> bool {
        let Entry { recipe, model, .. } = &self.entries[trial / self.folds.len()];
        let places = if recipe.solves() { recipe.epochs.div_ceil(PATH_STEP) } else { 1 };
        [0, places * model.network.parameter_count()].contains(&result.len())
    }

    pub fn held_out(&self) -> Vec<u32> {
        self.folds.concat()
    }

    /// Scores each entry. One that diverged has no score.
    pub fn cross_fits(&self, results: &[Vec<f32>], threads: usize) -> Result<Vec<Option<CrossFit>>> {
        let entries = self.entries.iter().zip(results.chunks(self.folds.len()));
        Team::new(threads).map(entries, |(entry, results)| self.cross_fit(entry, results))
    }

    fn cross_fit(&self, entry: &Entry, results: &[Vec<f32>]) -> Result<Option<CrossFit>> {
        let paths: Vec<Vec<Network>> = results.iter().map(|result| entry.path(result)).collect();
        let places = paths.iter().map(Vec::len).min().unwrap_or(0);
        // A network that the user named is trained to its end.
        let first = if entry.design.is_solved() { 0 } else { places.saturating_sub(1) };
        let mut best: Option<(f64, CrossFit)> = None;
        for place in first..places {
            let models: Vec<Model> = paths.iter().map(|path| entry.model(&path[place])).collect::<Result<_>>()?;
            let parts = models.iter().zip(&self.folds).map(|(model, rows)| self.sample.residuals(model, rows));
            let parts = match parts.collect::<Result<Vec<_>>>() {
                // Its outputs overflow.
                Err(Error::Data(_)) => continue,
                parts => parts?,
            };
            let squares =
                |(part, rows): (_, &Vec<u32>)| self.sample.weighted(part, rows).iter().map(|one| one * one).sum();
            let losses: Vec<f64> = parts.iter().zip(&self.folds).map(squares).collect();
            let loss = losses.iter().sum();
            if best.as_ref().is_none_or(|(least, _)| loss < *least) {
                let fold =
                    (0..losses.len()).min_by(|&one, &other| losses[one].total_cmp(&losses[other])).expect("a fold");
                let residuals =
                    ndarray::concatenate(Axis(0), &parts.iter().map(|part| part.view()).collect::<Vec<_>>());
                let residuals = residuals.expect("the same columns");
                best = Some((loss, CrossFit { residuals, models, place, best_path: paths[fold].clone() }));
            }
        }
        Ok(best.map(|(_, fit)| fit))
    }
}

impl Experiment for Round {
    fn start(&self, trial: usize, device: &Device) -> Result<Training> {
        let (entry, fold) = (&self.entries[trial / self.folds.len()], &self.folds[trial % self.folds.len()]);
        let mut plan = Plan::without_fold(&entry.recipe, &entry.data, fold, &Start::default(), None)?;
        if !entry.recipe.solves() {
            return Training::new(plan, self.record.clone(), &Start::default(), device);
        }
        plan.model.network = entry.model.network.clone();
        Ok(Training::of(
            SolverRun::new(plan, entry.design.prior, self.record.clone(), &Start::default(), device)?.with_path(),
        ))
    }

    fn measure(&self, _: usize, training: &mut Training) -> Result<Vec<f32>> {
        Ok(training.path()?.iter().flat_map(Network::parameters).collect())
    }
}
