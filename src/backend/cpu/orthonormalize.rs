//! Gram–Schmidt on each example's slabs.

use super::storage::JetBuffer;
use crate::math::real::{Real, add_scaled, dot};
use crate::op::Orthonormalize;

#[inline(always)]
pub(super) fn orthonormalize<T: Real>(op: &Orthonormalize, buffers: &mut [JetBuffer<T>]) {
    let (jets, slabs) = (&mut buffers[op.span.buffer], op.span.slabs);
    for example in 0..jets.examples {
        for slab in slabs.range() {
            let before = dot(jets.row(slab, example), jets.row(slab, example));
            // A second round removes what rounding left of the first.
            for earlier in (slabs.start..slab).chain(slabs.start..slab) {
                let [row, earlier] = jets.rows([slab, earlier], example);
                add_scaled(row, -dot(row, earlier), earlier);
            }
            let row = jets.row_mut(slab, example);
            let after = dot(row, row);
            let is_new = after > T::of(Orthonormalize::NOTHING_LEFT) * before + T::of(f32::MIN_POSITIVE);
            let scale = if is_new { after.sqrt().recip() } else { T::zero() };
            row.iter_mut().for_each(|value| *value *= scale);
        }
    }
}
