//! `eval`: a model's errors, and what it is still sensitive to.

mod plot;
mod tables;

use crate::command::console::{Console, Report, figure, percent};
use crate::command::options::*;
use crate::command::outputs::{Outputs, format_of};
use crate::command::train_options::attack;
use anyhow::Result;
use clap::Args;
use serde_json::{Map, json};
use std::path::PathBuf;
use tangentprop::{Confusion, Labels, Model, Part, Schema, Scores, Transform};

/// With more classes than this, `--json` lists the cells that are not 0 in place of the whole confusion matrix.
const MOST_DENSE_CLASSES: usize = 256;

/// Score a model, under attack if asked, and show where it errs and what it is still sensitive to
#[derive(Args)]
#[command(after_help = "Example: tangentprop eval model.safetensors more.npz --attack pgd --epsilon 0.1")]
pub struct Eval {
    /// A model that `train` saved
    model: PathBuf,
    /// Examples with their targets
    data: PathBuf,
    /// Attack each example first
    #[arg(long, requires = "epsilon")]
    attack: Option<AttackName>,
    /// How far the attack may move each normalised input
    #[arg(long, value_name = "E", requires = "attack")]
    epsilon: Option<f32>,
    /// PGD's steps [default: 20]
    #[arg(long, value_name = "N", requires = "attack")]
    attack_steps: Option<usize>,
    /// The transformations to report Ω for [default: `image` for images, and `signal` for signals]
    #[arg(long, value_name = "NAME[=SIZE],…")]
    invariant: Vec<String>,
    /// Draw the confusion matrix, or predicted against true values, in this PNG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    companions: Companions,
}

impl Eval {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let attack = attack(self.attack.zip(self.epsilon), self.attack_steps, 20)?;
        let asked = transforms(&self.invariant)?;
        self.plot.as_ref().map(|plot| format_of(plot, &["png"])).transpose()?;
        let outputs = Outputs::new(&self.plot)?;
        let device = common.device()?;
        let model = Model::load(&self.model)?.on(&device);
        let options = self.companions.added_to(self.layout.like(model.schema(), Labels::Required, Part::Test));
        let loaded = read(&self.data, &options, console)?;
        refuse_unused([&loaded.unused_options])?;
        outputs.refuse_to_overwrite(loaded.files.iter().chain([&self.model]))?;
        let data = loaded.data;
        let transforms = match data.shape() {
            Some(shape) if self.invariant.is_empty() => usual_transforms(shape),
            _ => asked,
        };

        // Along tangents with target slopes, the outputs are meant to change.
        let given = if data.has_slopes() { 0 } else { data.tangent_count() };
        let names: Vec<String> = transforms
            .iter()
            .map(|one| one.name().into())
            .chain((1..=given).map(|at| format!("tangent {at}")))
            .collect();
        // These go first, since they can refuse their settings.
        let sensitivity = if names.is_empty() { Vec::new() } else { model.sensitivity(&data, &transforms)? };
        let attacked = attack.map(|attack| model.evaluate_under(attack, &data)).transpose()?;

        let mut report = Report::default();
        let clean = model.evaluate(&data)?;
        if let Some(attack) = attack {
            add_scores(&mut report, "clean", &clean, model.schema());
            tables::add_slopes(&mut report, &clean, model.schema());
            report.line(format!("under {attack}:"));
        }
        let scores = attacked.as_ref().unwrap_or(&clean);
        add_scores(&mut report, "", scores, model.schema());
        tables::add_slopes(&mut report, scores, model.schema());
        if let Some(confusion) = &scores.confusion {
            tables::add_confusion(&mut report, confusion);
        }
        if !names.is_empty() {
            report.line("Ω, the mean of ½‖Jτ‖², along:");
            let mut omegas = Map::new();
            for (name, omega) in names.into_iter().zip(sensitivity) {
                report.line(format!("  {name:<11} {}", figure(omega)));
                omegas.insert(name, omega.into());
            }
            report.field("omega", omegas);
        }
        console.note(format!("ran on {device}"));
        report.field("device", device.to_string());
        if let Some(path) = &self.plot {
            match &scores.confusion {
                Some(confusion) => plot::save_confusion(path, confusion, scores, attack)?,
                None => plot::save_values(path, &model, &data, &clean, attack.is_some())?,
            }
            console.note(format!("saved {}", path.display()));
        }
        Ok(report)
    }
}

