//! `train`: reads the data, runs each λ, and saves the best model.

use crate::command::checkpoints::Checkpoints;
use crate::command::claim::save_as_new;
use crate::command::console::{Console, Report, figure, percent, terms_text};
use crate::command::kind::Kind;
use crate::command::options::{Common, read, refuse_unused};
use crate::command::outputs::{Outputs, format_of};
use crate::command::picture::LearningCurves;
use crate::command::train_options::Train;
use anyhow::{Context, Result, ensure};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Instant;
use tangentprop::{Comparison, Trainer, Training, Validation};
use tangentprop::{Dataset, Device, Encoder, Epoch, Error, Labels, Loaded, Model, Part, ReadOptions, Recipe, Task};

/// The share that is held out to choose among several λ, where `--validation` is not given.
const VALIDATION: f64 = 0.2;

#[derive(Clone)]
struct Sets {
    training: Dataset,
    unlabelled: Option<Dataset>,
    validation: Option<Dataset>,
    /// Each training example's row in its file, if some were dropped.
    rows: Option<Vec<usize>>,
    /// Every file that was read.
    files: Vec<PathBuf>,
}

/// What can refuse a run before its first step.
#[derive(Clone, Copy)]
struct Check<'a> {
    options: &'a Train,
    test: Option<&'a Dataset>,
}

/// A finished run.
struct Run {
    model: Model,
    device: Device,
    history: Vec<Epoch>,
    kept: Epoch,
    comparison: Option<Comparison>,
    /// The median over the epochs.
    step_seconds: Option<f64>,
}

impl Run {
    fn recipe(&self) -> &Recipe {
        self.model.recipe().expect("a new model has its recipe")
    }
}

pub fn run(options: &Train, common: &Common, console: &Console) -> Result<Report> {
    let new_names = || options.saving.new_model_names();
    let output = options.output.clone().or_else(|| new_names().next()).expect("endless");
    options.plot.as_ref().map(|plot| format_of(plot, &["png"])).transpose()?;
    // A new name replaces nothing, and nor does a checkpoint.
    let outputs = Outputs::new(&options.plot)?
        .and(&output, options.output.as_ref().map(|_| Kind::Model))?
        .and(&options.saving.path_for(&output), None)?;
    outputs.refuse_to_overwrite([&options.network.init, &options.methods.encoder].into_iter().flatten())?;
    let mut checkpoints = Checkpoints::new(&options.saving, &output)?;
    let encoder = options.methods.encoder.as_ref().map(Encoder::load).transpose()?;
    let mut trainer = options.trainer(&common.device()?, common.seed, encoder.as_ref())?;
    let (sets, test) = read_sets(options, encoder.as_ref(), &outputs, console)?;
    options.check_tangent_options(&sets.training, sets.unlabelled.as_ref())?;
    let (rows, tangents) = (sets.rows.clone(), sets.training.tangent_count());
    let check = Check { options, test: test.as_ref() };

    let lambdas = &options.methods.lambda;
    if let Some(fraction) = fraction(options) {
        ensure!(options.validation_targets.is_none(), "--validation-targets needs a file for --validation");
        trainer = trainer.validation_fraction(fraction);
    } else if lambdas.len() > 1 && sets.validation.is_none() {
        console.note(format!("holding out {VALIDATION} of the examples to choose λ; --validation changes that"));
        trainer = trainer.validation_fraction(VALIDATION);
    }
    let mut curves = LearningCurves::default();
    let (best, mut report) = if lambdas.len() > 1 {
        // A run consumes its examples. Reading files again spares a second copy, but a pipe can be read only once.
        let can_reread = sets.files.iter().all(|path| path.is_file() || path.is_dir());
        let mut first = Some(sets);
        let next_sets = || match first.take() {
            Some(sets) if can_reread => Ok(sets),
            Some(sets) => Ok(first.insert(sets).clone()),
            None => read_sets(options, encoder.as_ref(), &outputs, &console.quieted()).map(|(sets, _)| sets),
        };
        try_each(lambdas, &trainer, next_sets, check, &mut checkpoints, &mut curves, console)?
    } else {
        let run = train(trainer.lambda(lambdas.first().copied()), sets, check, &mut checkpoints, false, console)?;
        curves.add(run.recipe().lambda, &run.history, run.kept);
        (run, Report::default())
    };
    let output = match options.output {
        Some(_) => best.model.save(&output).map(|()| output)?,
        // Another run in this folder may have taken the name meanwhile.
        None => save_as_new([output].into_iter().chain(new_names()), |path| best.model.save(path))?,
    };
    checkpoints.remove();
    console.note(format!("saved {}", output.display()));
    if let Some(plot) = &options.plot {
        curves.save(plot)?;
        console.note(format!("saved {}", plot.display()));
    }

    report.field("device", best.device.to_string());
    report.field("model", output.to_string_lossy());
    report.field("settings", best.recipe());
    report.field("terms", best.kept.terms);
    report.field("step_seconds", best.step_seconds);
    crate::command::surrogate::add_left_out(&mut report, best.recipe(), rows.as_deref());
    match (&best.comparison, best.model.accuracy()) {
        (Some(comparison), Some(accuracy)) => {
            crate::command::surrogate::add_accuracy(&mut report, &best.model, accuracy, tangents);
            crate::command::selection::add_candidates(&mut report, comparison);
        }
        (Some(comparison), None) => crate::command::selection::add_results(&mut report, comparison, best.recipe()),
        (None, _) => {}
    }
    if best.recipe().temperature != 1.0 {
        console.note(format!("the logits are divided by a temperature of {}", best.recipe().temperature));
    }
    if let Some(validation) = best.kept.validation {
        report.line(format!("validation {} at epoch {}, which is kept", score_text(validation), best.kept.number));
        report.field("best_epoch", best.kept.number);
        validation.error.into_iter().for_each(|error| report.field("validation_error", error));
        validation.rmse.into_iter().for_each(|rmse| report.field("validation_rmse", rmse));
    }
    if let Some(test) = test {
        crate::command::eval::add_scores(&mut report, "test", &best.model.evaluate(&test)?, best.model.schema());
    }
    Ok(report)
}

