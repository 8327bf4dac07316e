//! One layer's gradient.

use super::context::Gradient;
use super::storage::JetBuffer;
use crate::backend::layout::Layout;
use crate::math::Team;
use crate::math::product::{Left, Product, Steps, panel_width};
use crate::math::real::{Real, add_scaled};
use crate::op::{Slabs, WeightGrad};

#[inline(always)]
pub(super) fn weight_grad<T: Real>(
    op: &WeightGrad,
    layout: &Layout,
    buffers: &[JetBuffer<T>],
    gradient: &mut Gradient<T>,
    team: &mut Team,
) {
    bias_grad(op, layout, buffers, gradient);
    let (adjoints, slabs) = (&buffers[op.adjoints.buffer], op.adjoints.slabs);
    let Some(input) = op.input else { return };
    let (left, right) = if op.layer.tied { (adjoints, &buffers[input]) } else { (&buffers[input], adjoints) };
    if right.width == 1 {
        return one_column(left, right, slabs, gradient.sum(layout, op.layer.weights));
    }
    let (result, add) = gradient.claim(layout, op.layer.weights);
    Product {
        rows: left.width,
        depth: slabs.count * adjoints.examples,
        columns: right.width,
        left: Left { values: left.slabs(slabs), row_step: 1, depth_step: left.stride },
        right: (right.slabs(slabs), right.steps()),
        result: (result, Steps::panels::<T>(left.width)),
        add,
    }
    .run_on(team);
}

/// The same for a layer with one output, where the usual product would use one lane of each vector. This computes the
/// transpose, whose one row runs along the inputs.
#[inline(always)]
fn one_column<T: Real>(inputs: &JetBuffer<T>, adjoints: &JetBuffer<T>, slabs: Slabs, gradient: &mut [T]) {
    const COLUMNS: usize = 256;
    let (mut row, panel) = ([T::zero(); COLUMNS], panel_width::<T>());
    for (at, gradient) in gradient.chunks_mut(COLUMNS * panel).enumerate() {
        Product {
            rows: 1,
            depth: slabs.count * adjoints.examples,
            columns: gradient.len() / panel,
            left: Left { values: adjoints.slabs(slabs), row_step: 1, depth_step: adjoints.stride },
            right: (&inputs.slabs(slabs)[at * COLUMNS..], inputs.steps()),
            result: (&mut row, Steps::rows::<T>(COLUMNS)),
            add: false,
        }
        .run();
        gradient.iter_mut().step_by(panel).zip(row).for_each(|(sum, term)| *sum += term);
    }
}

/// δb = Σ δa.
#[inline(always)]
pub(super) fn bias_grad<T: Real>(
    op: &WeightGrad,
    layout: &Layout,
    buffers: &[JetBuffer<T>],
    gradient: &mut Gradient<T>,
) {
    let (adjoints, bias) = (&buffers[op.adjoints.buffer], gradient.sum(layout, op.layer.bias));
    (0..adjoints.examples).for_each(|example| add_scaled(bias, T::one(), adjoints.row(0, example)));
}
