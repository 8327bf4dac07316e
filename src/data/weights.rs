//! How much each example counts in training.

use super::matrix::{Content, axes_text};
use super::{Dataset, Matrix};
use crate::error::ensure;
use crate::{Error, Result};
use ndarray::{ArrayView, Dimension};

impl Dataset {
    /// Gives each example a weight, which multiplies its loss and all its penalties in training. `weights` is N or N×1.
    /// They must be finite, 0 or more, and not all 0.
    ///
    /// Only their ratios matter, since training divides them by their mean. Normalisation takes no account of them, and
    /// nor do unlabelled examples, the autoencoder or a loss of your own.
    ///
    /// ```
    /// use {ndarray::array, tangentprop::Dataset};
    ///
    /// let data = Dataset::values(array![[0.0], [1.0]].view(), array![0.5, 1.5].view())?;
    /// let data = data.with_weights(array![1, 3].view())?;
    /// assert_eq!(data.to_string(), "2 examples of 1 input; regression of 1 value; weighted");
    /// # Ok::<(), tangentprop::Error>(())
    /// ```
    pub fn with_weights<T: Copy + Into<f64>, D: Dimension>(self, weights: ArrayView<T, D>) -> Result<Self> {
        check_weight_axes(weights.shape())?;
        self.set_weights(Matrix::from_view_of(Content::Directions, None, weights, "weights")?.values)
    }

    pub(crate) fn set_weights(self, weights: Vec<f32>) -> Result<Self> {
        let count = weights.len();
        ensure!(count == self.len(), Data, "x has {} examples, but there are {count} weights", self.len());
        refuse_negative_weights(&weights)?;
        // Below this, f32 would blur their ratios.
        ensure!(
            weights.iter().any(|&weight| weight >= 1e-36),
            Data,
            "every weight is 0 or below 1e-36; at least one must be larger"
        );
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Each example's weight, if they have any.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }
}

pub(crate) fn check_weight_axes(axes: &[usize]) -> Result<()> {
    ensure!(
        matches!(axes, [] | [_] | [_, 1]),
        Data,
        "the weights are {}, but they must be N: one for each example",
        axes_text(axes)
    );
    Ok(())
}

pub(crate) fn refuse_negative_weights(weights: &[f32]) -> Result<()> {
    let Some(row) = weights.iter().position(|&weight| weight < 0.0) else { return Ok(()) };
    let (weight, row) = (weights[row], row + 1);
    Err(Error::Data(format!("weights: row {row} (counting from 1) is {weight}; a weight must be 0 or more")))
}
