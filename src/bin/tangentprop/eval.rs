//! `eval`: a model's errors, and what it is still sensitive to.

use crate::console::{Console, Report, figure, percent};
use crate::options::*;
use crate::train_options::attack;
use anyhow::Result;
use clap::Args;
use serde_json::{Map, json};
use std::path::PathBuf;
use tangentprop::{Labels, Model, Part, Schema, Scores, Transform};

/// Score a model, under attack if asked, and show what it is still sensitive to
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
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    companions: Companions,
}

impl Eval {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let attack = attack(self.attack.zip(self.epsilon), self.attack_steps, 20)?;
        let asked = transforms(&self.invariant)?;
        let device = common.device()?;
        let model = Model::load(&self.model)?.on(&device);
        let options = self.companions.added_to(self.layout.like(model.schema(), Labels::Required, Part::Test));
        let loaded = read(&self.data, &options, console)?;
        refuse_unused([&loaded.unused_options])?;
        let data = loaded.data;
        let transforms = match data.shape() {
            Some(shape) if self.invariant.is_empty() => usual_transforms(shape),
            _ => asked,
        };

        // Along tangents with wanted slopes, change is no fault.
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
        if let Some((attack, attacked)) = attack.zip(attacked) {
            add_scores(&mut report, "clean", &clean, model.schema());
            report.line(format!("under {attack}:"));
            add_scores(&mut report, "", &attacked, model.schema());
        } else {
            add_scores(&mut report, "", &clean, model.schema());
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
    let Some(rmse) = scores.rmse else { return };
    report.line(format!("{} {}", named("RMSE", " "), figure(rmse)));
    report.field(&named("rmse", "_"), rmse);
    let mut outputs = Vec::new();
    for (at, (name, &rmse)) in crate::predict::output_names(schema).iter().zip(&scores.output_rmse).enumerate() {
        let slope_rmse = scores.slope_rmse.get(at).copied().flatten();
        if schema.outputs > 1 || slope_rmse.is_some() {
            let slopes = slope_rmse.map_or(String::new(), |rmse| format!(", slopes {}", figure(rmse)));
            report.line(format!("  {name}: values {}{slopes}", figure(rmse)));
        }
        outputs.push(json!({"name": name, "rmse": rmse, "slope_rmse": slope_rmse}));
    }
    report.field(&named("outputs", "_"), outputs);
}
