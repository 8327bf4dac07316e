//! The settings of a training run. Each is declared here, once: `Settings`, `Recipe`, the methods of `Trainer` and the
//! options of `tangentprop train` all come from this list.

mod declare;
mod optimizer;
mod recipe;

pub(crate) use declare::{check_range, trainer_method};
pub use optimizer::{Optimizer, Schedule};

use crate::error::ensure;
use crate::{Activation, Attack, Penalize, Result, Transform};
use declare::{declare_recipe, declare_settings};
use std::ops::RangeInclusive;

/// The values that a learning rate or the weight of a term can have.
pub(crate) const WEIGHTS: RangeInclusive<f64> = 0.0..=1e30;
pub(crate) const EPOCHS: RangeInclusive<usize> = 1..=100_000_000;
pub(crate) const FREQUENCIES: RangeInclusive<f64> = 1e-30..=1e30;
pub(crate) const TEMPERATURES: RangeInclusive<f64> = 1e-3..=1e3;

// The headings of the command's help.
#[cfg(feature = "cli")]
const NETWORK: &str = "The network and its optimiser";
#[cfg(feature = "cli")]
const METHODS: &str = "Methods, which all combine";
#[cfg(feature = "cli")]
const CHOOSING: &str = "Choosing settings, and the probabilities of classes";

