//! Adds tangents and target derivatives to a dataset.

use super::matrix::{Content, MatrixBuilder, axes_text, unusable};
use super::{Dataset, Matrix, Tangents, Targets};
use crate::error::ensure;
use crate::memory::allocate;
use crate::{Error, Result};
use ndarray::{ArrayView, Dimension};

impl Dataset {
    /// Adds tangents (directions in input space, in the inputs' units) after any existing ones. The array is N×L×D, N×D
    /// for one per example, or 1×L×D if all examples share them. D may span several axes, as in N×L×H×W.
    ///
    /// The target derivative along each tangent is zero, unless it is set with [`with_slopes`](Self::with_slopes).
    pub fn with_tangents<T: Copy + Into<f64>, D: Dimension>(self, tangents: ArrayView<T, D>) -> Result<Self> {
        let values = Matrix::from_view_of(Content::Directions, None, tangents.view(), "tangents")?;
        self.add_tangents(tangents.shape(), values)
    }

    /// Adds the finite-difference tangents (s − x)/ξ. `transformed` holds the transformed examples s(x, ξ), N×L×D or
    /// N×D, and `step` is ξ.
    pub fn with_transformed<T: Copy + Into<f64>, D: Dimension>(
        self,
        transformed: ArrayView<T, D>,
        step: f64,
    ) -> Result<Self> {
        let values = Matrix::from_view(transformed.view(), "transformed")?;
        self.add_transformed(transformed.shape(), values, step)
    }

    /// Adds one tangent per example, computed by central differences. `transform(x, ξ, out)` must write s(x, ξ) to
    /// `out`, which starts as a copy of `x`. It is called with ξ = ±`step`.
    pub fn with_transformation(self, step: f64, mut transform: impl FnMut(&[f64], f64, &mut [f64])) -> Result<Self> {
        check_step(step)?;
        let what = "the transformation's tangent";
        let mut tangents = MatrixBuilder::new(Content::Directions, what, self.len(), self.input_count())?;
        for row in 0..self.len() {
            let x: Vec<f64> = self.inputs.row(row).collect();
            let (mut ahead, mut behind) = (x.clone(), x.clone());
            transform(&x, step, &mut ahead);
            transform(&x, -step, &mut behind);
            let tangent: Vec<f64> = ahead.iter().zip(behind).map(|(a, b)| (a - b) / (2.0 * step)).collect();
            tangents.push(row, &tangent)?;
        }
        let axes = [self.len(), self.input_count()];
        self.add_tangents(&axes, tangents.finish()?)
    }

    /// Sets the target derivative of each output along each tangent added so far. The array is N×L×K, with NaN for
    /// unknown entries. An axis of length 1 may be left out. A set without targets gets K outputs with unknown values.
    pub fn with_slopes<T: Copy + Into<f64>, D: Dimension>(self, slopes: ArrayView<T, D>) -> Result<Self> {
        let values = Matrix::from_view_of(Content::Slopes, None, slopes.view(), "slopes")?;
        self.set_slopes(slopes.shape(), values)
    }

    /// Sets the target derivative of each output with respect to each input. The array is N×K×D, or N×D if there is one
    /// output, with NaN for unknown entries. A set without targets gets K outputs with unknown values.
    pub fn with_dydx<T: Copy + Into<f64>, D: Dimension>(self, dydx: ArrayView<T, D>) -> Result<Self> {
        let values = Matrix::from_view_of(Content::Slopes, None, dydx.view(), "dydx")?;
        self.set_dydx(dydx.shape(), values)
    }

    pub(crate) fn add_tangents(mut self, axes: &[usize], values: Matrix) -> Result<Self> {
        let (examples, inputs) = (self.len(), self.input_count());
        let shared = axes[0] == 1 && examples > 1;
        let Some(count) = self.vectors_in(axes).filter(|_| shared || axes[0] == examples) else {
            let needed = format!("{examples}×L×{inputs}, {examples}×{inputs} or 1×L×{inputs}");
            return Err(self.shape_error("tangents", axes, &needed));
        };
        let Some(old) = self.tangents.take() else {
            return Ok(Self { tangents: Some(Tangents { values: values.values, count, shared }), ..self });
        };
        if let Some(slopes) = self.slopes.take() {
            let outputs = self.output_count();
            let zeros = vec![0.0; count * outputs];
            self.slopes = Some(side_by_side(examples, [(&slopes, old.count * outputs), (&zeros, zeros.len())])?);
        }
        let shared = shared && old.shared;
        let parts = [(&old.values[..], old.count * inputs), (&values.values[..], count * inputs)];
        let values = side_by_side(if shared { 1 } else { examples }, parts)?;
        Ok(Self { tangents: Some(Tangents { values, count: old.count + count, shared }), ..self })
    }

