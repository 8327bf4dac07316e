//! Copies or mixes table rows into slabs.

use super::context::Block;
use super::storage::JetBuffer;
use crate::backend::Minibatch;
use crate::math::real::{Real, add_scaled};
use crate::op::random::Stream;
use crate::op::{Field, Gather, Mix, Slabs};

#[inline(always)]
pub(super) fn gather<T: Real>(op: &Gather, block: &Block<T>, buffers: &mut [JetBuffer<T>]) {
    let jets = &mut buffers[op.into.buffer];
    let (table, width, stride) = (&block.batch.examples[op.field], jets.width, jets.stride);
    for (sample, slab) in op.into.slabs.range().enumerate() {
        let rows = jets.slabs_mut(Slabs::one(slab)).chunks_exact_mut(stride).zip(block.batch.rows);
        for (example, (into, &row)) in rows.enumerate() {
            let (into, row) = (&mut into[..width], table.row(row));
            match op.mix {
                Mix::Each => widen(into, &row[sample * width..][..width]),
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

#[inline(always)]
fn widen<T: Real>(into: &mut [T], from: &[f32]) {
    for (into, &value) in into.iter_mut().zip(from) {
        *into = T::of(value);
    }
}

/// Asks for the start of each of a block's rows. Shuffled short rows would otherwise each wait for memory in turn.
pub(super) fn prefetch(block: &Minibatch) {
    #[cfg(target_arch = "x86_64")]
    for table in Field::ALL.map(|field| &block.examples[field]).into_iter().filter(|table| table.width > 0) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        for &row in block.rows {
            let row = table.row(row);
            for value in row.iter().step_by(16).take(4).chain(row.last()) {
                // SAFETY: every x86-64 processor has this instruction, and it changes no memory.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast()) };
            }
        }
    }
    _ = (block, Field::ALL);
}