fn usual_transforms(shape: tangentprop::Shape) -> Vec<Transform> {
    if shape.height == 1 { Transform::SIGNAL.into() } else { Transform::IMAGE.into() }
}

/// Adds scores under names that begin with `set`, as in `test_error`.
pub fn add_scores(report: &mut Report, set: &str, scores: &Scores, schema: &Schema) {
    let named = |name: &str, between: &str| if set.is_empty() { name.into() } else { format!("{set}{between}{name}") };
    if let Some(error) = scores.error {
        report.line(format!("{} {}", named("error", " "), percent(error)));
        report.field(&named("error", "_"), error);
    }
    for (class, count) in &scores.unseen {
        report.line(format!("  training never saw the class `{class}`; its examples count as errors: {count}"));
    }
    if !scores.unseen.is_empty() {
        report.field("unseen_classes", scores.unseen.iter().cloned().collect::<std::collections::BTreeMap<_, _>>());
    }
    if let Some(error) = scores.balanced_error {
        report.line(format!("{} {}", named("balanced error", " "), percent(error)));
        report.field(&named("balanced_error", "_"), error);
    }
    if let Some(confusion) = &scores.confusion {
        add_confusion_fields(report, confusion, |name| named(name, "_"));
    }
    if !scores.output_rmse.is_empty() {
        add_value_scores(report, scores, schema, named);
    }
}

fn add_value_scores(report: &mut Report, scores: &Scores, schema: &Schema, named: impl Fn(&str, &str) -> String) {
    report.line(format!("{} {}", named("RMSE", " "), scores.rmse.map_or("of the slopes alone:".into(), figure)));
    report.field(&named("rmse", "_"), scores.rmse);
    let mut outputs = Vec::new();
    for (at, (name, &rmse)) in crate::command::predict::output_names(schema).iter().zip(&scores.output_rmse).enumerate()
    {
        let rmse = Some(rmse).filter(|rmse| !rmse.is_nan());
        let (slope_rmse, r2) = (scores.slope_rmse.get(at).copied().flatten(), scores.output_r2[at]);
        if schema.outputs > 1 || slope_rmse.is_some() {
            let slopes = slope_rmse.map_or(String::new(), |rmse| format!(", slopes {}", figure(rmse)));
            let r2 = r2.filter(|_| schema.outputs > 1).map_or(String::new(), |r2| format!("; R² {}", figure(r2)));
            report.line(format!("  {name}: values {}{slopes}{r2}", rmse.map_or("unknown".into(), figure)));
        }
        let relative = scores.relative_slope_error.get(at);
        outputs.push(json!({
            "name": name, "rmse": rmse, "r2": r2, "slope_rmse": slope_rmse, "relative_slope_error": relative
        }));
    }
    if let Some(r2) = scores.r2 {
        report.line(format!("{} {}", named(if schema.outputs > 1 { "mean R²" } else { "R²" }, " "), figure(r2)));
    }
    report.field(&named("r2", "_"), scores.r2);
    report.field(&named("outputs", "_"), outputs);
}

fn add_confusion_fields(report: &mut Report, confusion: &Confusion, named: impl Fn(&str) -> String) {
    let classes = 0..confusion.classes().len();
    report.field(&named("classes"), confusion.classes());
    report.field(&named("recall"), Vec::from_iter(classes.clone().map(|class| confusion.recall(class))));
    if classes.len() <= MOST_DENSE_CLASSES {
        let row = |truth| Vec::from_iter(classes.clone().map(|predicted| confusion.count(truth, predicted)));
        report.field(&named("confusion"), Vec::from_iter(classes.clone().map(row)));
    } else {
        report.field(&named("confusion_cells"), Vec::from_iter(confusion.cells()));
    }
}