fn fraction(options: &Train) -> Option<f64> {
    options.validation.as_ref()?.to_str()?.parse().ok()
}

/// The sets to train with, and the one to test on.
fn read_sets(
    options: &Train,
    encoder: Option<&Encoder>,
    outputs: &Outputs,
    console: &Console,
) -> Result<(Sets, Option<Dataset>)> {
    let (files, unused) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    let read = |path: &Path, options: ReadOptions| -> Result<Loaded> {
        let loaded = read(path, &options, console)?;
        files.borrow_mut().extend(loaded.files.clone());
        unused.borrow_mut().push(loaded.unused_options.clone());
        outputs.refuse_to_overwrite(&loaded.files).map(|()| loaded)
    };
    // PyTorch's weights have no columns to match.
    let start = options.network.init.as_ref().and_then(|path| Model::load(path).ok());
    let like = start.as_ref().map(Model::schema).or(encoder.map(Encoder::schema)).cloned();
    let (task, per_class) = (options.task.map(Task::from), options.per_class);
    let layout =
        options.weighting.added_to(ReadOptions { task, per_class, like, ..options.layout.options(Labels::Required) });
    let Loaded { data, has_test_part, rows, .. } = read(&options.data, options.companions.added_to(layout))?;
    options.weighting.check(&data, &options.data)?;

    ensure!(
        options.layout.dydx_columns.is_none() || data.has_slopes(),
        "--dydx-columns names no column of {}; correct it, or leave it out",
        options.data.display()
    );

    let schema = data.schema();
    let other = |path: Option<&Path>, targets: &Option<PathBuf>, labels, part| {
        let like = options.weighting.column_added_to(options.layout.like(&schema, labels, part));
        let options = ReadOptions { targets: targets.clone(), ..like };
        path.map(|path| read(path, options).map(|loaded| loaded.data)).transpose()
    };
    let test = options.test.as_deref().or(has_test_part.then_some(&*options.data));
    let test = other(test, &options.test_targets, Labels::Required, Part::Test)?;
    let validation = options.validation.as_deref().filter(|_| fraction(options).is_none());
    let validation = other(validation, &options.validation_targets, Labels::Required, Part::Train)?;
    let unlabelled = other(options.methods.unlabelled.as_deref(), &None, Labels::Ignored, Part::Train)?;
    refuse_unused(&unused.take())?;
    Ok((Sets { training: data, unlabelled, validation, rows, files: files.take() }, test))
}

