//! One layer, backward.

use super::context::{Block, Transposes, pick};
use super::forward::multiply;
use super::real::{Real, add_scaled};
use super::storage::Jets;
use crate::op::{Backward, Planes};

#[inline(always)]
pub(super) fn backward<T: Real>(
    op: &Backward,
    block: &Block<T>,
    buffers: &mut [Jets<T>],
    transposes: &mut Transposes<T>,
) {
    let (layer, planes) = (op.layer, op.into.planes);
    let weights =
        if layer.tied { block.weights.tensor(layer.weights) } else { transposes.of(block.weights, layer.weights) };
    let [from, into] = pick(buffers, [op.from, op.into.buffer]);
    multiply(from, weights, into, planes);

    let Some(gate) = op.gate else { return };
    let [into, memo] = pick(buffers, [op.into.buffer, gate.memo]);
    if planes.has_primal() {
        let adjoints = into.planes_mut(Planes::PRIMAL);
        adjoints.iter_mut().zip(memo.planes(Planes::PRIMAL)).for_each(|(adjoint, &slope)| *adjoint *= slope);
        op.settled.range().for_each(|plane| add_scaled(adjoints, T::one(), memo.planes(Planes::one(plane))));
    }
    for plane in planes.tangents().range() {
        let [slopes, bends, notes] = memo.split([0, memo.spare, plane]);
        let [primals, tangents] = into.split([0, plane]);
        let entries = tangents.iter_mut().zip(notes).zip(slopes.iter().zip(&*bends));
        if planes.has_primal() {
            for (((adjoint, tangent), (&slope, &bend)), primal) in entries.zip(primals) {
                *primal += bend * *adjoint * *tangent;
                *adjoint *= slope;
            }
        } else {
            for ((adjoint, note), (&slope, &bend)) in entries {
                *note = bend * *adjoint * if gate.pulled { T::one() } else { *note };
                *adjoint *= slope;
            }
        }
    }
}
