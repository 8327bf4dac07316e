//! The options of `train`, and the trainer that they describe.

use crate::command::options::*;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use tangentprop::{Attack, Dataset, Device, Encoder, Optimizer, Recipe, Settings, Trainer};

/// Train a network. Whatever is not set is chosen to suit the data, and printed
#[derive(Args)]
#[command(after_help = "Examples:
  tangentprop train digits.npz --invariant image --test more.npz -o model.safetensors
  tangentprop train runs.csv --target-column lift,drag --dydx-columns 'd{y}_d{x}' --ignore run_id")]
pub struct Train {
    /// A .npz, .npy, IDX or delimited text file, gzipped or not, or a folder with a subfolder of pictures for each
    /// class
    pub data: PathBuf,
    /// Where to save the model [default: a new name in this folder]
    #[arg(short, long, value_name = "MODEL")]
    pub output: Option<PathBuf>,
    /// Examples to score the finished model on
    #[arg(long, value_name = "DATA")]
    pub test: Option<PathBuf>,
    /// The targets of --test, where it has none
    #[arg(long, value_name = "FILE", requires = "test")]
    pub test_targets: Option<PathBuf>,
    /// Keep the best epoch, by this share of DATA or by these examples
    #[arg(long, value_name = "FRACTION|FILE")]
    pub validation: Option<PathBuf>,
    /// The targets of --validation, where it has none
    #[arg(long, value_name = "FILE", requires = "validation")]
    pub validation_targets: Option<PathBuf>,
    /// Draw the learning curves: E, Ω and the validation score, for each λ
    #[arg(long, value_name = "FILE.png")]
    pub plot: Option<PathBuf>,

    #[command(flatten)]
    pub layout: Layout,
    #[command(flatten)]
    pub companions: Companions,
    #[command(flatten)]
    pub weighting: Weighting,
    /// What the targets are, where they do not show it
    #[arg(long)]
    pub task: Option<TaskName>,
    /// Train on the first N examples of each class
    #[arg(long, value_name = "N")]
    pub per_class: Option<usize>,
    /// How inputs, targets and slopes are scaled [default: auto]
    #[arg(long)]
    normalize: Option<Normalize>,

    #[command(flatten)]
    pub network: Network,
    #[command(flatten)]
    pub methods: Methods,
    // The options that map directly to one of the library's settings.
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    pub saving: crate::command::checkpoints::Saving,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OptimizerName {
    Adam,
    Sgd,
    /// Levenberg–Marquardt, for small networks on a few values and slopes; an epoch is one iteration
    Lm,
}

#[derive(Args)]
#[command(next_help_heading = "The network and its optimiser")]
pub struct Network {
    /// The hidden layers' widths, such as 256,256; `none` makes the model linear
    #[arg(long, value_name = "N,…")]
    hidden: Option<String>,
    /// Start from a model, or from a PyTorch Sequential(Linear, activation, …, Linear) saved as safetensors
    #[arg(long, value_name = "MODEL")]
    pub init: Option<PathBuf>,
    /// How a gradient becomes a step [default: adam, or lm for a small regression]
    #[arg(long)]
    optimizer: Option<OptimizerName>,
    /// SGD's momentum [default: 0]
    #[arg(long, value_name = "X")]
    momentum: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Methods, which all combine")]
pub struct Methods {
    /// Penalise change along built-in tangents, such as `image` or `shift=2,rotate`
    ///
    /// image: shift, rotate, scale, stretch, shear and thicken. signal: shift, scale, gain and offset. noise suits any
    /// data. A number sets a size: pixels for shift, degrees for rotate, a multiple for image and signal. Without one,
    /// the size suits the data, and `shift=2x` doubles that.
    #[arg(long, value_name = "NAME[=SIZE],…")]
    invariant: Vec<String>,
    /// The tangent penalty's weight [default: chosen by cross-validation, with 0 among the candidates]
    ///
    /// With a list, each is tried and the best by validation is kept.
    #[arg(long, value_name = "X,…", value_delimiter = ',', allow_negative_numbers = true)]
    pub lambda: Vec<f64>,
    /// Transform each example anew at each step: the names of --invariant, and `elastic`; '' for none
    #[arg(long, value_name = "NAME[=SIZE],…")]
    augment: Vec<String>,
    /// Train on attacked examples too
    #[arg(long, value_name = "ATTACK", requires = "epsilon")]
    adversarial: Option<AttackName>,
    /// How far the attack may move each normalised input
    #[arg(long, value_name = "E", requires = "adversarial")]
    epsilon: Option<f32>,
    /// PGD's steps [default: 7]
    #[arg(long, value_name = "N", requires = "adversarial")]
    attack_steps: Option<usize>,
    /// Penalise along the tangents of an encoder that `autoencode` made, and start from it unless another network is
    /// named
    #[arg(long)]
    pub encoder: Option<PathBuf>,
    /// Learn from these examples too, ignoring any labels that they have
    #[arg(long, value_name = "DATA", alias = "unlabeled")]
    pub unlabelled: Option<PathBuf>,
}

impl Train {
    /// A trainer with everything but λ and the data sets.
    pub fn trainer<'a>(&self, device: &Device, seed: u64, encoder: Option<&Encoder>) -> Result<Trainer<'a>> {
        let (network, methods) = (&self.network, &self.methods);
        ensure!(
            network.momentum.is_none() || network.optimizer == Some(OptimizerName::Sgd),
            "--momentum needs --optimizer sgd"
        );
        let listed = |lists: &[String]| (!lists.is_empty()).then(|| transforms(lists)).transpose();
        let hidden = |text: &str| if text == "none" { Ok(Vec::new()) } else { widths(text) };
        let settings = Settings {
            hidden: network.hidden.as_deref().map(hidden).transpose()?,
            optimizer: network.optimizer.map(|name| match name {
                OptimizerName::Adam => Optimizer::Adam,
                OptimizerName::Lm => Optimizer::LevenbergMarquardt,
                OptimizerName::Sgd => Optimizer::Sgd { momentum: network.momentum.unwrap_or(0.0) },
            }),
            invariant: listed(&methods.invariant)?,
            augment: listed(&methods.augment)?,
            normalize: self.normalize.map(|normalize| normalize == Normalize::Auto),
            adversarial: attack(
                methods.adversarial.zip(methods.epsilon),
                methods.attack_steps,
                Attack::TRAINING_STEPS,
            )?,
            seed: Some(seed),
            ..self.settings.clone()
        };
        // Before any file is read, and before the first of several runs.
        for lambda in methods.lambda.iter().copied().map(Some).chain([None]) {
            Settings { lambda, ..settings.clone() }.check()?;
        }
        let mut trainer = Trainer::with_settings(device, settings);
        if let Some(init) = &network.init {
            trainer = trainer.start_from_file(init)?;
        }
        Ok(encoder.into_iter().fold(trainer, Trainer::encoder))
    }

