//! The cotangents v of the vector–Jacobian products Jᵀv.

use super::context::{Block, pick};
use super::project::residual;
use super::storage::JetBuffer;
use crate::math::real::{Real, softmax};
use crate::op::random::Stream;
use crate::op::{Cotangent, Cotangents, Field, Loss, Slabs};

#[inline(always)]
pub(super) fn cotangents<T: Real>(op: &Cotangents, block: &Block<T>, buffers: &mut [JetBuffer<T>]) {
    let [outputs, into] = pick(buffers, [op.outputs, op.into.buffer]);
    for (index, slab) in op.into.slabs.range().enumerate() {
        for example in 0..block.len() {
            let vector = into.row_mut(slab, example);
            match op.vectors {
                Cotangent::Units => {
                    vector.iter_mut().enumerate().for_each(|(at, v)| *v = T::of(f32::from(at == index)))
                }
                Cotangent::Signs => {
                    let signs = block.key(Stream::Cotangents, example).fork(slab);
                    vector.iter_mut().enumerate().for_each(|(at, v)| *v = T::of(signs.sign(at)));
                }
                Cotangent::Tangents => vector.copy_from_slice(outputs.row(slab, example)),
                Cotangent::Error(Loss::Softmax) | Cotangent::Ascent(Loss::Softmax) => {
                    let class = block.row(Field::Targets, example)[0] as usize;
                    vector.copy_from_slice(outputs.row(0, example));
                    // Without the true class, the softmax is e / (1 − p_class) for all the others.
                    if matches!(op.vectors, Cotangent::Ascent(_)) {
                        vector[class] = T::of(f32::MIN);
                    }
                    softmax(vector);
                    vector[class] -= T::one();
                }
                Cotangent::Error(_) | Cotangent::Ascent(_) => {
                    let pairs = outputs.row(0, example).iter().zip(block.row(Field::Targets, example));
                    vector.iter_mut().zip(pairs).for_each(|(v, (&y, &target))| *v = residual(y, target));
                }
            }
        }
    }

    let Some(activation) = op.activation else { return };
    let [into, saved] = pick(buffers, [op.into.buffer, activation.saved]);
    for slab in op.into.slabs.range() {
        let slopes = saved.slabs(Slabs::PRIMAL);
        into.slabs_mut(Slabs::one(slab)).iter_mut().zip(slopes).for_each(|(v, &slope)| *v *= slope);
    }
}
