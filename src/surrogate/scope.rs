//! How much of a search a regression gets. The budgets are in arithmetic and not in time, so that a seed gives the same
//! model on a busy machine.

use super::designs::Design;
use super::round::Entry;
use super::sample::Sample;
use crate::preprocess::Subspace;
use crate::train::solver::iteration_flops;
use crate::train::{RunRecord, Start, TrainingData, only_fits_targets, steps_per_epoch};
use crate::{Device, Result};

/// With fewer runs, no fold could tell anything. With more numbers, there is no search.
const LEAST_RUNS: usize = 4;
const MOST_NUMBERS: usize = 1 << 22;
/// Up to this many runs with slopes get a committee even if only Adam can fit them.
pub(super) const FEW_RUNS: usize = 500;
/// The most arithmetic in one iteration of a member.
const MOST_ITERATION_FLOPS: f64 = 1.5e9;
/// The folds of a comparison should take no more than the first of these, and may take the second in order to hold out
/// enough runs.
const BUDGETS: [f64; 2] = [100e9, 800e9];
const ENOUGH_HELD_OUT: usize = 50;
const SCREENING_STEPS: usize = 500;
const SHORT_STEPS: usize = 1500;
/// A function is rough or noisy if the quick fit's held-out error is over this share of its size.
const ROUGH: f64 = 0.12;
const RANKS: [usize; 8] = [1, 2, 3, 5, 8, 12, 20, 32];
const MOST_RANKS: usize = 3;
/// A subspace may lose at most this share of the slopes' squared length.
const MOST_LOST: f64 = 0.15;
/// Held-out runs have a say in the subspace, which is harmless only while they far outnumber its directions.
const RUNS_PER_RANK: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// A committee of different networks, by Levenberg–Marquardt.
    Solved,
    /// The same by Adam.
    Descended,
    /// Copies of the network that the user asked for.
    Copies,
    /// One network by Adam. The search looks only for bad slopes and for a subspace.
    Single,
}

impl Scope {
    /// `None` for a run that needs no search of this kind.
    pub fn of(record: &RunRecord, data: &TrainingData, start: &Start, device: &Device) -> Option<Self> {
        let (RunRecord { given, recipe, .. }, set, runs) = (record, &data.labelled, data.training_rows.len());
        let uses_slopes = recipe.lambda > 0.0;
        let slopes = set.tangent_count() + set.dydx.as_ref().map_or(0, |_| set.input_count());
        let residuals = runs * set.output_count() * if uses_slopes { 1 + slopes } else { 1 };
        let is_free = !given.names_the_network() && given.folds != Some(0) && recipe.normalize && !start.has_weights();
        let can_be_scored = || set.fold_groups(0, uses_slopes).len().saturating_sub(data.validation_rows.len());
        let is_in_range = || residuals.max(runs * set.input_count()) <= MOST_NUMBERS && can_be_scored() >= LEAST_RUNS;
        let is_affordable = is_affordable(&Design::screening(), residuals, set.input_count(), set.output_count());
        match () {
            _ if !(is_free && only_fits_targets(recipe, data, start) && is_in_range()) => {
                (recipe.members > 1).then_some(Self::Copies)
            }
            _ if is_affordable && !device.is_gpu() => Some(Self::Solved),
            _ if recipe.members > 1 => Some(Self::Descended),
            _ if !(uses_slopes && set.has_slopes()) => None,
            _ if runs <= FEW_RUNS && !device.is_gpu() => Some(Self::Descended),
            _ => Some(Self::Single),
        }
    }

    /// The quick fit, and the number of its folds.
    pub(super) fn screening(self, sample: &Sample, record: &RunRecord) -> (Design, usize) {
        match self {
            Self::Solved => (Design::screening(), 4),
            _ => (short(SCREENING_STEPS, sample, record), if self == Self::Single { 2 } else { 4 }),
        }
    }

