//! The gradient of the objective by the outputs: δy = ∂E/∂y and δẏ = λ(ẏ − s).

use super::activation::logistic;
use super::context::{Block, pick, scratch_runs};
use super::project::residual;
use super::storage::JetBuffer;
use crate::backend::Terms;
use crate::math::real::{Real, add_scaled, dot, softmax};
use crate::op::random::Stream;
use crate::op::{Field, Loss, LossGradient, Penalize, Penalty, UNKNOWN};

/// sum += scale × Hv, with the softmax's H = diag(p) − ppᵀ.
#[inline(always)]
fn add_hessian_product<T: Real>(sum: &mut [T], scale: T, p: &[T], v: &[T]) {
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
        let (weight, mut log_total) = (T::of(block.example_weight(example)), T::zero());
        if op.loss == Loss::Softmax {
            p.copy_from_slice(y);
            log_total = softmax(p);
        }

        if let Some(fit) = op.fit {
            let misfit = weight * error(op.loss, y, block.row(fit.targets, example), (p, log_total), work, adjoint);
            adjoint.iter_mut().for_each(|e| *e *= weight * T::of(fit.weight) * block.scale);
            terms.fit += f64::from(fit.weight) * misfit.into();
            terms.objective += f64::from(fit.weight) * misfit.into();
        } else {
            adjoint.fill(T::zero());
        }
        match op.curvature {
            Some(slab) if op.loss == Loss::Softmax => {
                add_hessian_product(adjoint, T::one(), p, outputs.row(slab, example))
            }
            // H is diagonal, with 1 for a known target and 0 for an unknown one.
            Some(slab) => {
                let targets = block.row(Field::Targets, example);
                let entries = adjoint.iter_mut().zip(outputs.row(slab, example)).zip(targets);
                entries.filter(|&(_, &target)| target != UNKNOWN).for_each(|((adjoint, &y_dot), _)| *adjoint += y_dot);
            }
            None => {}
        }
        if op.entropy != 0.0 {
            add_hessian_product(adjoint, -T::of(op.entropy) * block.scale, p, y);
            terms.objective += f64::from(op.entropy) * (log_total - dot(p, y)).into();
        }
        if let Some(penalty) = &op.penalty {
            let omega = penalize(penalty, block, example, outputs, adjoints, p, work);
            terms.add_penalty(omega.into(), penalty.weight);
        }
        if let Some(shares) = op.shares {
            let [adjoints, drift] = pick(buffers, [op.adjoints, shares.drift]);
            let (mean, expected) = (block.weights.tensor(shares.mean), block.weights.tensor(shares.expected));
            for (class, drift) in drift.row_mut(0, example).iter_mut().enumerate() {
                work[class] = (mean[class] / expected[class] + T::of(1e-6)).ln();
                *drift = (mean[class] - p[class]) * block.scale;
            }
            add_hessian_product(adjoints.row_mut(0, example), T::of(shares.weight) * block.scale, p, work);
            terms.objective += f64::from(shares.weight) * dot(p, work).into();
        }
    }
}

/// Writes e and returns E.
#[inline(always)]
fn error<T: Real>(loss: Loss, y: &[T], targets: &[f32], (p, log_total): (&[T], T), work: &mut [T], e: &mut [T]) -> T {
    match loss {
        Loss::Squared => {
            e.iter_mut().zip(y).zip(targets).for_each(|((e, &y), &target)| *e = residual(y, target));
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

/// Writes each δẏ, adds to δy where the penalty depends on y, and returns Ω times the example's weight.
/// `r` is scratch memory.
#[inline(always)]
fn penalize<T: Real>(
    penalty: &Penalty,
    block: &Block<T>,
    example: usize,
    outputs: &JetBuffer<T>,
    adjoints: &mut JetBuffer<T>,
    p: &[T],
    r: &mut [T],
) -> T {
    let weight = T::of(block.example_weight(example));
    let lambda = weight * T::of(penalty.weight * penalty.share()) * block.scale;
    let mut squares = T::zero();
    for slab in penalty.slabs.range() {
        let y_dot = outputs.row(slab, example);
        let [delta_y, delta_y_dot] = adjoints.rows([0, slab], example);
        slope_residual(penalty, block, [example, slab], y_dot, p, r);
        // δẏ = λ(ẏ − s)
        delta_y_dot.iter_mut().zip(&*r).for_each(|(delta, &r)| *delta = lambda * r);
        squares += dot(r, if penalty.on == Penalize::Divergence { y_dot } else { r });
        if penalty.on == Penalize::Probabilities {
            through_softmax(lambda, y_dot, p, r, [delta_y, delta_y_dot]);
        }
    }
    weight * T::of(0.5 * penalty.share()) * squares
}

/// r = ẏ − s. On the probabilities or the divergence, Hẏ takes the place of ẏ.
#[inline(always)]
fn slope_residual<T: Real>(
    penalty: &Penalty,
    block: &Block<T>,
    [example, slab]: [usize; 2],
    y_dot: &[T],
    p: &[T],
    r: &mut [T],
) {
    if penalty.on == Penalize::Logits {
        r.copy_from_slice(y_dot);
    } else {
        r.fill(T::zero());
        add_hessian_product(r, T::one(), p, y_dot);
    }
    let Some(slopes) = penalty.slopes else { return };
    let mut targets = block.row(Field::Slopes, example).chunks_exact(r.len());
    if penalty.sampled {
        let signs = block.key(Stream::Signs, example).fork(slab - penalty.slabs.start);
        targets.enumerate().for_each(|(at, s)| add_scaled(r, -T::of(signs.sign(at)), s));
    } else if let Some(s) = slab.checked_sub(slopes.first_slab).and_then(|at| targets.nth(at)) {
        r.iter_mut().zip(s).for_each(|(r, &s)| *r = residual(*r, s));
    }
}

/// The adjoints of ½λ‖r‖² where r = Hẏ − s: δẏ = λHr, and a term of δy, since H depends on y. It overwrites `r`.
#[inline(always)]
fn through_softmax<T: Real>(lambda: T, y_dot: &[T], p: &[T], r: &mut [T], [delta_y, delta_y_dot]: [&mut [T]; 2]) {
    delta_y_dot.fill(T::zero());
    add_hessian_product(delta_y_dot, lambda, p, r);
    let (mean_y_dot, mean_r) = (dot(p, y_dot), dot(p, r));
    let delta_p = r;
    delta_p.iter_mut().zip(y_dot).for_each(|(entry, &y_dot)| *entry = *entry * (y_dot - mean_y_dot) - mean_r * y_dot);
    add_hessian_product(delta_y, lambda, p, delta_p);
}