    /// Refuses options of the tangent penalty that could have no effect on these examples, whichever λ comes first.
    pub fn check_tangent_options(&self, data: &Dataset, unlabelled: Option<&Dataset>) -> Result<()> {
        let methods = &self.methods;
        let has_directions = !transforms(&methods.invariant)?.is_empty()
            || (methods.encoder.is_some() && self.settings.encoder_tangents != Some(0))
            || [data].into_iter().chain(unlabelled).any(|set| set.tangent_count() > 0);
        let samples = self.settings.sample_tangents.is_some_and(|count| count > 0);
        let weighs = methods.lambda.len() > 1 || methods.lambda.iter().any(|&lambda| lambda > 0.0);
        for (is_given, name) in
            [(weighs, "--lambda"), (self.settings.penalize.is_some(), "--penalize"), (samples, "--sample-tangents")]
        {
            ensure!(
                !is_given || has_directions || data.has_slopes(),
                "{name} sets the tangent penalty, but there are no tangents; give tangents or slopes, an invariance \
                 (--invariant image), or an encoder"
            );
        }
        ensure!(
            !samples || has_directions || data.input_count() < data.schema().outputs,
            "slopes along the input axes are always penalised exactly here; leave out --sample-tangents"
        );
        ensure!(
            !samples || self.settings.encoder_tangents.is_none_or(|count| count == 0),
            "the penalty is always exact with --encoder-tangents; leave out that or --sample-tangents"
        );
        Ok(())
    }

    /// Refuses options that have no effect on the network that was chosen.
    pub fn check_network_options(&self, recipe: &Recipe) -> Result<()> {
        ensure!(
            self.settings.activation.is_none() || !recipe.hidden.is_empty(),
            "a linear model has no activation; leave out --activation"
        );
        Ok(())
    }
}

/// The attack with this name and ε, if there is one. PGD takes `usual_steps` unless it is given others.
pub fn attack(named: Option<(AttackName, f32)>, steps: Option<usize>, usual_steps: usize) -> Result<Option<Attack>> {
    let Some((name, epsilon)) = named else { return Ok(None) };
    ensure!(steps.is_none() || matches!(name, AttackName::Pgd), "fgsm takes one step; --attack-steps is for pgd");
    Ok(Some(name.at(epsilon, steps.unwrap_or(usual_steps))))
}

pub fn widths(text: &str) -> Result<Vec<usize>> {
    let widths: Option<_> = text.split([',', '-']).map(|width| width.trim().parse().ok()).collect();
    widths.with_context(|| format!("`{text}` is not a list of widths such as 256,256"))
}
