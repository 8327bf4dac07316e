//! One example at a time, for use inside a solver.

use super::Model;
use super::committee::weighted_sum;
use super::hessian::{self, JET};
use crate::Result;
use crate::backend::cpu::InlineRunner;
use crate::error::ensure;
use crate::math::real::Real;
use crate::memory::zeroed;
use crate::op::{BufferId, Pass, Slabs};
use crate::preprocess::Preprocessing;

/// `f32` or `f64`.
pub trait Precision: Real {}
impl Precision for f32 {}
impl Precision for f64 {}

const VALUES: usize = 0;
const JACOBIAN: usize = 1;
const HESSIAN: usize = 2;
/// The most rows of the Hessians that one pass computes.
const MOST_HESSIAN_ROWS: usize = 12;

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
    networks: Networks<T>,
    preprocessing: Preprocessing,
    input_columns: Vec<(f64, f64)>,
    output_columns: Vec<(f64, f64)>,
    factors: Vec<f64>,
    normalised: Vec<T>,
    values: Vec<T>,
    jacobian: Vec<T>,
    /// Empty until it is first asked for, since it grows as D².
    hessian: Vec<T>,
}

/// The members' passes, in normalised units.
struct Networks<T> {
    runner: InlineRunner<T>,
    members: Vec<Member>,
    sum: Vec<T>,
}

/// A member's buffers are the same in every pass.
struct Member {
    weight: f64,
    input: BufferId,
    outputs: BufferId,
    adjoints: BufferId,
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
        let (mut tensors, mut values) = (Vec::new(), Pass::default());
        let networks = definition.add_members_to(&mut tensors, &mut values)?;
        let (mut jacobian, mut hessian, mut axes) = (values.clone(), values.clone(), Slabs::NONE);
        let mut members = Vec::new();
        for (network, (weight, _)) in networks.iter().zip(definition.members()) {
            network.forward(&mut values, Slabs::PRIMAL);
            network.jacobian(&mut jacobian, |_, slabs| axes = slabs);
            hessian::add_row(&mut hessian, network);
            members.push(Member {
                weight,
                input: network.input(),
                outputs: network.outputs(),
                adjoints: network.adjoints(),
            });
        }
        let passes = vec![(values, 1), (jacobian, 1), (hessian, hessian_block(outputs * inputs))];
        let mut runner = InlineRunner::new(&tensors, passes)?;
        for member in &members {
            axes.range()
                .enumerate()
                .for_each(|(axis, slab)| runner.row(JACOBIAN, member.input, slab, 0)[axis] = T::one());
        }
        Ok(Evaluator {
            networks: Networks { runner, members, sum: Vec::with_capacity(inputs.max(outputs)) },
            input_columns: definition.preprocessing.inputs.columns().take(inputs).collect(),
            output_columns: definition.preprocessing.targets.columns().take(outputs).collect(),
            factors: definition.preprocessing.jacobian_factors(outputs, inputs),
            preprocessing: definition.preprocessing,
            normalised: vec![T::zero(); inputs],
            values: vec![T::zero(); outputs],
            jacobian: vec![T::zero(); outputs * inputs],
            hessian: Vec::new(),
        })
    }
}

/// The size of the fewest equal blocks that hold this many rows.
fn hessian_block(rows: usize) -> usize {
    rows.div_ceil(rows.div_ceil(MOST_HESSIAN_ROWS))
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
        let (inputs, outputs) = (x.len(), self.values.len());
        // See `NetworkBuffers::jacobian`.
        let by_input = inputs < outputs;
        let (slab_step, step) = if by_input { (1, inputs) } else { (inputs, 1) };
        for index in 0..inputs.min(outputs) {
            let buffer = |member: &Member| if by_input { member.outputs } else { member.input };
            for (along, &slope) in self.networks.sum(JACOBIAN, buffer, 1 + index, 0).iter().enumerate() {
                let at = index * slab_step + along * step;
                self.jacobian[at] = T::narrow(slope.into() * self.factors[at]);
            }
        }
        Ok((&self.values, &self.jacobian))
    }

    /// The K values or logits, their K×D Jacobian and their K×D×D Hessians, each row by row. The first call allocates
    /// the Hessians, and later ones reuse them.
    pub fn with_hessian(&mut self, x: &[T]) -> Result<(&[T], &[T], &[T])> {
        self.with_jacobian(x)?;
        let (inputs, rows) = (x.len(), self.jacobian.len());
        if self.hessian.is_empty() {
            self.hessian = zeroed(rows.saturating_mul(inputs))?;
        }
        let block = hessian_block(rows);
        for (first, found) in (0..).step_by(block).zip(self.hessian.chunks_mut(block * inputs)) {
            // A short last block wraps round, so that none of its examples is left with an earlier block's results.
            (0..block)
                .for_each(|example| self.networks.ask_for_row((first + example) % rows, example, &self.normalised));
            self.networks.runner.run(HESSIAN);
            for (example, row) in found.chunks_exact_mut(inputs).enumerate() {
                row.copy_from_slice(self.networks.sum(HESSIAN, |member| member.input, 0, example));
            }
        }
        hessian::restore(&mut self.hessian, &self.preprocessing, inputs);
        Ok((&self.values, &self.jacobian, &self.hessian))
    }

    fn run(&mut self, pass: usize, x: &[T]) -> Result<()> {
        let inputs = self.input_columns.len();
        ensure!(x.len() == inputs, Data, "{inputs} inputs are needed, but x has {}", x.len());
        ensure!(x.iter().all(|value| value.is_finite()), Data, "x holds a value that is not finite");
        for ((into, &value), (offset, scale)) in self.normalised.iter_mut().zip(x).zip(&self.input_columns) {
            *into = T::narrow((value.into() - offset) / scale);
        }
        let Networks { runner, members, .. } = &mut self.networks;
        members.iter().for_each(|member| runner.row(pass, member.input, 0, 0).copy_from_slice(&self.normalised));
        runner.run(pass);
        let found = self.networks.sum(pass, |member| member.outputs, 0, 0).iter().zip(&self.output_columns);
        for (into, (&value, (offset, scale))) in self.values.iter_mut().zip(found) {
            *into = T::narrow(value.into() * scale + offset);
        }
        Ok(())
    }
}

impl<T: Precision> Networks<T> {
    /// The weighted sum of the same row in one buffer of each member.
    #[inline(always)]
    fn sum(&mut self, pass: usize, buffer: impl Fn(&Member) -> BufferId, slab: usize, example: usize) -> &[T] {
        let term = |member: &Member| (member.weight, self.runner.read(pass, buffer(member), slab, example));
        weighted_sum(self.members.iter().map(term), &mut self.sum)
    }

    /// Sets up an example of the Hessian pass to give one of the K×D rows at `x`.
    fn ask_for_row(&mut self, row: usize, example: usize, x: &[T]) {
        let (output, input) = (row / x.len(), row % x.len());
        for member in &self.members {
            self.runner.row(HESSIAN, member.input, 0, example).copy_from_slice(x);
            for (buffer, axis) in [(member.input, input), (member.adjoints, output)] {
                let unit = self.runner.row(HESSIAN, buffer, JET.tangents().start, example);
                unit.fill(T::zero());
                unit[axis] = T::one();
            }
        }
    }
}
