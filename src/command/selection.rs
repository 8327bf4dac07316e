//! The trial runs of `train`: their progress, what they found, and the options that repeat the result without them.

use crate::command::checkpoints::Checkpoints;
use crate::command::console::{Console, Report, figure, percent};
use anyhow::Result;
use serde_json::json;
use tangentprop::{Candidate, Comparison, Recipe, Selection, Settings, Validation};

/// The progress bar has this many steps.
const STEPS: usize = 1000;

/// Runs the trials to their end, and prints what was tried and kept.
pub fn run(selection: &mut Selection, checkpoints: &mut Checkpoints, console: &Console) -> Result<Option<Comparison>> {
    let mut bar = None;
    while !selection.is_finished() {
        checkpoints.save_if_due(selection)?;
        selection.advance()?;
        if let Some(share) = selection.progress() {
            let done = (share * STEPS as f64) as usize;
            bar.get_or_insert_with(|| console.progress((done, STEPS)))
                .show(done, || format!("cross-validation {:.0}%", 100.0 * share));
        }
    }
    drop(bar);
    let comparison = selection.comparison().cloned();
    if let Some(Comparison { candidates, kept, .. }) = comparison.as_ref().filter(|found| found.candidates.len() > 1) {
        let is_committee = candidates.iter().filter(|candidate| candidate.weight.is_some()).count() > 1;
        let width = candidates.iter().map(|candidate| title(candidate).chars().count()).max().unwrap_or(0);
        for (at, candidate) in candidates.iter().enumerate() {
            let score = candidate.score.map_or("the loss stopped being finite".into(), score_text);
            let verdict = match candidate.weight.filter(|_| is_committee) {
                Some(weight) => format!("  ← weight {weight:.2}"),
                None => if at == *kept { "  ← kept" } else { "" }.into(),
            };
            console.note(format!("  {:<width$}  {score}{verdict}", title(candidate)));
        }
    }
    Ok(comparison)
}

fn title(Candidate { name, settings, .. }: &Candidate) -> String {
    settings.rank.map_or(name.to_string(), |rank| format!("{name} in {rank} of the slopes' directions"))
}

fn score_text(score: Validation) -> String {
    match score.error {
        Some(error) => format!("error {:>7}  Brier score {}", percent(error), figure(score.loss)),
        None => format!("RMSE {}", figure(score.rmse.unwrap_or(score.loss))),
    }
}

/// Adds the winner's score and, after a search, the options that repeat it. `recipe` is the finished model's.
pub fn add_results(report: &mut Report, comparison: &Comparison, recipe: &Recipe) {
    let Comparison { folds, folds_run, candidates, kept, .. } = comparison;
    let (winner, is_search) = (&candidates[*kept], candidates.len() > 1);
    if let Some(score) = winner.score {
        let what = match score.error {
            Some(error) if recipe.balance => format!("balanced error {}", percent(error)),
            Some(error) => format!("error {}", percent(error)),
            None => score_text(score),
        };
        let folds = folds_text(*folds, *folds_run);
        let caution = if is_search { "; that is optimistic, since the same folds chose the recipe" } else { "" };
        report.line(format!("cross-validated {what} in {folds}{caution}"));
        score.error.into_iter().for_each(|error| report.field("cv_error", error));
        score.rmse.into_iter().for_each(|rmse| report.field("cv_rmse", rmse));
    }
    if is_search {
        let options = options(&winner.settings, recipe);
        report.line(format!("kept {}; to repeat it without a search, add: {options}", winner.name));
        report.field("repeat_with", options);
        add_candidates(report, comparison);
    }
}

pub fn add_candidates(report: &mut Report, Comparison { candidates, kept, .. }: &Comparison) {
    let entry = |(at, Candidate { name, settings, score, weight, .. }): (usize, &Candidate)| {
        let (error, loss, rmse) = score.map_or((None, None, None), |score| (score.error, Some(score.loss), score.rmse));
        let kept = at == *kept || weight.is_some();
        json!({"name": name, "settings": settings, "error": error, "loss": loss, "rmse": rmse, "kept": kept, "weight": weight})
    };
    report.field("candidates", candidates.iter().enumerate().map(entry).collect::<Vec<_>>());
}

pub fn folds_text(folds: usize, folds_run: usize) -> String {
    if folds_run == folds { format!("{folds} folds") } else { format!("{folds_run} of {folds} folds") }
}

/// The settings that a search chose, as options.
fn options(chosen: &Settings, recipe: &Recipe) -> String {
    let temperature = Some(recipe.temperature).filter(|&temperature| temperature != 1.0);
    let plain = json!(Settings { augment: None, folds: Some(0), temperature, ..chosen.clone() });
    let augment =
        chosen.augment.as_ref().map(|list| list.iter().map(ToString::to_string).collect::<Vec<_>>().join(","));
    let others = plain.as_object().into_iter().flatten().map(|(name, value)| {
        let option = if name == "learning_rate" { "lr".into() } else { name.replace('_', "-") };
        format!("--{option} {}", value.to_string().trim_matches(['"', '[', ']']))
    });
    augment.map(|list| format!("--augment {list}")).into_iter().chain(others).collect::<Vec<_>>().join(" ")
}