    pub(crate) fn add_transformed(self, axes: &[usize], mut moved: Matrix, step: f64) -> Result<Self> {
        check_step(step)?;
        let (examples, inputs, width) = (self.len(), self.input_count(), moved.width());
        if axes[0] != examples || self.vectors_in(axes).is_none() {
            return Err(self.shape_error(
                "transformed",
                axes,
                &format!("{examples}×L×{inputs} or {examples}×{inputs}"),
            ));
        }
        // The sums of squares of the differences s − x (`signal`) and of their f32 rounding errors (`noise`).
        let (mut signal, mut noise) = (0.0, 0.0);
        for (row, values) in moved.values.chunks_exact_mut(width).enumerate() {
            let x: Vec<f64> = self.inputs.row(row).collect();
            for (column, (value, x)) in values.iter_mut().zip(x.iter().cycle()).enumerate() {
                let change = f64::from(*value) + moved.origin[column] - x;
                if change != 0.0 {
                    signal += change * change;
                    noise += f64::from(*value * f32::EPSILON / 4.0).powi(2);
                }
                *value = (change / step) as f32;
                if !value.is_finite() {
                    return Err(unusable("(transformed − x)/step", row, column, change / step));
                }
            }
        }
        ensure!(
            signal > 1e4 * noise,
            Data,
            "transformed differs from x by little more than f32's rounding; take a larger step, or give tangents"
        );
        self.add_tangents(axes, moved)
    }

    pub(crate) fn set_slopes(self, axes: &[usize], values: Matrix) -> Result<Self> {
        let outputs = self.value_count("slopes", values.width() / self.tangent_count().max(1))?;
        let needed = [self.len(), self.tangent_count(), outputs];
        ensure!(
            needed[1] > 0,
            Data,
            "slopes are derivatives along tangents, but there are none; give tangents, or dydx"
        );
        let long = |axes: &[usize]| axes[1..].iter().copied().filter(|&length| length != 1).collect::<Vec<_>>();
        if axes[0] != needed[0] || long(axes) != long(&needed) {
            return Err(self.shape_error(
                "slopes",
                axes,
                &format!("{} (examples × tangents × targets)", axes_text(&needed)),
            ));
        }
        Self { slopes: Some(values.values), ..self }.or_unknown_values(outputs)
    }

    pub(crate) fn set_dydx(self, axes: &[usize], values: Matrix) -> Result<Self> {
        let outputs = self.value_count("dydx", values.width() / self.input_count())?;
        let needed = [self.len(), outputs, self.input_count()];
        let one_input = needed[2] == 1 && axes == &needed[..2];
        if !one_input && (axes[0] != needed[0] || self.vectors_in(axes) != Some(needed[1])) {
            return Err(self.shape_error(
                "dydx",
                axes,
                &format!("{} (examples × targets × inputs)", axes_text(&needed)),
            ));
        }
        Self { dydx: Some(values.values), ..self }.or_unknown_values(outputs)
    }

    /// The number of D-element vectors in each row of an array with these axes, or `None` if the axes do not fit.
    fn vectors_in(&self, axes: &[usize]) -> Option<usize> {
        let is_vector = |axes: &[usize]| axes.iter().product::<usize>() == self.input_count();
        match &axes[1..] {
            [count, vector @ ..] if !vector.is_empty() && is_vector(vector) => Some(*count),
            vector => is_vector(vector).then_some(1),
        }
    }

    /// K, which in a set without targets is the number that its derivatives imply.
    fn value_count(&self, what: &str, implied: usize) -> Result<usize> {
        match &self.targets {
            Targets::None => Ok(implied.max(1)),
            Targets::Classes { .. } => {
                Err(Error::Data(format!("{what} can be given only with values to fit as targets")))
            }
            Targets::Values(values) => Ok(values.width()),
        }
    }

    fn shape_error(&self, what: &str, axes: &[usize], needed: &str) -> Error {
        let (given, x) = (axes_text(axes), axes_text(&[self.len(), self.input_count()]));
        Error::Data(format!("{what} has the shape {given}, but with x of {x} it must be {needed}"))
    }
}

fn check_step(step: f64) -> Result<()> {
    ensure!(
        step.is_finite() && step != 0.0,
        Setting("step"),
        "the step must be a finite number other than 0, not {step}"
    );
    Ok(())
}

/// Concatenates two matrices column-wise. Each is given with its width, and one with a single row is repeated.
fn side_by_side(rows: usize, parts: [(&[f32], usize); 2]) -> Result<Vec<f32>> {
    let mut joined = allocate(rows.saturating_mul(parts[0].1 + parts[1].1))?;
    for row in 0..rows {
        for (values, width) in parts {
            joined.extend_from_slice(&values[row * width % values.len()..][..width]);
        }
    }
    Ok(joined)
}
