//! Copies or mixes table rows into slabs.

use super::context::Block;
use super::storage::JetBuffer;
use crate::backend::Minibatch;
use crate::math::real::{self, Real, add_scaled};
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
    /// Two copies of a fixed size, which may overlap, cover a short row much sooner than a loop or a call does.
    #[inline(always)]
    fn both_ends<T: Real, const N: usize>(into: &mut [T], from: &[f32]) {
        for start in [0, from.len() - N] {
            into[start..start + N]
                .iter_mut()
                .zip(&from[start..start + N])
                .for_each(|(into, &value)| *into = T::of(value));
        }
    }
    match from.len() {
        2..4 => both_ends::<T, 2>(into, from),
        4..8 => both_ends::<T, 4>(into, from),
        8..=16 => both_ends::<T, 8>(into, from),
        _ => into.iter_mut().zip(from).for_each(|(into, &value)| *into = T::of(value)),
    }
}

/// Asks for the start of each of a block's rows. Shuffled short rows would otherwise each wait for memory in turn.
pub(super) fn prefetch(block: &Minibatch) {
    for table in Field::ALL.map(|field| &block.examples[field]).into_iter().filter(|table| table.width > 0) {
        for &row in block.rows {
            let row = table.row(row);
            real::prefetch(&row[..row.len().min(64)]);
            real::prefetch(&row[row.len() - 1..]);
        }
    }
}
