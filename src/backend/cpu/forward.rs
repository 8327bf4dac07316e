//! One layer, forward.

use super::activation::{activate_all, activate_in_place};
use super::context::{Block, Transposes, pick};
use super::storage::JetBuffer;
use crate::math::Team;
use crate::math::product::{Product, Steps};
use crate::math::real::{Real, add_scaled};
use crate::op::{Forward, Slabs};

/// result = from × weights, over these slabs.
#[inline(always)]
pub(super) fn multiply<T: Real>(
    from: &JetBuffer<T>,
    weights: &[T],
    result: &mut JetBuffer<T>,
    slabs: Slabs,
    team: &mut Team,
) {
    let (rows, depth, columns, steps) = (slabs.count * from.examples, from.width, result.width, result.steps());
    let (right, result) = ((weights, Steps::panels::<T>(depth)), (result.slabs_mut(slabs), steps));
    Product { rows, depth, columns, left: from.as_left(slabs), right, result, add: false }.run_on(team);
}

/// The saved buffer keeps σ′ in slab 0, σ″ in its spare slab, and ȧ in the slab of each tangent.
#[inline(always)]
pub(super) fn forward<T: Real>(
    op: &Forward,
    block: &Block<T>,
    buffers: &mut [JetBuffer<T>],
    transposes: &mut Transposes<T>,
    team: &mut Team,
) {
    let (layer, slabs) = (op.layer, op.into.slabs);
    let weights = if layer.tied {
        transposes.of(block.weights, layer.weights, team)
    } else {
        block.weights.tensor(layer.weights)
    };
    let sums = op
        .activation
        .filter(|activation| !activation.backward_first)
        .map_or(op.into.buffer, |activation| activation.saved);
    let [from, sums] = pick(buffers, [op.from, sums]);
    multiply(from, weights, sums, slabs, team);
    if slabs.has_primal() {
        let bias = block.weights.tensor(layer.bias);
        (0..block.len()).for_each(|example| add_scaled(sums.row_mut(0, example), T::one(), bias));
    }

    let Some(activation) = op.activation else { return };
    let [into, saved] = pick(buffers, [op.into.buffer, activation.saved]);
    if slabs.has_primal() {
        let [slopes, second_derivatives] = saved.split([0, saved.spare]);
        activate_all(activation.function, into.slabs_mut(Slabs::PRIMAL), slopes, second_derivatives);
    }
    for slab in slabs.tangents().range() {
        let [slopes, kept] = saved.split([0, slab]);
        let entries = into.slabs_mut(Slabs::one(slab)).iter_mut().zip(&*slopes).zip(kept);
        if activation.backward_first {
            for ((tangent, &slope), kept) in entries {
                *kept *= *tangent;
                *tangent *= slope;
            }
        } else {
            for ((tangent, &slope), kept) in entries {
                *tangent = slope * *kept;
            }
        }
    }
}

/// z′ = σ(Wz + b) alone, for a pass that has no tangents and goes no further than the outputs.
#[inline(always)]
pub(super) fn values_only<T: Real>(op: &Forward, block: &Block<T>, buffers: &mut [JetBuffer<T>], team: &mut Team) {
    let [from, into] = pick(buffers, [op.from, op.into.buffer]);
    multiply(from, block.weights.tensor(op.layer.weights), into, Slabs::PRIMAL, team);
    let (bias, stride) = (block.weights.tensor(op.layer.bias), into.stride);
    let values = into.slabs_mut(Slabs::PRIMAL);
    values.chunks_exact_mut(stride).for_each(|row| add_scaled(row, T::one(), bias));
    if let Some(activation) = op.activation {
        activate_in_place(activation.function, values);
    }
}
