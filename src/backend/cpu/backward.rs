//! One layer, backward.

use super::Team;
use super::context::{Block, Transposes, pick, scratch_runs};
use super::forward::multiply;
use super::product::{Left, Product, Steps, panel_width};
use super::real::{Real, add_scaled, lanes};
use super::storage::Jets;
use crate::op::{Backward, Learning, Planes};

/// With so few rows and so many weights, transposing the weights at each step would cost more than the product.
const FEW_ROWS: usize = 64;
const MANY_WEIGHTS: usize = 1 << 18;
/// The sums for this many inputs stay in the first-level cache while the weights pass.
const BAND_INPUTS: usize = 126;

/// result = from × weightsᵀ, as the transpose of weights × fromᵀ.
#[inline(always)]
fn multiply_turned<T: Real>(
    from: &Jets<T>,
    weights: &[T],
    result: &mut Jets<T>,
    planes: Planes,
    scratch: &mut Vec<T>,
    team: &mut Team,
) {
    let (columns, panel, inputs, stride) = (planes.count * from.live, panel_width::<T>(), result.width, result.stride);
    let step = columns.next_multiple_of(lanes::<T>());
    let ([right, turned], steps) = (scratch_runs(scratch, step * from.width.max(inputs)), Steps::rows::<T>(step));
    right.fill(T::zero());
    for (column, row) in from.planes(planes).chunks_exact(from.stride).enumerate() {
        right[column..].iter_mut().step_by(step).zip(&row[..from.width]).for_each(|(into, &value)| *into = value);
    }
    let right = &*right;
    team.for_each(turned[..inputs * step].chunks_mut(BAND_INPUTS * step).enumerate(), |(band, turned)| {
        for (at, values) in weights.chunks_exact(panel * inputs).enumerate() {
            let left = Left { values: &values[band * BAND_INPUTS * panel..], row_step: panel, depth_step: 1 };
            let (rows, depth) = (turned.len() / step, panel.min(from.width - at * panel));
            let (right, result) = ((&right[at * panel * step..], steps), (&mut *turned, steps));
            Product { rows, depth, columns, left, right, result, add: at > 0 }.run();
        }
    });
    for (column, row) in result.planes_mut(planes).chunks_exact_mut(stride).enumerate() {
        row[..inputs].iter_mut().zip(turned[column..].iter().step_by(step)).for_each(|(into, &value)| *into = value);
        row[inputs..].fill(T::zero());
    }
}

#[inline(always)]
pub(super) fn backward<T: Real>(
    op: &Backward,
    block: &Block<T>,
    buffers: &mut [Jets<T>],
    transposes: &mut Transposes<T>,
    scratch: &mut Vec<T>,
    team: &mut Team,
) {
    let (layer, planes) = (op.layer, op.into.planes);
    let (slot, weights) = (block.weights.layout.slots[layer.weights], block.weights.tensor(layer.weights));
    let [from, into] = pick(buffers, [op.from, op.into.buffer]);
    let rows_are_few = planes.count * block.len() <= FEW_ROWS && slot.len() >= MANY_WEIGHTS;
    if layer.tied {
        multiply(from, weights, into, planes, team);
    } else if rows_are_few && slot.learning != Learning::Frozen {
        multiply_turned(from, weights, into, planes, scratch, team);
    } else {
        multiply(from, transposes.of(block.weights, layer.weights, team), into, planes, team);
    }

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
