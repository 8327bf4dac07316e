//! The contractive autoencoder's penalty, in closed form.

use super::context::{Block, Gradient, pick, scratch_runs};
use super::storage::JetBuffer;
use crate::backend::Terms;
use crate::math::real::{Real, dot};
use crate::op::Contract;

#[inline(always)]
pub(super) fn contract<T: Real>(
    op: &Contract,
    block: &Block<T>,
    buffers: &mut [JetBuffer<T>],
    gradient: &mut Gradient<T>,
    scratch: &mut Vec<T>,
    terms: &mut Terms,
) {
    let [adjoints, saved] = pick(buffers, [op.adjoints, op.activation.saved]);
    let slot = block.weights.layout.slots[op.weights];
    let twice_weight = T::of(2.0 * op.weight) * block.scale;
    let [lengths, openness] = scratch_runs(scratch, slot.panel);
    let panels = block.weights.tensor(op.weights).chunks(slot.panel * slot.inputs);
    let gradients = gradient.sum(&block.weights.layout, op.weights).chunks_mut(slot.panel * slot.inputs);
    for ((weights, gradient), first) in panels.zip(gradients).zip((0..).step_by(slot.panel)) {
        // For each unit of the panel: ‖W_j‖², then Σ σ′² over the examples.
        lengths.fill(T::zero());
        openness.fill(T::zero());
        for row in weights.chunks_exact(slot.panel) {
            lengths.iter_mut().zip(row).for_each(|(length, &weight)| *length += weight * weight);
        }
        for example in 0..block.len() {
            let gates = saved.row(0, example)[first..].iter().zip(&saved.row(saved.spare, example)[first..]);
            let units = adjoints.row_mut(0, example)[first..].iter_mut().zip(lengths.iter().zip(&mut *openness));
            for ((adjoint, (&length, open)), (&slope, &second)) in units.zip(gates) {
                *adjoint += twice_weight * slope * second * length;
                *open += slope * slope;
            }
        }
        for (gradient, row) in gradient.chunks_exact_mut(slot.panel).zip(weights.chunks_exact(slot.panel)) {
            for ((gradient, &weight), &open) in gradient.iter_mut().zip(row).zip(&*openness) {
                *gradient += twice_weight * open * weight;
            }
        }
        let units = slot.panel.min(slot.outputs - first);
        terms.add_penalty(dot(&lengths[..units], &openness[..units]).into(), op.weight);
    }
}
