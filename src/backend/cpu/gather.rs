//! Copies or mixes table rows into planes.

use super::real::{Real, add_scaled};
use super::storage::Jets;
use super::worker::Block;
use crate::op::random::Stream;
use crate::op::{Gather, Mix};

#[inline(always)]
pub(super) fn gather<T: Real>(op: &Gather, block: &Block<T>, buffers: &mut [Jets<T>]) {
    let jets = &mut buffers[op.into.buffer];
    let width = jets.width;
    for example in 0..block.len() {
        let row = block.row(op.field, example);
        for (sample, plane) in op.into.planes.range().enumerate() {
            let into = jets.row_mut(plane, example);
            match op.mix {
                Mix::Each => {
                    into.iter_mut().zip(&row[sample * width..]).for_each(|(into, &value)| *into = T::of(value))
                }
                Mix::Signs { first, add } => {
                    if !add {
                        into.fill(T::zero());
                    }
                    let signs = block.key(Stream::Signs, example).fork(sample);
                    for (at, direction) in row.chunks_exact(width).enumerate() {
                        add_scaled(into, T::of(signs.sign(first + at)), direction);
                    }
                }
            }
        }
    }
}
