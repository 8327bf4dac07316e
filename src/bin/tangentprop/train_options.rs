//! The options of `train`, and the trainer that they describe.

use crate::options::*;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use tangentprop::{Activation, Attack, Dataset, Device, Encoder, Optimizer, Penalize, Recipe, Schedule, Trainer};

/// Train a network. Whatever is not set is chosen to suit the data, and printed
#[derive(Args)]
#[command(after_help = "Examples:
  tangentprop train digits.npz --invariant image --test more.npz -o model.safetensors
  tangentprop train runs.csv --target-column lift,drag --dydx-columns 'd{y}_d{x}' --ignore run_id")]
pub struct Train {
    /// A .npz, .npy, IDX or delimited text file, gzipped or not, or a folder with a subfolder of pictures for each class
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
    #[command(flatten)]
    pub saving: crate::checkpoints::Saving,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OptimizerName {
    Adam,
    Sgd,
}

#[derive(Args)]
#[command(next_help_heading = "The network and its optimiser")]
pub struct Network {
    /// The hidden layers' widths, such as 256,256; `none` makes the model linear
    #[arg(long, value_name = "N,…")]
    hidden: Option<String>,
    /// The hidden layers' activation [default: silu]
    #[arg(long)]
    activation: Option<Activation>,
    /// Start from a model, or from a PyTorch Sequential(Linear, activation, …, Linear) saved as safetensors
    #[arg(long, value_name = "MODEL")]
    pub init: Option<PathBuf>,
    /// How many times to go through the examples
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The number of labelled examples in a step
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// The learning rate at the start
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
    /// How a gradient becomes a step
    #[arg(long, default_value = "adam")]
    optimizer: OptimizerName,
    /// SGD's momentum [default: 0]
    #[arg(long, value_name = "X")]
    momentum: Option<f64>,
    /// Decoupled weight decay [default: 0]
    #[arg(long, value_name = "X")]
    weight_decay: Option<f64>,
    /// How the learning rate changes [default: cosine]
    #[arg(long)]
    schedule: Option<Schedule>,
}

#[derive(Args)]
#[command(next_help_heading = "Methods, which all combine")]
pub struct Methods {
    /// Penalise change along built-in tangents, such as `image` or `shift=2,rotate`
    ///
    /// image: shift, rotate, scale, stretch, shear and thicken. signal: shift, scale, gain and offset. noise suits any
    /// data. A number sets a size: pixels for shift, degrees for rotate, a multiple for image and signal.
    #[arg(long, value_name = "NAME[=SIZE],…")]
    invariant: Vec<String>,
    /// The tangent penalty's weight. With a list, each is tried and the best by validation is kept
    #[arg(long, value_name = "X,…", value_delimiter = ',', allow_negative_numbers = true)]
    pub lambda: Vec<f64>,
    /// What the tangent penalty measures [default: logits; divergence with --unlabelled]
    #[arg(long)]
    penalize: Option<Penalize>,
    /// Estimate the penalty from N random mixtures of the tangents; 0 is exact [default: 0; 1 with --unlabelled]
    #[arg(long, value_name = "N")]
    sample_tangents: Option<usize>,
    /// Transform each example anew at each step: the names of --invariant, and `elastic`; '' for none
    #[arg(long, value_name = "NAME[=SIZE],…")]
    augment: Vec<String>,
    /// Blur images and signals first, by a Gaussian of this many pixels; 0 turns it off
    #[arg(long, value_name = "SIGMA")]
    smooth: Option<f64>,
    /// The weight of ½‖∂E/∂x‖²
    #[arg(long, value_name = "X")]
    double_backprop: Option<f64>,
    /// The weight of ½‖J‖², over all inputs and outputs
    #[arg(long, value_name = "X")]
    jacobian_penalty: Option<f64>,
    /// Estimate the Jacobian penalty from one random direction
    #[arg(long, requires = "jacobian_penalty")]
    sample_jacobian: bool,
    /// Train on attacked examples too
    #[arg(long, value_name = "ATTACK", requires = "epsilon")]
    adversarial: Option<AttackName>,
    /// How far the attack may move each normalised input
    #[arg(long, value_name = "E", requires = "adversarial")]
    epsilon: Option<f32>,
    /// PGD's steps [default: 7]
    #[arg(long, value_name = "N", requires = "adversarial")]
    attack_steps: Option<usize>,
    /// Penalise along the tangents of an encoder that `autoencode` made, and start from it unless another network is named
    #[arg(long)]
    pub encoder: Option<PathBuf>,
    /// Use the encoder's L leading singular vectors, in place of one random mixture of them; 0 uses none
    #[arg(long, value_name = "L", requires = "encoder")]
    encoder_tangents: Option<usize>,
    /// Learn from these examples too, ignoring any labels that they have
    #[arg(long, value_name = "DATA", alias = "unlabeled")]
    pub unlabelled: Option<PathBuf>,
    /// The number of unlabelled examples in a step
    #[arg(long, value_name = "N", requires = "unlabelled")]
    unlabelled_batch: Option<usize>,
    /// The weight of the entropy of the predictions for unlabelled examples
    #[arg(long, value_name = "X", requires = "unlabelled")]
    entropy: Option<f64>,
    /// The weight of the term that keeps each class's share of the unlabelled examples where it is expected
    #[arg(long, value_name = "X", requires = "unlabelled")]
    class_shares: Option<f64>,
}

impl Train {
    /// A trainer with everything but λ and the data sets.
    pub fn trainer<'a>(&self, device: &Device, seed: u64, encoder: Option<&Encoder>) -> Result<Trainer<'a>> {
        let (network, methods) = (&self.network, &self.methods);
        ensure!(
            network.momentum.is_none() || network.optimizer == OptimizerName::Sgd,
            "--momentum needs --optimizer sgd"
        );
        let in_range = |lambda: &f64| (0.0..=1e30).contains(lambda);
        ensure!(methods.lambda.iter().all(in_range), "λ must be a number from 0 to 1e30");
        let mut trainer = Trainer::new(device)
            .seed(seed)
            .normalize(self.normalize.map(|normalize| normalize == Normalize::Auto))
            .activation(network.activation)
            .epochs(network.epochs)
            .batch(network.batch)
            .learning_rate(network.lr)
            .optimizer(match network.optimizer {
                OptimizerName::Adam => Optimizer::Adam,
                OptimizerName::Sgd => Optimizer::Sgd { momentum: network.momentum.unwrap_or(0.0) },
            })
            .weight_decay(network.weight_decay)
            .schedule(network.schedule)
            .invariant_to(transforms(&methods.invariant)?)
            .penalize(methods.penalize)
            .sample_tangents(methods.sample_tangents)
            .smooth(methods.smooth)
            .double_backprop(methods.double_backprop)
            .jacobian_penalty(methods.jacobian_penalty)
            .sample_jacobian(methods.sample_jacobian)
            .adversarial(attack(methods.adversarial.zip(methods.epsilon), methods.attack_steps, 7)?)
            .encoder_tangents(methods.encoder_tangents)
            .unlabelled_batch(methods.unlabelled_batch)
            .entropy(methods.entropy)
            .class_shares(methods.class_shares);
        if !methods.augment.is_empty() {
            trainer = trainer.augment(transforms(&methods.augment)?);
        }
        if let Some(hidden) = &network.hidden {
            trainer = trainer.hidden(if hidden == "none" { Vec::new() } else { widths(hidden)? });
        }
        if let Some(init) = &network.init {
            trainer = trainer.start_from_file(init)?;
        }
        Ok(encoder.into_iter().fold(trainer, Trainer::encoder))
    }

