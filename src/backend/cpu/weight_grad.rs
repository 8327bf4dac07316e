//! One layer's gradient.

use super::context::{Block, Gradient};
use super::storage::JetBuffer;
use crate::math::Team;
use crate::math::product::{Left, Product, Steps};
use crate::math::real::{Real, add_scaled};
use crate::op::WeightGrad;

#[inline(always)]
pub(super) fn weight_grad<T: Real>(
    op: &WeightGrad,
    block: &Block<T>,
    buffers: &[JetBuffer<T>],
    gradient: &mut Gradient<T>,
    team: &mut Team,
) {
    let (layout, adjoints, slabs) = (&block.weights.layout, &buffers[op.adjoints.buffer], op.adjoints.slabs);
    let bias = gradient.sum(layout, op.layer.bias);
    (0..block.len()).for_each(|example| add_scaled(bias, T::one(), adjoints.row(0, example)));

    let Some(input) = op.input else { return };
    let (left, right) = if op.layer.tied { (adjoints, &buffers[input]) } else { (&buffers[input], adjoints) };
    let (result, add) = gradient.claim(layout, op.layer.weights);
    Product {
        rows: left.width,
        depth: slabs.count * block.len(),
        columns: right.width,
        left: Left { values: left.slabs(slabs), row_step: 1, depth_step: left.stride },
        right: (right.slabs(slabs), right.steps()),
        result: (result, Steps::panels::<T>(left.width)),
        add,
    }
    .run_on(team);
}
