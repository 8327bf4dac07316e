//! The optimiser's step, with the sum of the workers' gradients folded in.

use super::worker::Worker;
use crate::backend::layout::Layout;
use crate::math::real::{Real, add_scaled};
use crate::op::{Learning, Rule, Update};

/// Gradients are summed in runs that stay in the first-level cache.
const RUN: usize = 1024;

/// The part of the flat parameters and moments that begins at `start`.
pub(super) struct Part<'a, T> {
    pub start: usize,
    pub values: &'a mut [T],
    pub first: &'a mut [T],
    pub second: &'a mut [T],
}

/// Moments of dead units decay into subnormals, which are slow.
#[inline(always)]
fn flush<T: Real>(moment: T) -> T {
    if moment.abs() < T::of(1e-32) { T::zero() } else { moment }
}

#[inline(always)]
pub(super) fn update<T: Real>(update: Update, layout: &Layout, workers: &[Worker<T>], part: Part<T>) {
    let mut sum = [T::zero(); RUN];
    for (id, slot) in layout.slots.iter().enumerate() {
        let end = slot.range().end.min(part.start + part.values.len());
        for start in (slot.offset.max(part.start)..end).step_by(RUN) {
            let run = start..end.min(start + RUN);
            let written = workers.iter().filter(|worker| worker.gradient.written[id]);
            let mut shares = written.map(|worker| &worker.gradient.values[run.clone()]);
            let Some(mut gradient) = shares.next() else { break };
            if let Some(second) = shares.next() {
                let sum = &mut sum[..run.len()];
                sum.iter_mut().zip(gradient).zip(second).for_each(|((sum, &a), &b)| *sum = a + b);
                shares.for_each(|share| add_scaled(sum, T::one(), share));
                gradient = sum;
            }

            let local = run.start - part.start..run.end - part.start;
            let (values, first) = (&mut part.values[local.clone()], &mut part.first[local.clone()]);
            match slot.learning {
                Learning::Frozen => {}
                Learning::Averaged(rate) => add_scaled(values, T::of(-rate), gradient),
                Learning::Optimised(multiple) => {
                    let update = Update { rate: update.rate * f64::from(multiple), ..update };
                    descend(update, gradient, values, first, &mut part.second[local]);
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn descend<T: Real>(update: Update, gradient: &[T], values: &mut [T], first: &mut [T], second: &mut [T]) {
    let kept = T::narrow(1.0 - update.rate * update.decay);
    let entries = values.iter_mut().zip(first).zip(gradient);
    match update.rule {
        Rule::Sgd { momentum } => {
            let (rate, momentum) = (T::narrow(update.rate), T::narrow(momentum));
            for ((value, velocity), &derivative) in entries {
                *velocity = flush(momentum * *velocity + derivative);
                *value = kept * *value - rate * *velocity;
            }
        }
        Rule::Adam { corrections: [first_correction, second_correction] } => {
            let [one_minus_beta1, one_minus_beta2] = Rule::BETAS.map(|beta| T::narrow(1.0 - beta));
            let rate = T::narrow(update.rate * first_correction / second_correction.sqrt());
            let epsilon = T::narrow(Rule::EPSILON / second_correction.sqrt());
            for (((value, first), &derivative), second) in entries.zip(second) {
                *first = flush(*first + one_minus_beta1 * (derivative - *first));
                *second = flush(*second + one_minus_beta2 * (derivative * derivative - *second));
                *value = kept * *value - rate * *first / (second.sqrt() + epsilon);
            }
        }
    }
}
