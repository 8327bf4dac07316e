//! The builder that a run starts from.

use crate::data::{Matrix, Targets};
use crate::error::ensure;
use crate::settings::trainer_methods;
use crate::train::{Augmenter, HeldOut, Start, TrainingData};
use crate::{Activation, Attack, Optimizer, Penalize, Schedule, Settings, Transform};
use crate::{Dataset, Device, Encoder, Epoch, IntoDataset, Model, Result, Selection, Stepper, Training};
use ndarray::ArrayViewMut2;
use std::borrow::Cow;
use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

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
/// assert_eq!(model.classify(array![[1.0, 0.3]].view())?, ["inner"]);
/// # Ok::<(), tangentprop::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Trainer<'a> {
    device: Device,
    settings: Settings,
    start: Start,
    unlabelled: Option<Cow<'a, Dataset>>,
    held_out: HeldOut<'a>,
    augmenter: Option<Augmenter>,
}

impl<'a> Trainer<'a> {
    /// Trains on this device, with every setting at its default. Passing `None` to a method restores that.
    pub fn new(device: &Device) -> Self {
        Self::with_settings(device, Settings::default())
    }

    /// The same, starting from these settings.
    pub fn with_settings(device: &Device, settings: Settings) -> Self {
        let (device, start) = (device.clone(), Start::default());
        Self { device, settings, start, unlabelled: None, held_out: HeldOut::Nothing, augmenter: None }
    }

    /// The settings that have been given so far.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    trainer_methods!();

    /// The hidden layers' widths. An empty list makes the model linear, and `None` restores the default.
    pub fn hidden<W: IntoIterator<Item = usize>>(mut self, widths: W) -> Self {
        // `None` iterates as an empty list does, so only its type tells them apart.
        let is_option = typeid::of::<W>() == typeid::of::<Option<usize>>();
        let widths: Vec<usize> = widths.into_iter().collect();
        self.settings.hidden = (!(is_option && widths.is_empty())).then_some(widths);
        self
    }

    /// Penalises change along these transformations' tangents.
    pub fn invariant_to(mut self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        self.settings.invariant.get_or_insert_default().extend(transforms);
        self
    }

    /// Applies these transformations to each example, by new random amounts at each step.
    /// An empty list rules out the augmentation that a run with unlabelled examples may choose for itself.
    pub fn augment(mut self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        self.settings.augment.get_or_insert_default().extend(transforms);
        self
    }

    /// Changes each labelled example, in its own units, every time that it is used.
    /// The closure's second argument is 64 random bits, which follow from the seed.
    pub fn augment_with(self, change: impl Fn(&mut [f64], u64) + Send + Sync + 'static) -> Self {
        self.augment_batches_with(move |mut batch, bits| {
            let examples = batch.rows_mut().into_iter().map(|row| row.into_slice().expect("rows are contiguous"));
            examples.zip(bits).for_each(|(example, &bits)| change(example, bits));
            Ok(())
        })
    }

    /// The same for a whole N×D batch at once, with 64 bits for each of its examples. An error ends the run.
    pub fn augment_batches_with(
        self,
        change: impl Fn(ArrayViewMut2<f64>, &[u64]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { augmenter: Some(Arc::new(change)), ..self }
    }

    /// Goes on from a model's weights, and keeps its preprocessing and classes.
    pub fn start_from(self, model: &Model) -> Self {
        Self { start: self.start.with_model(model), ..self }
    }

    /// The same from a model's file, or from a PyTorch `Sequential(Linear, activation, …, Linear)` saved as
    /// safetensors, which implies no preprocessing.
    pub fn start_from_file(self, path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { start: self.start.with_file(path.as_ref())?, ..self })
    }

    /// Penalises change along the encoder's tangents, and keeps its preprocessing. The network is the encoder with an
    /// output layer on top, unless another is given.
    pub fn encoder(self, encoder: &Encoder) -> Self {
        Self { start: self.start.with_encoder(encoder), ..self }
    }

    /// Applies the tangent penalty to these examples too and, for classes, asks for confident and balanced predictions
    /// on them. Any targets that they have are ignored.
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

    /// Starts a run that the caller advances, for progress bars and checkpoints.
    pub fn start<'b>(self, data: impl IntoDataset<'b>) -> Result<Training> {
        self.select(data)?.finish()
    }

    /// The same, but the caller also advances the trial runs that come first, or resumes in place of them.
    pub fn select<'b>(self, data: impl IntoDataset<'b>) -> Result<Selection> {
        let Self { device, settings, start, unlabelled, held_out, augmenter } = self;
        settings.check()?;
        let (labelled, unlabelled) =
            (Dataset::owned(data.into_dataset()?)?, unlabelled.map(Dataset::owned).transpose()?);
        let data = TrainingData::new(labelled, unlabelled, held_out, &start, settings.seed.unwrap_or_default())?;
        Selection::new(settings, TrainingData { augmenter, ..data }, start, &device)
    }

    /// Prepares single steps, for a loop of your own. Epochs, the schedule and validation are then up to you, and
    /// there is no search, no temperature and no balancing.
    pub fn stepper<'b>(self, data: impl IntoDataset<'b>) -> Result<Stepper> {
        Self { held_out: HeldOut::Nothing, ..self }.folds(0).select(data)?.into_stepper()
    }

    /// The same for a loss of your own on a network with this many outputs, where the examples have no targets.
    /// Use it through [`Stepper::forward`] and [`Stepper::step_from`].
    pub fn stepper_without_targets<'b>(self, data: impl IntoDataset<'b>, outputs: usize) -> Result<Stepper> {
        ensure!(outputs > 0, Setting("outputs"), "a network needs at least one output");
        let data = Dataset::owned(data.into_dataset()?)?;
        // Targets of zero leave the outputs unscaled.
        let values = crate::memory::zeroed(data.len().saturating_mul(outputs))?;
        let targets = Targets::Values(Matrix { values, origin: vec![0.0; outputs] });
        let data = Dataset { targets, target_names: Vec::new(), slopes: None, dydx: None, ..data };
        self.stepper(data).map(Stepper::without_targets)
    }
}

impl fmt::Debug for Trainer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("device", &self.device)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
