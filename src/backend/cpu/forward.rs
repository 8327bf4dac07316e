//! One layer, forward.

use super::Team;
use super::activation::activate_all;
use super::context::{Block, Transposes, pick};
use super::product::{Product, Steps};
use super::real::{Real, add_scaled};
use super::storage::Jets;
use crate::op::{Forward, Planes};

/// result = from × weights, over these planes.
#[inline(always)]
pub(super) fn multiply<T: Real>(from: &Jets<T>, weights: &[T], result: &mut Jets<T>, planes: Planes, team: &mut Team) {
    let (rows, depth, columns, steps) = (planes.count * from.live, from.width, result.width, result.steps());
    let (right, result) = ((weights, Steps::panels::<T>(depth)), (result.planes_mut(planes), steps));
    Product { rows, depth, columns, left: from.as_left(planes), right, result, add: false }.run_on(team);
}

/// The memo keeps σ′ in plane 0 and σ″ in its spare plane.
#[inline(always)]
pub(super) fn forward<T: Real>(
    op: &Forward,
    block: &Block<T>,
    buffers: &mut [Jets<T>],
    transposes: &mut Transposes<T>,
    team: &mut Team,
) {
    let (layer, planes) = (op.layer, op.into.planes);
    let weights = if layer.tied {
        transposes.of(block.weights, layer.weights, team)
    } else {
        block.weights.tensor(layer.weights)
    };
    let sums = op.gate.filter(|gate| !gate.pulled).map_or(op.into.buffer, |gate| gate.memo);
    let [from, sums] = pick(buffers, [op.from, sums]);
    multiply(from, weights, sums, planes, team);
    if planes.has_primal() {
        let bias = block.weights.tensor(layer.bias);
        (0..block.len()).for_each(|example| add_scaled(sums.row_mut(0, example), T::one(), bias));
    }

    let Some(gate) = op.gate else { return };
    let [into, memo] = pick(buffers, [op.into.buffer, gate.memo]);
    if planes.has_primal() {
        let [slopes, bends] = memo.split([0, memo.spare]);
        activate_all(gate.activation, into.planes_mut(Planes::PRIMAL), slopes, bends);
    }
    for plane in planes.tangents().range() {
        let [slopes, notes] = memo.split([0, plane]);
        let entries = into.planes_mut(Planes::one(plane)).iter_mut().zip(&*slopes).zip(notes);
        if gate.pulled {
            for ((tangent, &slope), note) in entries {
                *note *= *tangent;
                *tangent *= slope;
            }
        } else {
            for ((tangent, &slope), note) in entries {
                *tangent = slope * *note;
            }
        }
    }
}
