//! The settings of an autoencoder, and their defaults.

use crate::Result;
use crate::error::ensure;
use crate::network::Network;
use crate::settings::{EPOCHS, WEIGHTS, check_range};
use serde::{Deserialize, Serialize};

/// The least number of steps for a layer, where the number of epochs is not given.
const LEAST_STEPS: usize = 1000;

/// Trains an [`Encoder`](crate::Encoder) on unlabelled examples: contractive autoencoders with tied weights and sigmoid
/// units (Rifai et al. 2011). Reconstruction is by cross-entropy where the normalised inputs lie in [0, 1], and else by
/// squared error.
///
/// ```
/// use tangentprop::{Autoencoder, Device};
///
/// let ring = ndarray::Array2::from_shape_fn((100, 2), |(at, axis)| (at as f64 + 1.57 * axis as f64).cos());
/// let encoder = Autoencoder::default().hidden([8]).fit(ring.view(), &Device::auto())?;
/// assert_eq!(encoder.tangents(ring.view(), 1)?.dim(), (100, 1, 2));
/// # Ok::<(), tangentprop::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[must_use]
pub struct Autoencoder {
    /// Each layer's width. With none, as by default, they are 1000 and 500, or fewer for under 200 inputs.
    pub hidden: Vec<usize>,
    /// Each layer's weight on ‖∂h/∂x‖²_F, by default 0.5 and 1. The last one serves any further layers.
    pub contraction: Vec<f64>,
    /// For each layer; by default 12, or more for a small set.
    pub epochs: Option<usize>,
    /// The number of examples in a step.
    pub batch: usize,
    /// Adam's rate at the start of each layer's cosine decay; by default 0.01, or less for a wide layer with squared
    /// error.
    pub learning_rate: Option<f64>,
    /// Whether inputs are normalised.
    pub normalize: bool,
    /// The same seed, device and thread count give the same bits.
    pub seed: u64,
}

impl Default for Autoencoder {
    fn default() -> Self {
        let (hidden, contraction) = (Vec::new(), vec![0.5, 1.0]);
        Self { hidden, contraction, epochs: None, batch: 200, learning_rate: None, normalize: true, seed: 0 }
    }
}

impl Autoencoder {
    /// Sets each layer's width.
    pub fn hidden(self, widths: impl IntoIterator<Item = usize>) -> Self {
        Self { hidden: widths.into_iter().collect(), ..self }
    }

    /// Sets each layer's weight on ‖∂h/∂x‖²_F.
    pub fn contraction(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { contraction: weights.into_iter().collect(), ..self }
    }

    /// Sets the number of epochs for each layer.
    pub fn epochs(self, epochs: impl Into<Option<usize>>) -> Self {
        Self { epochs: epochs.into(), ..self }
    }

    /// Sets the number of examples in a step.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Sets the learning rate at the start of each layer.
    pub fn learning_rate(self, learning_rate: impl Into<Option<f64>>) -> Self {
        Self { learning_rate: learning_rate.into(), ..self }
    }

    /// Sets whether inputs are normalised.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize, ..self }
    }

    /// Sets the seed of all random numbers.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The same settings, checked, with the widths and the epochs filled in for `count` examples of `inputs` numbers.
    pub(super) fn completed(&self, count: usize, inputs: usize) -> Result<Self> {
        ensure!(!self.contraction.is_empty(), Setting("contraction"), "an encoder needs a weight for its contraction");
        self.contraction.iter().try_for_each(|&weight| check_range("contraction", weight, WEIGHTS))?;
        check_range("batch", self.batch, 1..)?;
        check_range("learning_rate", self.learning_rate.unwrap_or_default(), WEIGHTS)?;
        let epochs = self.epochs.unwrap_or(LEAST_STEPS.div_ceil(count.div_ceil(self.batch)).max(12));
        check_range("epochs", epochs, EPOCHS)?;
        let first = (5 * inputs).clamp(32, 1000);
        let hidden = if self.hidden.is_empty() { vec![first, first / 2] } else { self.hidden.clone() };
        Network::check_widths(&[&[inputs], &hidden[..]].concat())?;
        Ok(Self { hidden, epochs: Some(epochs), ..self.clone() })
    }
}