declare_settings! {
    /// The hidden layers' widths. An empty list makes the model linear.
    #[arg(skip)]
    hidden: Vec<usize> = vec![256, 256], set by hidden;

    /// The hidden layers' activation; SiLU by default.
    #[arg(long, help_heading = NETWORK)]
    activation: Activation = Activation::Silu;

    /// For `sine`, the root mean square frequency that the first layer starts with, in radians per normalised unit.
    ///
    /// By default it follows how fast the targets vary.
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = NETWORK)]
    frequency: f64 = None, in FREQUENCIES, recorded as frequency: Option<f64>;

    /// How many times to go through the examples, or through the unlabelled ones if they take more steps.
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    epochs: usize = 100, in EPOCHS;

    /// The number of labelled examples in a step.
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    batch: usize = 64, in 1..;

    /// The learning rate at the start.
    #[arg(long = "lr", value_name = "X", allow_negative_numbers = true, help_heading = NETWORK)]
    learning_rate: f64 = 0.002, in WEIGHTS;

    /// How a gradient becomes a step; Adam by default.
    #[arg(skip)]
    optimizer: Optimizer = Optimizer::Adam;

    /// How the learning rate changes over the run; cosine by default.
    #[arg(long, help_heading = NETWORK)]
    schedule: Schedule = Schedule::Cosine;

    /// Decoupled weight decay: each step shrinks every parameter by this times the learning rate; 0 by default.
    #[arg(long, value_name = "X", help_heading = NETWORK)]
    weight_decay: f64 = 0.0, in WEIGHTS;

    /// Multiply the first layer's random starting weights by this. A small start makes a smoother fit of few examples.
    #[arg(long, value_name = "X", help_heading = NETWORK)]
    start_scale: f64 = 1.0, in 1e-6..=1e6;

    /// The number of networks in a committee for values; 1 gives a single network.
    ///
    /// By default a small regression gets up to five different ones. If the network is named, these are copies of it
    /// from different starts.
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    members: usize = 1, in 1..=crate::network::MOST_MEMBERS;

    /// Fit on this many directions in which the slopes are largest, in place of all the inputs; 0 keeps all.
    ///
    /// By default it is chosen by cross-validation where the slopes are noisy.
    #[arg(long, value_name = "R", help_heading = NETWORK)]
    rank: usize = 0;

    /// The transformations along whose tangents the outputs should not change.
    #[arg(skip)]
    invariant: Vec<Transform> = Vec::new(), set by invariant_to;

    /// The weight of the tangent penalty: λ in Ẽ = E + λΩ.
    #[arg(skip)]
    lambda: f64 = 0.0, in WEIGHTS;

    /// What the tangent penalty measures: by default the logits, or the divergence if there are unlabelled examples.
    #[arg(long, help_heading = METHODS)]
    penalize: Penalize = Penalize::Logits;

    /// Estimate the tangent penalty from this many random mixtures of the tangents; 0 makes it exact.
    ///
    /// By default it is exact, or from one mixture if there are unlabelled examples. Slopes along the input axes, and
    /// slopes with unknown entries, are always exact.
    #[arg(long, value_name = "N", help_heading = METHODS)]
    sample_tangents: usize = 0, in 0..=1024;

    /// The transformations that are applied to each example, by new random amounts at each step.
    #[arg(skip)]
    augment: Vec<Transform> = Vec::new(), set by augment;

    /// Blur images and signals first, by a Gaussian of this many pixels; 0 turns that off.
    #[arg(long, value_name = "SIGMA", help_heading = METHODS)]
    smooth: f64 = 0.0, in crate::preprocess::SMOOTHINGS, recorded as smoothing: f64;

    /// Whether inputs, targets and slopes are normalised, as they are by default.
    #[arg(skip)]
    normalize: bool = true;

    /// The weight of double backprop's penalty, ½‖∂E/∂x‖².
    #[arg(long, value_name = "X", help_heading = METHODS)]
    double_backprop: f64 = 0.0, in WEIGHTS;

    /// The weight of the Jacobian penalty, ½‖J‖², which covers all inputs and outputs.
    #[arg(long, value_name = "X", help_heading = METHODS)]
    jacobian_penalty: f64 = 0.0, in WEIGHTS;

    /// Estimate the Jacobian penalty from one random direction, in place of one direction for each output.
    #[arg(long, num_args = 0, default_missing_value = "true", requires = "jacobian_penalty", help_heading = METHODS)]
    sample_jacobian: bool = false;

    /// Adversarial training: E becomes the mean of the clean loss and the loss under this attack.
    #[arg(skip)]
    adversarial: Attack = None, recorded as adversarial: Option<Attack>;

    /// Use this many of the encoder's leading singular vectors as tangents, in place of one random mixture of them.
    ///
    /// With 0, the encoder is only a starting point.
    #[arg(long, value_name = "L", requires = "encoder", help_heading = METHODS)]
    encoder_tangents: usize = None, recorded as encoder_tangents: Option<usize>;

    /// The number of unlabelled examples in a step; 0 leaves them out.
    #[arg(long, value_name = "N", requires = "unlabelled", help_heading = METHODS)]
    unlabelled_batch: usize = 0;

    /// The weight of the entropy of the predictions for unlabelled examples.
    #[arg(long, value_name = "X", requires = "unlabelled", help_heading = METHODS)]
    entropy: f64 = 0.0, in WEIGHTS;

    /// The weight of the term that keeps each class's share of the unlabelled examples near its expected share.
    #[arg(long, value_name = "X", requires = "unlabelled", help_heading = METHODS)]
    class_shares: f64 = 0.0, in WEIGHTS;

    /// Also try augmentation by the named invariances, at two sizes, and keep the best recipe by cross-validation.
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = CHOOSING)]
    tune: bool = false;

    /// Cross-validate in this many folds, and report the score; 0 turns every search off.
    ///
    /// By default there are five, which run only where there are recipes to compare and the data is small enough.
    #[arg(long, value_name = "K", help_heading = CHOOSING)]
    folds: usize = None, in 0..=10_000, recorded as folds: Option<usize>;

    /// Give each class the same prior, however many labels it has.
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = CHOOSING)]
    balance: bool = false;

    /// Divide the finished model's logits by this; by default it is fitted to held-out examples, if there are any.
    #[arg(long, value_name = "T", help_heading = CHOOSING)]
    temperature: f64 = 1.0, in TEMPERATURES;

    /// The seed of all random numbers. The same seed, device and thread count give the same bits.
    #[arg(skip)]
    seed: u64 = 0;
}

impl Settings {
    /// Whether the user has said which network to train, or how. It is then trained as asked.
    pub(crate) fn names_the_network(&self) -> bool {
        let Self { hidden, activation, epochs, batch, learning_rate, optimizer, schedule, weight_decay, .. } = self;
        let optimizer_is_named = optimizer.is_some() || schedule.is_some() || weight_decay.is_some();
        let steps_are_named = epochs.is_some() || batch.is_some() || learning_rate.is_some();
        let start_is_named = self.start_scale.is_some() || self.frequency.is_some();
        hidden.is_some() || activation.is_some() || start_is_named || optimizer_is_named || steps_are_named
    }

    /// Refuses any value that is out of range. Whether the settings suit the data is checked when a run starts.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        ensure!(
            self.folds != Some(1),
            Setting("folds"),
            "cross-validation needs at least 2 folds, or 0 to turn it off"
        );
        self.optimizer.map_or(Ok(()), Optimizer::check)?;
        self.adversarial.map_or(Ok(()), Attack::check)
    }
}
