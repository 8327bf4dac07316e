//! One layer, backward.

use super::context::{Block, Transposes, pick, scratch_runs};
use super::forward::multiply;
use super::storage::JetBuffer;
use crate::math::Team;
use crate::math::product::{Left, Product, Steps, panel_width};
use crate::math::real::{Real, add_scaled, lanes, prefetch};
use crate::op::{Backward, Learning, Slabs};

/// With so few rows and so many weights, transposing the weights at each step would cost more than the product.
const FEW_ROWS: usize = 64;
const MANY_WEIGHTS: usize = 1 << 18;
/// The sums for this many inputs stay in the first-level cache while the weights pass.
const BAND_INPUTS: usize = 126;

/// result = from × weightsᵀ, as the transpose of weights × fromᵀ.
#[inline(always)]
fn multiply_turned<T: Real>(
    from: &JetBuffer<T>,
    weights: &[T],
    result: &mut JetBuffer<T>,
    slabs: Slabs,
    scratch: &mut Vec<T>,
    team: &mut Team,
) {
    let (columns, panel, inputs, stride) =
        (slabs.count * from.examples, panel_width::<T>(), result.width, result.stride);
    let step = columns.next_multiple_of(lanes::<T>());
    let ([right, turned], steps) = (scratch_runs(scratch, step * from.width.max(inputs)), Steps::rows::<T>(step));
    right.fill(T::zero());
    for (column, row) in from.slabs(slabs).chunks_exact(from.stride).enumerate() {
        right[column..].iter_mut().step_by(step).zip(&row[..from.width]).for_each(|(into, &value)| *into = value);
    }
    let right = &*right;
    team.for_each(turned[..inputs * step].chunks_mut(BAND_INPUTS * step).enumerate(), |(band, turned)| {
        for (at, values) in weights.chunks_exact(panel * inputs).enumerate() {
            let left = Left { values: &values[band * BAND_INPUTS * panel..], row_step: panel, depth_step: 1 };
            // The next panel's weights for this band lie far from these.
            let next = ((at + 1) * inputs + band * BAND_INPUTS) * panel;
            prefetch(weights.get(next..next + BAND_INPUTS * panel).unwrap_or_default());
            let (rows, depth) = (turned.len() / step, panel.min(from.width - at * panel));
            let (right, result) = ((&right[at * panel * step..], steps), (&mut *turned, steps));
            Product { rows, depth, columns, left, right, result, add: at > 0 }.run();
        }
    });
    for (column, row) in result.slabs_mut(slabs).chunks_exact_mut(stride).enumerate() {
        row[..inputs].iter_mut().zip(turned[column..].iter().step_by(step)).for_each(|(into, &value)| *into = value);
        row[inputs..].fill(T::zero());
    }
}

#[inline(always)]
pub(super) fn backward<T: Real>(
    op: &Backward,
    block: &Block<T>,
    buffers: &mut [JetBuffer<T>],
    transposes: &mut Transposes<T>,
    scratch: &mut Vec<T>,
    team: &mut Team,
) {
    let (layer, slabs) = (op.layer, op.into.slabs);
    let (slot, weights) = (block.weights.layout.slots[layer.weights], block.weights.tensor(layer.weights));
    let [from, into] = pick(buffers, [op.from, op.into.buffer]);
    let rows_are_few = slabs.count * block.len() <= FEW_ROWS && slot.len() >= MANY_WEIGHTS;
    if layer.tied {
        multiply(from, weights, into, slabs, team);
    } else if rows_are_few && slot.learning != Learning::Frozen {
        multiply_turned(from, weights, into, slabs, scratch, team);
    } else {
        multiply(from, transposes.of(block.weights, layer.weights, team), into, slabs, team);
    }

    let Some(activation) = op.activation else { return };
    let [into, saved] = pick(buffers, [op.into.buffer, activation.saved]);
    if slabs.has_primal() {
        let adjoints = into.slabs_mut(Slabs::PRIMAL);
        adjoints.iter_mut().zip(saved.slabs(Slabs::PRIMAL)).for_each(|(adjoint, &slope)| *adjoint *= slope);
        op.deferred.range().for_each(|slab| add_scaled(adjoints, T::one(), saved.slabs(Slabs::one(slab))));
    }
    for slab in slabs.tangents().range() {
        let [slopes, second_derivatives, kept] = saved.split([0, saved.spare, slab]);
        let [primals, tangents] = into.split([0, slab]);
        let entries = tangents.iter_mut().zip(kept).zip(slopes.iter().zip(&*second_derivatives));
        if slabs.has_primal() {
            for (((adjoint, tangent), (&slope, &second)), primal) in entries.zip(primals) {
                *primal += second * *adjoint * *tangent;
                *adjoint *= slope;
            }
        } else {
            for ((adjoint, kept), (&slope, &second)) in entries {
                *kept = second * *adjoint * if activation.backward_first { T::one() } else { *kept };
                *adjoint *= slope;
            }
        }
    }
}