/// Trains with each λ, and gives the best run and the table of them all.
fn try_each(
    lambdas: &[f64],
    trainer: &Trainer,
    mut next_sets: impl FnMut() -> Result<Sets>,
    check: Check,
    checkpoints: &mut Checkpoints,
    curves: &mut LearningCurves,
    console: &Console,
) -> Result<(Run, Report)> {
    let (mut best, mut report, mut table) = (None::<Run>, Report::default(), Vec::new());
    report.line(format!("{:>10}  {:>6}  validation", "λ", "epoch"));
    for (at, &lambda) in lambdas.iter().enumerate() {
        let others_follow = at + 1 < lambdas.len();
        let run = match train(trainer.clone().lambda(lambda), next_sets()?, check, checkpoints, others_follow, console)
        {
            Err(error) if matches!(error.downcast_ref(), Some(Error::Diverged { .. })) => {
                checkpoints.abandon();
                report.line(format!("{lambda:>10}  the loss stopped being finite"));
                continue;
            }
            run => run?,
        };
        curves.add(lambda, &run.history, run.kept);
        let score = run.kept.validation.expect("examples were held out");
        report.line(format!("{lambda:>10}  {:>6}  {}", run.kept.number, score_text(score)));
        table.push(
            serde_json::json!({"lambda": lambda, "epoch": run.kept.number, "error": score.error, "rmse": score.rmse}),
        );
        if best.as_ref().is_none_or(|best| run.kept.validation < best.kept.validation) {
            best = Some(run);
        }
    }
    let best = best.context("the loss stopped being finite with every λ; lower them, or the learning rate")?;
    report.line(format!("kept λ = {}", best.recipe().lambda));
    report.field("lambda", best.recipe().lambda);
    report.field("lambdas", table);
    Ok((best, report))
}

fn train(
    trainer: Trainer,
    sets: Sets,
    check: Check,
    checkpoints: &mut Checkpoints,
    others_follow: bool,
    console: &Console,
) -> Result<Run> {
    let trainer = sets.unlabelled.into_iter().fold(trainer, Trainer::unlabelled);
    let trainer = sets.validation.into_iter().fold(trainer, Trainer::validation);
    let mut selection = trainer.select(sets.training)?;
    check.test.map_or(Ok(()), |test| selection.check_test_set(test))?;
    checkpoints.begin(|path| selection.resume(path))?;
    let comparison = crate::command::selection::run(&mut selection, checkpoints, console)?;
    let mut training = selection.finish()?;
    check.options.check_network_options(training.recipe())?;
    check.test.map_or(Ok(()), |test| training.check_test_set(test))?;
    console.note(format!("{}\ntraining on {}", training.recipe(), training.device()));
    checkpoints.announce(training.progress(), console);
    if others_follow {
        checkpoints.reserve(&mut training)?;
    }

    let mut progress = console.progress(training.progress());
    let (mut step_times, mut epoch_began) = (Vec::new(), (Instant::now(), training.progress().0));
    while !training.is_finished() {
        if training.advance()?.is_some() {
            let (began, first) = std::mem::replace(&mut epoch_began, (Instant::now(), training.progress().0));
            step_times.push((epoch_began.0 - began).as_secs_f64() / (epoch_began.1 - first) as f64);
        }
        progress.show(training.progress().0, || status(&training));
        checkpoints.save_if_due(&mut training)?;
    }
    checkpoints.end(&mut training, others_follow)?;
    step_times.sort_by(f64::total_cmp);
    Ok(Run {
        comparison,
        device: training.device().clone(),
        history: training.history().to_vec(),
        kept: training.kept_epoch().expect("a run has at least one epoch"),
        step_seconds: step_times.get(step_times.len() / 2).copied(),
        model: training.finish()?,
    })
}

/// How the last whole epoch went.
pub fn status(training: &Training) -> String {
    // A committee shows only some of its leader's epochs.
    let epochs = training.recipe().epochs.min(training.progress().1);
    let Some(epoch) = training.history().last() else { return format!("epoch 0/{epochs}") };
    let validation = epoch.validation.map_or(String::new(), |score| format!("  validation {}", score_text(score)));
    format!("epoch {}/{epochs}  {}{validation}", epoch.number, terms_text(epoch.terms))
}

fn score_text(score: Validation) -> String {
    let rmse = || format!("RMSE {}", figure(score.rmse.unwrap_or(score.loss)));
    score.error.map_or_else(rmse, |error| format!("error {}", percent(error)))
}
