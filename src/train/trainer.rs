//! The builder that a run starts from.

use super::start::Start;
use super::{Epoch, Optimizer, Schedule, Stepper, Training};
use crate::{Activation, Attack, Dataset, Device, Encoder, IntoDataset, Model, Penalize, Result, Transform};
use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

pub(super) type Augmenter = Arc<dyn Fn(&mut [f64], u64) + Send + Sync>;

#[derive(Clone)]
pub(super) enum HeldOut<'a> {
    Nothing,
    Fraction(f64),
    Data(Box<Cow<'a, Dataset>>),
}

/// Trains a network. Whatever is not set is chosen to suit the data, and [`Training::recipe`] tells what that was.
///
/// Tangents and slopes in the [`Dataset`] are used without being asked for. All the methods combine.
///
/// ```
/// use {ndarray::array, tangentprop::{Dataset, Device, Trainer}};
///
/// // Two rings, with one label each, and the knowledge that turning changes nothing.
/// let data = Dataset::classes(array![[1.0, 0.0], [0.0, 2.0]].view(), ["inner", "outer"])?
///     .with_tangents(array![[0.0, 1.0], [-2.0, 0.0]].view())?;
/// let model = Trainer::new(&Device::auto()).hidden([16]).lambda(1.0).fit(&data)?;
/// assert_eq!(model.predict(array![[1.0, 0.3]].view())?.names(), ["inner"]);
/// # Ok::<(), tangentprop::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Trainer<'a> {
    pub(super) device: Device,
    pub(super) choices: Choices,
    pub(super) start: Option<Start>,
    pub(super) encoder: Option<Encoder>,
    pub(super) unlabelled: Option<Cow<'a, Dataset>>,
    pub(super) held_out: HeldOut<'a>,
    pub(super) augmenter: Option<Augmenter>,
}

/// Declares the settings that are one value each, with a method to set each one.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident: $kind:ty,)*) => {
        /// What the user has asked for.
        #[derive(Clone, Default)]
        pub(super) struct Choices {
            pub hidden: Option<Vec<usize>>,
            pub invariant: Vec<Transform>,
            pub augment: Option<Vec<Transform>>,
            $(pub $name: Option<$kind>,)*
        }

        impl Trainer<'_> {$(
            $(#[$doc])*
            pub fn $name(mut self, $name: impl Into<Option<$kind>>) -> Self {
                self.choices.$name = $name.into();
                self
            }
        )*}
    };
}

choices! {
    /// The hidden layers' activation; SiLU by default.
    activation: Activation,
    /// How many times to go through the examples, or the unlabelled ones if they take longer.
    epochs: usize,
    /// The number of labelled examples in a step.
    batch: usize,
    /// The learning rate at the start.
    learning_rate: f64,
    /// Adam by default.
    optimizer: Optimizer,
    /// Cosine by default.
    schedule: Schedule,
    /// Decoupled weight decay: each step shrinks every parameter by this times the learning rate. None by default.
    weight_decay: f64,
    /// λ in Ẽ = E + λΩ.
    lambda: f64,
    /// What Ω measures: by default the logits, and the divergence where there are unlabelled examples.
    penalize: Penalize,
    /// Estimates Ω from this many random mixtures of the tangents; 0 makes it exact. By default it is exact, and
    /// from one mixture where there are unlabelled examples. Slopes along the axes, or with unknown entries, are
    /// always exact.
    sample_tangents: usize,
    /// Blurs images and signals first, by a Gaussian of this many pixels.
    smooth: f64,
    /// Whether inputs, targets and slopes are normalised, as they are by default.
    normalize: bool,
    /// The weight of ½‖∂E/∂x‖².
    double_backprop: f64,
    /// The weight of ½‖J‖²_F.
    jacobian_penalty: f64,
    /// Whether to estimate the Jacobian penalty from one random direction, in place of one for each output.
    sample_jacobian: bool,
    /// Makes E the mean of the clean loss and the loss under this attack.
    adversarial: Attack,
    /// Uses this many of the encoder's leading singular vectors as tangents, in place of one random mixture of them.
    /// With 0, the encoder is only a starting point.
    encoder_tangents: usize,
    /// The number of unlabelled examples in a step.
    unlabelled_batch: usize,
    /// The weight of the entropy of the predictions for unlabelled examples.
    entropy: f64,
    /// The weight of the term that keeps each class's share of the unlabelled examples where it is expected to be.
    class_shares: f64,
    /// The same seed, device and thread count give the same bits.
    seed: u64,
}