    /// Refuses options of the tangent penalty that could have no effect on these examples, whichever λ comes first.
    pub fn check_tangent_options(&self, data: &Dataset, unlabelled: Option<&Dataset>) -> Result<()> {
        let methods = &self.methods;
        let has_directions = !transforms(&methods.invariant)?.is_empty()
            || (methods.encoder.is_some() && methods.encoder_tangents != Some(0))
            || [data].into_iter().chain(unlabelled).any(|set| set.tangent_count() > 0);
        let samples = methods.sample_tangents.is_some_and(|count| count > 0);
        let weighs = methods.lambda.len() > 1 || methods.lambda.iter().any(|&lambda| lambda > 0.0);
        for (is_given, name) in
            [(weighs, "--lambda"), (methods.penalize.is_some(), "--penalize"), (samples, "--sample-tangents")]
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
            !samples || methods.encoder_tangents.is_none_or(|count| count == 0),
            "the penalty is always exact with --encoder-tangents; leave out that or --sample-tangents"
        );
        Ok(())
    }

    /// Refuses options that have no effect on the network that was settled on.
    pub fn check_network_options(&self, recipe: &Recipe) -> Result<()> {
        ensure!(
            self.network.activation.is_none() || !recipe.hidden.is_empty(),
            "a linear model has no activation; leave out --activation"
        );
        ensure!(
            recipe.on_encoder || recipe.encoder_tangents != Some(0),
            "with --encoder-tangents 0 and another network, the encoder gives neither tangents nor layers; leave it out"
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
