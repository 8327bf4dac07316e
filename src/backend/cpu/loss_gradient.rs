//! The adjoints at the output.

use super::activation::logistic;
use super::context::{Block, pick, scratch_runs};
use super::project::residual;
use super::storage::JetBuffer;
use crate::backend::Terms;
use crate::math::real::{Real, add_scaled, dot, softmax};
use crate::op::random::Stream;
use crate::op::{Field, Loss, LossGradient, Penalize, Penalty};

/// sum += scale × Hv, with the softmax's H = diag(p) − ppᵀ.
#[inline(always)]
fn add_curved<T: Real>(sum: &mut [T], scale: T, p: &[T], v: &[T]) {
    let mean = dot(p, v);
    for ((sum, &p), &v) in sum.iter_mut().zip(p).zip(v) {
        *sum += scale * p * (v - mean);
    }
}

#[inline(always)]
pub(super) fn loss_gradient<T: Real>(
    op: &LossGradient,
    block: &Block<T>,
    buffers: &mut [JetBuffer<T>],
    scratch: &mut Vec<T>,
    terms: &mut Terms,
) {
    let [p, work] = scratch_runs(scratch, buffers[op.outputs].width);
    for example in 0..block.len() {
        let [outputs, adjoints] = pick(buffers, [op.outputs, op.adjoints]);
        let (y, adjoint) = (outputs.row(0, example), adjoints.row_mut(0, example));
        let mut log_total = T::zero();
        if op.loss == Loss::Softmax {
            p.copy_from_slice(y);
            log_total = softmax(p);
        }

        if let Some(fit) = op.fit {
            let misfit = error(op.loss, y, block.row(fit.targets, example), (p, log_total), work, adjoint);
            adjoint.iter_mut().for_each(|e| *e *= T::of(fit.weight) * block.scale);
            terms.fit += f64::from(fit.weight) * misfit.into();
            terms.objective += f64::from(fit.weight) * misfit.into();
        } else {
            adjoint.fill(T::zero());
        }
        match op.curvature {
            Some(slab) if op.loss == Loss::Softmax => add_curved(adjoint, T::one(), p, outputs.row(slab, example)),
            Some(slab) => add_scaled(adjoint, T::one(), outputs.row(slab, example)),
            None => {}
        }
        if op.entropy != 0.0 {
            add_curved(adjoint, -T::of(op.entropy) * block.scale, p, y);
            terms.objective += f64::from(op.entropy) * (log_total - dot(p, y)).into();
        }
        if let Some(penalty) = &op.penalty {
            let omega = penalize(penalty, block, example, outputs, adjoints, p, work);
            terms.add_penalty(omega.into(), penalty.weight);
        }
        if let Some(shares) = op.shares {
            let [adjoints, drift] = pick(buffers, [op.adjoints, shares.drift]);
            let (mean, wanted) = (block.weights.tensor(shares.mean), block.weights.tensor(shares.wanted));
            for (class, drift) in drift.row_mut(0, example).iter_mut().enumerate() {
                work[class] = (mean[class] / wanted[class] + T::of(1e-6)).ln();
                *drift = (mean[class] - p[class]) * block.scale;
            }
            add_curved(adjoints.row_mut(0, example), T::of(shares.weight) * block.scale, p, work);
            terms.objective += f64::from(shares.weight) * dot(p, work).into();
        }
    }
}

/// Writes e and returns E.
#[inline(always)]
fn error<T: Real>(loss: Loss, y: &[T], targets: &[f32], (p, log_total): (&[T], T), work: &mut [T], e: &mut [T]) -> T {
    match loss {
        Loss::Squared => {
            e.iter_mut().zip(y).zip(targets).for_each(|((e, &y), &target)| *e = y - T::of(target));
            T::of(0.5) * dot(e, e)
        }
        Loss::Softmax => {
            let class = targets[0] as usize;
            e.copy_from_slice(p);
            e[class] -= T::one();
            log_total - y[class]
        }
        Loss::Bernoulli => {
            for (((e, misfit), &y), &target) in e.iter_mut().zip(&mut *work).zip(y).zip(targets) {
                let (sigmoid, _, decay) = logistic(y);
                *e = sigmoid - T::of(target);
                *misfit = T::of(0.5) * (y + y.abs()) + decay.ln_1p_unit() - T::of(target) * y;
            }
            work.iter().copied().sum()
        }
    }
}

/// Writes each δẏ, adds to δy where the penalty depends on y, and returns Ω.
#[inline(always)]
fn penalize<T: Real>(
    penalty: &Penalty,
    block: &Block<T>,
    example: usize,
    outputs: &JetBuffer<T>,
    adjoints: &mut JetBuffer<T>,
    p: &[T],
    miss: &mut [T],
) -> T {
    let weight = T::of(penalty.weight * penalty.share()) * block.scale;
    let mut squares = T::zero();
    for (sample, slab) in penalty.slabs.range().enumerate() {
        let tangent = outputs.row(slab, example);
        let [primal_adjoint, adjoint] = adjoints.rows([0, slab], example);
        adjoint.fill(T::zero());
        if penalty.on == Penalize::Logits {
            miss.copy_from_slice(tangent);
        } else {
            miss.fill(T::zero());
            add_curved(miss, T::one(), p, tangent);
        }
        if let Some(slopes) = penalty.slopes {
            let mut wanted = block.row(Field::Slopes, example).chunks_exact(miss.len());
            if penalty.sampled {
                let signs = block.key(Stream::Signs, example).fork(sample);
                wanted.enumerate().for_each(|(at, wanted)| add_scaled(miss, -T::of(signs.sign(at)), wanted));
            } else if let Some(wanted) = slab.checked_sub(slopes.first_slab).and_then(|at| wanted.nth(at)) {
                miss.iter_mut().zip(wanted).for_each(|(miss, &wanted)| *miss = residual(*miss, wanted));
            }
        }
        squares += dot(miss, if penalty.on == Penalize::Divergence { tangent } else { miss });
        if penalty.on == Penalize::Probabilities {
            add_curved(adjoint, weight, p, miss);
            // ṗ = Hẏ also depends on y, through p.
            let (mean_tangent, mean_miss) = (dot(p, tangent), dot(p, miss));
            miss.iter_mut().zip(tangent).for_each(|(r, &t)| *r = *r * (t - mean_tangent) - mean_miss * t);
            add_curved(primal_adjoint, weight, p, miss);
        } else {
            add_scaled(adjoint, weight, miss);
        }
    }
    T::of(0.5 * penalty.share()) * squares
}