    /// The designs to compare, given the quick fit's relative error.
    pub(super) fn designs(self, sample: &Sample, record: &RunRecord, error: f64) -> Result<Vec<Design>> {
        let (set, given, is_rough) = (&sample.data.labelled, &record.given, error > ROUGH);
        if self == Self::Copies {
            return Ok((0..record.recipe.members as u64).map(Design::usual).collect());
        }
        let ranks = if is_rough && given.rank.is_none() { ranks(sample, error)? } else { Vec::new() };
        let short = short(SHORT_STEPS, sample, record);
        let mut designs = match self {
            Self::Solved => Design::pool(is_rough, set.has_slopes()),
            Self::Descended => (0..if is_rough { 3 } else { 5 }).map(Design::usual).collect(),
            _ => vec![Design::usual(0)],
        };
        let fits = |design: &Design| {
            !design.is_solved() || is_affordable(design, sample.observed.len(), set.input_count(), set.output_count())
        };
        designs = designs
            .into_iter()
            .filter_map(|design| if fits(&design) { Some(design) } else { design.narrowed() })
            .collect();
        if self == Self::Solved && (is_rough || designs.len() < 3) {
            designs.push(Design::usual(0));
        }
        if is_rough && (self != Self::Solved || !ranks.is_empty()) {
            designs.extend(ranks.into_iter().map(|rank| short.in_subspace(rank)).chain([short.clone()]));
        }
        // A larger committee than there are designs has some of them again, from other starts.
        let count = designs.len().max(given.members.unwrap_or(0));
        Ok((0..count).map(|at| Design { seed: at as u64, ..designs[at % designs.len()].clone() }).collect())
    }

    /// Whether a trial of this entry would take about as long as all the trials should.
    pub(super) fn is_too_long(entry: &Entry) -> bool {
        entry.cost > BUDGETS[0]
    }

    /// Fits the entries to the budget. It gives the number of folds to deal the runs into, and how many of those to hold
    /// out in turn.
    pub(super) fn budget(entries: &mut Vec<Entry>, runs: usize, asked_for: Option<usize>) -> [usize; 2] {
        let cost = |entries: &[Entry]| entries.iter().map(|entry| entry.cost).sum::<f64>();
        // Adam gains where the inputs are many, which is also where the solves are dear.
        let solved: f64 = entries.iter().filter(|entry| entry.design.is_solved()).map(|entry| entry.cost).sum();
        let has_choice = entries.iter().filter(|entry| entry.design.is_solved()).count() >= 5;
        entries.retain(|entry| !has_choice || entry.cost <= solved);

        // Fits that miss few runs, and that have converged, tell best how the final one will do.
        let (count, iterations) = match (BUDGETS[0] / cost(entries)) as usize {
            60.. => (20, 2.0),
            20.. => (10, 2.0),
            10.. => (10, 1.0),
            _ => (5, 0.8),
        };
        entries.iter_mut().for_each(|entry| entry.scale_iterations(iterations));
        let ([usual, most], count) = (BUDGETS.map(|budget| (budget / cost(entries)) as usize), runs.min(count));
        let enough = (ENOUGH_HELD_OUT * count).div_ceil(runs.max(1));
        asked_for.map_or([count, usual.max(enough.min(most)).max(1).min(count)], |count| [count; 2])
    }
}

fn is_affordable(design: &Design, residuals: usize, inputs: usize, outputs: usize) -> bool {
    let widths = [&[inputs], design.settings.hidden.as_deref().unwrap_or_default(), &[outputs]].concat();
    let parameters = widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum();
    iteration_flops(residuals, parameters) <= MOST_ITERATION_FLOPS
}

fn short(steps: usize, sample: &Sample, record: &RunRecord) -> Design {
    Design::short(steps, steps_per_epoch([sample.len(), record.recipe.batch], [0; 2]))
}

/// The least few ranks that lose less of the slopes than the quick fit got wrong.
fn ranks(sample: &Sample, error: f64) -> Result<Vec<usize>> {
    let set = &sample.data.labelled;
    if !Subspace::exists_for(set) {
        return Ok(Vec::new());
    }
    let shares = Subspace::of(set, sample.preprocessing.clone(), 0)?.shares;
    let loses_little = |&rank: &usize| {
        rank < shares.len()
            && rank * RUNS_PER_RANK <= set.len()
            && shares[rank..].iter().sum::<f64>() < MOST_LOST.min(error * error)
    };
    let mut ranks: Vec<usize> = RANKS.into_iter().filter(loses_little).take(MOST_RANKS).collect();
    // A higher rank adds nothing once all that is left is rounding.
    ranks.truncate(ranks.iter().position(|&rank| shares[rank] < 1e-9).map_or(MOST_RANKS, |whole| whole + 1));
    Ok(ranks)
}
