//! Ẽ as a sum of squares, and the Jacobian of its residuals by the parameters, in f64.
//!
//! ```text
//! N Ẽ = ½‖r‖²        r = √w (y_k − target_k)   for a value,        r = √(λw) (ẏ_lk − s_lk)   for a slope
//! ```
//!
//! A row of the Jacobian is the weight gradient of one jet, before the sum over a batch. That jet has the residual's
//! example and tangent, and a unit adjoint on the residual's own output.

use crate::backend::cpu::InlineRunner;
use crate::network::{Network, NetworkBuffers};
use crate::op::{Field, Pass, Slabs, UNKNOWN};
use crate::train::PreparedData;
use crate::{Result, Terms};

/// The pass that takes every example with all its tangents, and the one that takes a block of residuals.
const OUTPUTS: usize = 0;
const GRADIENTS: usize = 1;
const BLOCK: usize = 48;

#[derive(Clone, Copy)]
struct Residual {
    example: usize,
    /// 0 for a value, and otherwise the slab of its tangent.
    slab: usize,
    output: usize,
    target: f64,
    factor: f64,
}

pub(super) struct Residuals {
    list: Vec<Residual>,
    runner: InlineRunner<f64>,
    /// The same in both passes.
    buffers: NetworkBuffers,
    examples: usize,
    has_slopes: bool,
    lambda: f64,
}

impl Residuals {
    /// The residuals of these rows. Unknown targets have none.
    pub fn new(network: &Network, data: &PreparedData, rows: &[u32], lambda: f64) -> Result<Self> {
        let (examples, inputs, outputs) = (&data.labelled, network.inputs(), network.outputs());
        let [given, axes] = Self::tangent_counts(data, lambda);
        let has_slopes = given + axes > 0;

        let (mut tensors, mut forward) = (Vec::new(), Pass::default());
        let buffers = network.add_frozen_to(&mut tensors)?.add_buffers(&mut forward);
        let mut backward = forward.clone();
        let (all, jet) = (Slabs::between(0, 1 + given + axes), Slabs::between(0, 1 + usize::from(has_slopes)));
        forward.span(buffers.input(), all);
        buffers.forward(&mut forward, all);
        backward.span(buffers.input(), jet);
        backward.span(buffers.adjoints(), jet);
        buffers.forward(&mut backward, jet);
        (1..buffers.layers.len()).rev().for_each(|at| buffers.step_back(&mut backward, at, jet, Slabs::NONE));
        let mut runner = InlineRunner::<f64>::new(&tensors, vec![(forward, rows.len()), (backward, BLOCK)])?;

        let (mut list, axis_lengths) = (Vec::new(), data.slope_sizes.axis_lengths(inputs));
        for (example, &row) in rows.iter().enumerate() {
            let [x, tangents, values, slopes, dydx, weight] =
                [Field::Inputs, Field::Tangents, Field::Targets, Field::Slopes, Field::Dydx, Field::Weights]
                    .map(|field| examples[field].row(row));
            for (slab, numbers) in [x].into_iter().chain(tangents.chunks_exact(inputs).take(given)).enumerate() {
                let into = runner.row(OUTPUTS, buffers.input(), slab, example);
                into.iter_mut().zip(numbers).for_each(|(into, &number)| *into = number.into());
            }
            for (axis, &length) in axis_lengths[..axes].iter().enumerate() {
                runner.row(OUTPUTS, buffers.input(), 1 + given + axis, example)[axis] = length.into();
            }
            let weight = weight.first().map_or(1.0, |&weight| f64::from(weight));
            for (slab, output) in all.range().flat_map(|slab| (0..outputs).map(move |output| (slab, output))) {
                let target = match slab {
                    0 => values[output],
                    _ if slab <= given => slopes.get((slab - 1) * outputs + output).copied().unwrap_or(0.0),
                    _ => dydx[output * inputs + slab - 1 - given],
                };
                let factor = (weight * if slab == 0 { 1.0 } else { lambda }).sqrt();
                if target != UNKNOWN && factor > 0.0 {
                    list.push(Residual { example, slab, output, target: target.into(), factor });
                }
            }
        }
        Ok(Self { list, runner, buffers, examples: rows.len(), has_slopes, lambda })
    }

