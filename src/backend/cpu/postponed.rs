//! Computing a large layer's weight gradient inside the update, a few rows at a time.
//!
//! With few examples and weights that no cache holds, a step is bound by memory. This spares it from writing the
//! gradient out and reading it back, and lets the arithmetic overlap with fetching the weights and their moments.

use super::storage::JetBuffer;
use super::update::descend;
use crate::backend::layout::{Layout, Slot};
use crate::math::Team;
use crate::math::product::{Left, Product, Steps};
use crate::math::real::{Real, prefetch, vectorized};
use crate::op::{Learning, Op, Pass, Update, WeightGrad};

/// A smaller layer's gradient stays in the cache anyway.
const LEAST_WEIGHTS: usize = 1 << 18;
/// The gradient is computed for this many inputs of one panel at a time.
const INPUTS_AT_ONCE: usize = 24;

/// Takes out of a pass the weight gradients that can wait until after it. That needs a single backward pass at its
/// end, which leaves every layer's inputs and adjoints in their buffers.
pub(super) fn take_from(pass: &mut Pass, layout: &Layout) -> Vec<WeightGrad> {
    let mut from_first = pass.ops.iter().skip_while(|op| !matches!(op, Op::WeightGrad(_)));
    if !from_first.all(|op| matches!(op, Op::Backward(_) | Op::WeightGrad(_))) {
        return Vec::new();
    }
    let mut postponed = Vec::new();
    pass.ops.retain(|op| match op {
        Op::WeightGrad(op) if op.input.is_some() && layout.slots[op.layer.weights].len() >= LEAST_WEIGHTS => {
            postponed.push(op.clone());
            false
        }
        _ => true,
    });
    postponed
}

/// Moves one layer's weights down their gradient. `stores` are all the values, first moments and second moments.
pub(super) fn update<T: Real>(
    op: &WeightGrad,
    update: Update,
    slot: Slot,
    buffers: &[JetBuffer<T>],
    stores: [&mut [T]; 3],
    team: &mut Team,
) {
    let (Learning::Optimised(multiple), Some(input)) = (slot.learning, op.input) else { return };
    let update = Update { rate: update.rate * f64::from(multiple), ..update };
    let (inputs, adjoints, slabs) = (&buffers[input], &buffers[op.adjoints.buffer], op.adjoints.slabs);
    let [values, first, second] = stores.map(|store| store[slot.range()].chunks_mut(slot.panel * slot.inputs));
    team.for_each(values.zip(first).zip(second).enumerate(), |(panel, ((values, first), second))| {
        let mut gradient = vec![T::zero(); INPUTS_AT_ONCE * slot.panel];
        for input in (0..slot.inputs).step_by(INPUTS_AT_ONCE) {
            let rows = INPUTS_AT_ONCE.min(slot.inputs - input);
            let run = input * slot.panel..(input + rows) * slot.panel;
            for store in [&*values, &*first, &*second] {
                prefetch(&store[run.clone()]);
            }
            Product {
                rows,
                depth: slabs.count * inputs.examples,
                columns: slot.panel.min(slot.outputs - panel * slot.panel),
                left: Left { values: &inputs.slabs(slabs)[input..], row_step: 1, depth_step: inputs.stride },
                right: (&adjoints.slabs(slabs)[panel * slot.panel..], adjoints.steps()),
                result: (&mut gradient, Steps::panels::<T>(rows)),
                add: false,
            }
            .run();
            vectorized(
                #[inline(always)]
                || {
                    descend(
                        update,
                        &gradient,
                        &mut values[run.clone()],
                        &mut first[run.clone()],
                        &mut second[run.clone()],
                    )
                },
            );
        }
    });
}
