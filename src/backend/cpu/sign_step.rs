//! One step of an attack.

use super::context::Block;
use super::storage::JetBuffer;
use crate::math::real::Real;
use crate::op::SignStep;
use crate::op::random::Stream;

/// Keeps a value in the range or, if it began outside, no further out.
#[inline(always)]
pub(super) fn keep_in_range<T: Real>(value: T, began: T, range: [f32; 2]) -> T {
    value.max(began.min(T::of(range[0]))).min(began.max(T::of(range[1])))
}

#[inline(always)]
pub(super) fn sign_step<T: Real>(op: &SignStep, block: &Block<T>, buffers: &mut [JetBuffer<T>]) {
    let jets = &mut buffers[op.buffer];
    let (step, radius) = (T::of(op.step), T::of(op.radius));
    for example in 0..block.len() {
        let [inputs, origin, moves] = jets.rows([0, op.origin, op.gradient.unwrap_or(jets.spare)], example);
        if op.begins {
            origin.copy_from_slice(inputs);
        }
        if op.gradient.is_some() {
            moves
                .iter_mut()
                .for_each(|slope| *slope = if *slope == T::zero() { *slope } else { T::one().copysign(*slope) });
        } else {
            let key = block.key(Stream::AttackStart, example);
            moves.iter_mut().enumerate().for_each(|(at, along)| *along = T::of(key.uniform(at)));
        }
        for ((input, &origin), &along) in inputs.iter_mut().zip(&*origin).zip(&*moves) {
            let moved = (*input + step * along).max(origin - radius).min(origin + radius);
            *input = keep_in_range(moved, origin, op.range);
        }
    }
}
