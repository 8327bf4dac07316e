//! The output vectors that are pulled back to the input.

use super::context::{Block, pick};
use super::real::Real;
use super::seed::softmax;
use super::storage::Jets;
use crate::op::random::Stream;
use crate::op::{Field, Loss, Planes, Probe, Vectors};

#[inline(always)]
pub(super) fn probe<T: Real>(op: &Probe, block: &Block<T>, buffers: &mut [Jets<T>]) {
    let [outputs, into] = pick(buffers, [op.outputs, op.into.buffer]);
    for (index, plane) in op.into.planes.range().enumerate() {
        for example in 0..block.len() {
            let vector = into.row_mut(plane, example);
            match op.vectors {
                Vectors::Units => vector.iter_mut().enumerate().for_each(|(at, v)| *v = T::of(f32::from(at == index))),
                Vectors::Signs => {
                    let signs = block.key(Stream::Probe, example).fork(plane);
                    vector.iter_mut().enumerate().for_each(|(at, v)| *v = T::of(signs.sign(at)));
                }
                Vectors::Tangents => vector.copy_from_slice(outputs.row(plane, example)),
                Vectors::Error(Loss::Softmax) | Vectors::Ascent(Loss::Softmax) => {
                    let class = block.row(Field::Targets, example)[0] as usize;
                    vector.copy_from_slice(outputs.row(0, example));
                    // Without the true class, the softmax is e / (1 − p_class) for all the others.
                    if matches!(op.vectors, Vectors::Ascent(_)) {
                        vector[class] = T::of(f32::MIN);
                    }
                    softmax(vector);
                    vector[class] -= T::one();
                }
                Vectors::Error(_) | Vectors::Ascent(_) => {
                    let pairs = outputs.row(0, example).iter().zip(block.row(Field::Targets, example));
                    vector.iter_mut().zip(pairs).for_each(|(v, (&y, &target))| *v = y - T::of(target));
                }
            }
        }
    }

    let Some(gate) = op.gate else { return };
    let [into, memo] = pick(buffers, [op.into.buffer, gate.memo]);
    for plane in op.into.planes.range() {
        let slopes = memo.planes(Planes::PRIMAL);
        into.planes_mut(Planes::one(plane)).iter_mut().zip(slopes).for_each(|(v, &slope)| *v *= slope);
    }
}
