//! The built-in transformations by themselves: their tangents, and their finite form.

use super::{FiniteTransforms, InputSpace, UsualSizes};
use crate::error::ensure;
use crate::memory::allocate;
use crate::op::random::{Key, Stream};
use crate::op::{Amounts, Examples, Field, Gather, ImageTangents, Mix, Slabs};
use crate::preprocess::Preprocessing;
use crate::runner::Inference;
use crate::{Dataset, Device, Result, Transform};
use ndarray::{Array2, Array3};

/// Applies built-in transformations to a dataset as training would, and gives the results in its own units.
///
/// ```
/// use tangentprop::{Dataset, Device, Transform, Transformations};
///
/// let ramp = ndarray::Array3::from_shape_fn((1, 9, 9), |(_, _, x)| x as f32);
/// let data = Dataset::unlabelled(ramp.view())?;
/// let tangents = Transformations::of(&data, &Device::cpu()).tangents(&[Transform::Shift(1.0)])?;
/// assert!((tangents[[0, 0, 40]] - 1.0).abs() < 0.01);
/// # Ok::<(), tangentprop::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Transformations<'a> {
    data: &'a Dataset,
    device: Device,
    normalize: bool,
    smoothing: f64,
    seed: u64,
}

impl<'a> Transformations<'a> {
    /// For these examples, normalised and not smoothed.
    pub fn of(data: &'a Dataset, device: &Device) -> Self {
        Self { data, device: device.clone(), normalize: true, smoothing: 0.0, seed: 0 }
    }

    /// Whether sizes are meant for normalised inputs. That matters to `Thicken`, `Offset` and `Noise`.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize, ..self }
    }

    /// Blurs the examples first, by a Gaussian of this many pixels.
    pub fn smooth(self, sigma: f64) -> Self {
        Self { smoothing: sigma, ..self }
    }

    /// Picks the random numbers.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Each example's tangents, N×L×D, in the order named.
    pub fn tangents(&self, transforms: &[Transform]) -> Result<Array3<f32>> {
        let (preprocessing, mut inference, inputs) =
            (self.preprocessing(transforms)?, self.inference(), self.data.input_count());
        let generators = InputSpace::new(&preprocessing, inputs, &mut inference.tensors)
            .tangents(&self.sizes()?.for_tangents().size_all(transforms))?;
        let (count, buffer) = (generators.list.len(), inference.pass.buffer(inputs));
        ensure!(count > 0, Setting(None), "no transformation was named");
        let into = inference.pass.span(buffer, Slabs::PRIMAL.next(count));
        inference.pass.push(Gather { field: Field::Inputs, into: Slabs::PRIMAL.of(buffer), mix: Mix::Each });
        inference.pass.push(ImageTangents { into, generators, mix: Mix::Each });
        inference.pass.outputs.push(into);
        let tangents = self.run(inference, &preprocessing, |value, _, scale| (value * scale) as f32)?;
        Ok(Array3::from_shape_vec((self.data.len(), count, inputs), tangents).expect("tangents for each example"))
    }

    /// s(x, ξ), N×D, where ξ is `amount` times each transformation's size, along all of its tangents at once.
    pub fn apply(&self, transforms: &[Transform], amount: f32) -> Result<Array2<f64>> {
        ensure!(amount.abs() <= 100.0, Setting(None), "the amount must be from -100 to 100, not {amount}");
        self.moved(&self.sizes()?.for_tangents().size_all(transforms), Amounts::Fixed(amount))
    }

    /// The examples as one step of augmentation would see them, N×D.
    pub fn augment(&self, transforms: &[Transform]) -> Result<Array2<f64>> {
        self.moved(&self.sizes()?.size_all(transforms), Amounts::AUGMENTATION)
    }

    fn moved(&self, transforms: &[Transform], amounts: Amounts) -> Result<Array2<f64>> {
        let (preprocessing, mut inference, inputs) =
            (self.preprocessing(transforms)?, self.inference(), self.data.input_count());
        let buffer = inference.pass.buffer(inputs);
        FiniteTransforms::new(InputSpace::new(&preprocessing, inputs, &mut inference.tensors), transforms)?.gather(
            &mut inference.pass,
            buffer,
            amounts,
        );
        inference.pass.outputs.push(Slabs::PRIMAL.of(buffer));
        let moved = self.run(inference, &preprocessing, |value, offset, scale| value * scale + offset)?;
        Ok(Array2::from_shape_vec((self.data.len(), inputs), moved).expect("a row for each example"))
    }

    fn sizes(&self) -> Result<UsualSizes> {
        UsualSizes::of(self.data, self.normalize)
    }

    fn inference(&self) -> Inference {
        Inference::new(Key::new(self.seed, Stream::Steps))
    }

    fn preprocessing(&self, transforms: &[Transform]) -> Result<Preprocessing> {
        self.data.check_axes(transforms, self.normalize, self.smoothing)?;
        Preprocessing::fit(self.data, self.normalize, self.smoothing)
    }

    /// `restore` takes a normalised value, with its column's offset and scale.
    fn run<T>(
        &self,
        mut inference: Inference,
        preprocessing: &Preprocessing,
        restore: impl Fn(f64, f64, f64) -> T,
    ) -> Result<Vec<T>> {
        let mut values =
            allocate(self.data.len().saturating_mul(inference.pass.output_width(inference.pass.outputs[0])))?;
        // A constant input has no spread to measure a change by, so it stays as it is.
        let columns = preprocessing.inputs.columns().zip(preprocessing.idle_inputs(self.data.input_count()));
        let columns: Vec<_> =
            columns.map(|((offset, scale), is_idle)| (offset, if is_idle { 0.0 } else { scale })).collect();
        let prepare = |part: Dataset, threads| Examples::of(preprocessing.points(part.inputs, threads));
        inference.run(&self.device, self.data, prepare, |_, outputs| {
            for row in outputs[0].chunks_exact(columns.len()) {
                values.extend(
                    row.iter().zip(&columns).map(|(&value, &(offset, scale))| restore(value.into(), offset, scale)),
                );
            }
            Ok(())
        })?;
        Ok(values)
    }
}