impl<'a> Trainer<'a> {
    /// Trains on this device, with every setting at its default. Passing `None` to a method restores that.
    pub fn new(device: &Device) -> Self {
        let (device, choices, held_out) = (device.clone(), Choices::default(), HeldOut::Nothing);
        Self { device, choices, start: None, encoder: None, unlabelled: None, held_out, augmenter: None }
    }

    /// The hidden layers' widths. An empty list makes the model linear, and `None` restores the default.
    pub fn hidden<W: IntoIterator<Item = usize>>(mut self, widths: W) -> Self {
        // `None` iterates as an empty list does, so only its type tells them apart.
        let is_option = typeid::of::<W>() == typeid::of::<Option<usize>>();
        let widths: Vec<usize> = widths.into_iter().collect();
        self.choices.hidden = (!(is_option && widths.is_empty())).then_some(widths);
        self
    }

    /// Penalises change along these transformations' tangents.
    pub fn invariant_to(mut self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        self.choices.invariant.extend(transforms);
        self
    }

    /// Applies these transformations to each example, by new random amounts at each step.
    /// An empty list rules out the augmentation that a run with unlabelled examples may choose for itself.
    pub fn augment(mut self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        self.choices.augment.get_or_insert_default().extend(transforms);
        self
    }

    /// Changes each labelled example, in its own units, every time that it is used.
    /// The closure's second argument is 64 random bits, which follow from the seed.
    pub fn augment_with(self, change: impl Fn(&mut [f64], u64) + Send + Sync + 'static) -> Self {
        Self { augmenter: Some(Arc::new(change)), ..self }
    }

    /// Goes on from a model's weights, and keeps its preprocessing and classes.
    pub fn start_from(self, model: &Model) -> Self {
        Self { start: Some(Start::Model(Box::new(model.definition.clone()))), ..self }
    }

    /// The same from a model's file, or from a PyTorch `Sequential(Linear, activation, …, Linear)` saved as
    /// safetensors, which implies no preprocessing.
    pub fn start_from_file(self, path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { start: Some(Start::load(path.as_ref())?), ..self })
    }

    /// Penalises change along the encoder's tangents, and keeps its preprocessing. The network is the encoder with an
    /// output layer on top, unless another is given.
    pub fn encoder(self, encoder: &Encoder) -> Self {
        Self { encoder: Some(encoder.clone()), ..self }
    }

    /// Applies the tangent penalty to these examples too and, for classes, asks for sure and balanced predictions on
    /// them. Any targets that they have are ignored.
    pub fn unlabelled(self, data: impl Into<Cow<'a, Dataset>>) -> Self {
        Self { unlabelled: Some(data.into()), ..self }
    }

    /// Scores these examples after each epoch, and keeps the best epoch's weights.
    pub fn validation(self, data: impl Into<Cow<'a, Dataset>>) -> Self {
        Self { held_out: HeldOut::Data(Box::new(data.into())), ..self }
    }

    /// The same with a random fraction of the training set, taken class by class and not trained on.
    pub fn validation_fraction(self, fraction: f64) -> Self {
        Self { held_out: HeldOut::Fraction(fraction), ..self }
    }

    /// Trains to the end.
    pub fn fit<'b>(self, data: impl IntoDataset<'b>) -> Result<Model> {
        self.fit_with(data, |_| ControlFlow::Continue(()))
    }

    /// Trains, and reports each epoch. Breaking ends the run there, with the model so far.
    pub fn fit_with<'b>(
        self,
        data: impl IntoDataset<'b>,
        mut report: impl FnMut(&Epoch) -> ControlFlow<()>,
    ) -> Result<Model> {
        let mut training = self.start(data)?;
        while !training.is_finished() {
            if training.advance()?.is_some_and(|epoch| report(&epoch).is_break()) {
                break;
            }
        }
        training.finish()
    }

    /// Readies a run that the caller advances, for progress bars and checkpoints.
    pub fn start<'b>(self, data: impl IntoDataset<'b>) -> Result<Training> {
        Training::new(self, data.into_dataset()?.into_owned())
    }

    /// Readies single steps, for a loop of one's own. Epochs, the schedule and validation are then the caller's.
    pub fn stepper<'b>(self, data: impl IntoDataset<'b>) -> Result<Stepper> {
        let data = data.into_dataset()?.into_owned();
        let count = data.len();
        Stepper::new(self, data, count)
    }
}