    /// How many given tangents each example has slopes along, and how many input axes.
    pub fn tangent_counts(data: &PreparedData, lambda: f64) -> [usize; 2] {
        let axes = data.labelled[Field::Dydx].width / data.schema.outputs;
        if lambda > 0.0 { [data.labelled.tangents(), axes] } else { [0; 2] }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// The residuals of a network with these parameters.
    pub fn at(&mut self, parameters: &[f64]) -> impl Iterator<Item = f64> {
        self.runner.set_tensors(parameters);
        self.runner.run(OUTPUTS);
        self.list.iter().map(|&Residual { example, slab, output, target, factor }| {
            factor * (self.runner.read(OUTPUTS, self.buffers.outputs(), slab, example)[output] - target)
        })
    }

    /// Splits the squares of the residuals into E and Ω.
    pub fn terms(&self, residuals: impl Iterator<Item = f64>) -> Terms {
        let mut terms = Terms::default();
        for (entry, residual) in self.list.iter().zip(residuals) {
            let share = 0.5 * residual * residual / self.examples as f64;
            if entry.slab == 0 {
                terms.fit += share
            } else {
                terms.penalty += share / self.lambda
            };
            terms.objective += share;
        }
        terms
    }

    /// Writes each residual's gradient in turn, with each parameter's entry multiplied by its scale.
    #[inline(always)]
    pub fn gradients(&mut self, parameters: &[f64], scales: &[f64], into: &mut [f64]) {
        let Self { list, runner, buffers, has_slopes, .. } = self;
        runner.set_tensors(parameters);
        let (input, slabs) = (buffers.input(), 1 + usize::from(*has_slopes));
        let mut copy = vec![0.0; runner.read(OUTPUTS, input, 0, 0).len()];
        for (block, gradients) in list.chunks(BLOCK).zip(into.chunks_mut(BLOCK * scales.len())) {
            for (jet, residual) in block.iter().enumerate() {
                for (slab, from) in [0, residual.slab].into_iter().take(slabs).enumerate() {
                    copy.copy_from_slice(runner.read(OUTPUTS, input, from, residual.example));
                    runner.row(GRADIENTS, input, slab, jet).copy_from_slice(&copy);
                    runner.row(GRADIENTS, buffers.adjoints(), slab, jet).fill(0.0);
                }
                runner.row(GRADIENTS, buffers.adjoints(), residual.slab.min(1), jet)[residual.output] = residual.factor;
            }
            runner.run(GRADIENTS);
            for (jet, gradient) in gradients.chunks_exact_mut(scales.len()).enumerate() {
                let mut rest = &mut *gradient;
                for layer in &buffers.layers {
                    let jet_in = |buffer| [0, slabs - 1].map(|slab| runner.read(GRADIENTS, buffer, slab, jet));
                    rest = layer_gradient(jet_in(layer.from), jet_in(layer.adjoints), *has_slopes, rest);
                }
                gradient.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale);
            }
        }
    }
}

/// Writes δW = δa zᵀ + δȧ żᵀ and then δb = δa, and returns what is left of `into`.
#[inline(always)]
fn layer_gradient<'a>(
    [z, z_dot]: [&[f64]; 2],
    [adjoints, tangent_adjoints]: [&[f64]; 2],
    has_tangent: bool,
    into: &'a mut [f64],
) -> &'a mut [f64] {
    let (weights, rest) = into.split_at_mut(adjoints.len() * z.len());
    for ((row, &adjoint), &tangent_adjoint) in weights.chunks_exact_mut(z.len()).zip(adjoints).zip(tangent_adjoints) {
        let tangent_adjoint = if has_tangent { tangent_adjoint } else { 0.0 };
        for ((entry, z), z_dot) in row.iter_mut().zip(z).zip(z_dot) {
            *entry = adjoint * z + tangent_adjoint * z_dot;
        }
    }
    let (bias, rest) = rest.split_at_mut(adjoints.len());
    bias.copy_from_slice(adjoints);
    rest
}
