//! One example at a time, for use inside a solver.

use super::Model;
use crate::Result;
use crate::backend::cpu::InlineRunner;
use crate::error::ensure;
use crate::math::real::Real;
use crate::op::{BufferId, Pass, Slabs, Span};

/// `f32` or `f64`.
pub trait Precision: Real {}
impl Precision for f32 {}
impl Precision for f64 {}

const VALUES: usize = 0;
const JACOBIAN: usize = 1;

/// Runs a [`Model`] on one example at a time, on the calling thread, and allocates nothing as it does.
/// Give each thread its own.
///
/// ```
/// # use {ndarray::array, tangentprop::{Dataset, Device, Trainer}};
/// # let data = Dataset::values(array![[0.0, 1.0], [1.0, 3.0]].view(), array![0.5, 1.5].view())?;
/// # let model = Trainer::new(&Device::cpu()).epochs(1).fit(&data)?;
/// let mut evaluator = model.evaluator::<f64>()?;
/// let (values, jacobian) = evaluator.with_jacobian(&[0.3, 2.0])?;
/// assert_eq!((values.len(), jacobian.len()), (1, 2));
/// # Ok::<(), tangentprop::Error>(())
/// ```
pub struct Evaluator<T> {
    runner: InlineRunner<T>,
    /// The same in both passes.
    input: BufferId,
    output: BufferId,
    slabs: Span,
    input_columns: Vec<(f64, f64)>,
    output_columns: Vec<(f64, f64)>,
    factors: Vec<f64>,
    values: Vec<T>,
    jacobian: Vec<T>,
}

impl<T> std::fmt::Debug for Evaluator<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (inputs, outputs) = (self.input_columns.len(), self.output_columns.len());
        f.debug_struct("Evaluator").field("inputs", &inputs).field("outputs", &outputs).finish_non_exhaustive()
    }
}

impl Model {
    /// An evaluator that computes in `f32` or `f64`.
    pub fn evaluator<T: Precision>(&self) -> Result<Evaluator<T>> {
        let definition = self.definition.folded()?;
        let (inputs, outputs) = (definition.schema.inputs, definition.schema.outputs);
        let (mut tensors, mut plain) = (Vec::new(), Pass::default());
        let network = definition.network.add_frozen_to(&mut tensors)?.add_buffers(&mut plain);
        let mut derived = plain.clone();
        network.forward(&mut plain, Slabs::PRIMAL);
        let mut axes = Slabs::NONE;
        let slabs = network.jacobian(&mut derived, |_, slabs| axes = slabs);
        let mut runner = InlineRunner::new(&tensors, vec![(plain, 1), (derived, 1)])?;
        axes.range()
            .enumerate()
            .for_each(|(axis, slab)| runner.row(JACOBIAN, network.input(), slab, 0)[axis] = T::one());
        Ok(Evaluator {
            runner,
            input: network.input(),
            output: network.outputs(),
            slabs,
            input_columns: definition.preprocessing.inputs.columns().take(inputs).collect(),
            output_columns: definition.preprocessing.targets.columns().take(outputs).collect(),
            factors: definition.preprocessing.jacobian_factors(outputs, inputs),
            values: vec![T::zero(); outputs],
            jacobian: vec![T::zero(); outputs * inputs],
        })
    }
}

impl<T: Precision> Evaluator<T> {
    /// The K values or logits.
    pub fn values(&mut self, x: &[T]) -> Result<&[T]> {
        self.run(VALUES, x)?;
        Ok(&self.values)
    }

    /// The K values or logits, and their K×D Jacobian row by row.
    pub fn with_jacobian(&mut self, x: &[T]) -> Result<(&[T], &[T])> {
        self.run(JACOBIAN, x)?;
        let (slab_step, step) = if self.slabs.buffer == self.input { (x.len(), 1) } else { (1, x.len()) };
        for (index, slab) in self.slabs.slabs.range().enumerate() {
            for (along, &slope) in self.runner.row(JACOBIAN, self.slabs.buffer, slab, 0).iter().enumerate() {
                let at = index * slab_step + along * step;
                self.jacobian[at] = T::narrow(slope.into() * self.factors[at]);
            }
        }
        Ok((&self.values, &self.jacobian))
    }

    fn run(&mut self, pass: usize, x: &[T]) -> Result<()> {
        let inputs = self.input_columns.len();
        ensure!(x.len() == inputs, Data, "{inputs} inputs are needed, but x has {}", x.len());
        ensure!(x.iter().all(|value| value.is_finite()), Data, "x holds a value that is not finite");
        for ((into, &value), (offset, scale)) in
            self.runner.row(pass, self.input, 0, 0).iter_mut().zip(x).zip(&self.input_columns)
        {
            *into = T::narrow((value.into() - offset) / scale);
        }
        self.runner.run(pass);
        let found = self.runner.row(pass, self.output, 0, 0).iter().zip(&self.output_columns);
        for (into, (&value, (offset, scale))) in self.values.iter_mut().zip(found) {
            *into = T::narrow(value.into() * scale + offset);
        }
        Ok(())
    }
}
