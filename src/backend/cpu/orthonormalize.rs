//! Gram–Schmidt on each example's planes.

use super::real::{Real, add_scaled, dot};
use super::storage::Jets;
use crate::op::Orthonormalize;

#[inline(always)]
pub(super) fn orthonormalize<T: Real>(op: &Orthonormalize, buffers: &mut [Jets<T>]) {
    let (jets, planes) = (&mut buffers[op.span.buffer], op.span.planes);
    for example in 0..jets.live {
        for plane in planes.range() {
            let before = dot(jets.row(plane, example), jets.row(plane, example));
            // A second sweep removes what rounding left of the first.
            for earlier in (planes.start..plane).chain(planes.start..plane) {
                let [row, earlier] = jets.rows([plane, earlier], example);
                add_scaled(row, -dot(row, earlier), earlier);
            }
            let row = jets.row_mut(plane, example);
            let after = dot(row, row);
            let is_new = after > T::of(Orthonormalize::NOTHING_LEFT) * before + T::of(f32::MIN_POSITIVE);
            let scale = if is_new { after.sqrt().recip() } else { T::zero() };
            row.iter_mut().for_each(|value| *value *= scale);
        }
    }
}
