//! The members' weights, and the size of their error band, from their residuals on held-out runs.

use super::sample::{Sample, rms};
use crate::math::real::dot;
use crate::model::{Accuracy, Band};
use ndarray::{Array3, Axis, s};

const STACKING_STEPS: usize = 200;
/// A member with over this many times the least error gets no weight. It could cancel others' errors only by chance.
const MOST_ERROR: f64 = 2.5;
/// The share of test points that ±1.96 standard deviations are to cover.
const COVERAGE: f64 = 0.95;
/// The shares of the band's variance that may be the same everywhere. The rest follows the members' disagreement.
const FLOOR_SHARES: [f64; 5] = [0.1, 0.25, 0.5, 0.75, 1.0];

/// The weights, not negative and with a sum of 1, whose blend of these residuals is shortest: stacking, by the
/// Frank–Wolfe method. Unlike weights from each member's own error, it is not misled by noise that all members share.
pub(super) fn stacked(residuals: &[Vec<f64>]) -> Vec<f64> {
    let gram: Vec<Vec<f64>> =
        residuals.iter().map(|one| residuals.iter().map(|other| dot(one, other)).collect()).collect();
    let least = |values: &[f64]| (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b])).expect("a member");
    let mut weights = vec![0.0; gram.len()];
    weights[least(&(0..gram.len()).map(|at| gram[at][at]).collect::<Vec<_>>())] = 1.0;
    let limit = MOST_ERROR.powi(2) * (0..gram.len()).map(|at| gram[at][at]).fold(f64::INFINITY, f64::min);
    for _ in 0..STACKING_STEPS {
        let overlap = |(at, row): (usize, &Vec<f64>)| if row[at] <= limit { dot(row, &weights) } else { f64::MAX };
        let overlaps: Vec<f64> = gram.iter().enumerate().map(overlap).collect();
        let (next, square) = (least(&overlaps), dot(&overlaps, &weights));
        let step = (square - overlaps[next]) / (square - 2.0 * overlaps[next] + gram[next][next]);
        if step.is_nan() || step <= 0.0 {
            break;
        }
        weights.iter_mut().for_each(|weight| *weight *= 1.0 - step.min(1.0));
        weights[next] += step.min(1.0);
    }
    weights
}

/// Weights in inverse proportion to each member's squared error, with a sum of 1.
pub(super) fn by_precision(residuals: &[Vec<f64>]) -> Vec<f64> {
    let precisions: Vec<f64> = residuals.iter().map(|one| dot(one, one).max(1e-100).recip()).collect();
    precisions.iter().map(|precision| precision / precisions.iter().sum::<f64>()).collect()
}

/// Each member comes with its weight in the prediction, its weight in the spread, and its held-out residuals.
pub(super) fn band(sample: &Sample, members: &[(f64, f64, &Array3<f64>)], folds: [usize; 2]) -> Band {
    let zero = || Array3::<f64>::zeros(members[0].2.dim());
    let errors = members.iter().fold(zero(), |sum, &(weight, _, residuals)| sum + weight * residuals);
    let spreads =
        members.iter().fold(zero(), |sum, &(_, weight, residuals)| sum + weight * (residuals - &errors).pow2());
    let calibrated = |output: usize| {
        let pairs = errors.slice(s![.., output, 0]).into_iter().zip(spreads.slice(s![.., output, 0]));
        calibrate(
            &pairs.filter(|(error, _)| !error.is_nan()).map(|(&error, &spread)| (error, spread)).collect::<Vec<_>>(),
        )
    };
    let (spread_factors, floors) = (0..errors.dim().1).map(calibrated).unzip();

    let in_user_units = errors * &sample.units;
    let by_output = || in_user_units.axis_iter(Axis(1));
    let accuracy = Accuracy {
        folds: folds[0],
        folds_run: folds[1],
        rmse: by_output().map(|errors| rms(errors.column(0))).collect(),
        slope_rmse: by_output().map(|errors| errors.columns().into_iter().skip(1).map(rms).collect()).collect(),
    };
    Band {
        member_weights: members.iter().map(|member| member.1).collect(),
        spread_factors,
        floors,
        ranges: Band::ranges_of(&sample.data.labelled),
        accuracy,
    }
}

/// The a and b for which the variance a² spread² + b² suits these pairs of an error and a squared spread.
fn calibrate(pairs: &[(f64, f64)]) -> (f64, f64) {
    let count = pairs.len() as f64;
    let mean_spread = pairs.iter().map(|pair| pair.1).sum::<f64>() / count;
    if pairs.is_empty() {
        return (1.0, 0.0);
    }
    // The parts of the variance that follow the spread and that do not, before both are scaled.
    let shape = |share: f64| if mean_spread > 0.0 { [(1.0 - share) / mean_spread, share] } else { [0.0, 1.0] };
    let variances =
        |[slope, floor]: [f64; 2]| pairs.iter().map(move |&(error, spread)| (error, slope * spread + floor));
    // Under a Laplace distribution, which a few large errors sway less than they would a Gaussian.
    let surprise = |shape: &[f64; 2]| {
        let scale = variances(*shape).map(|(error, variance)| error.abs() / variance.sqrt()).sum::<f64>() / count;
        scale.ln() + variances(*shape).map(|(_, variance)| 0.5 * variance.ln()).sum::<f64>() / count
    };
    let shapes = FLOOR_SHARES.map(shape).into_iter();
    let shape = shapes.min_by(|one, other| surprise(one).total_cmp(&surprise(other))).expect("some shares");
    let mut scores: Vec<f64> = variances(shape).map(|(error, variance)| error.abs() / variance.sqrt()).collect();
    scores.sort_by(f64::total_cmp);
    // As in conformal prediction, a new error is as likely to fall in each of the gaps. Too few scores do not reach the
    // quantile at all, so the largest is stretched as an exponential tail would be.
    let place = (COVERAGE * (count + 1.0)).ceil() as usize;
    let stretch = ((1.0 - COVERAGE).recip().ln() / (count + 1.0).ln()).max(1.0);
    let scale = stretch * scores[place.min(pairs.len()) - 1] / 1.96;
    (scale * shape[0].sqrt(), scale * shape[1].sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stacking_cancels_opposite_errors_and_sees_past_shared_noise() {
        let weights = stacked(&[vec![1.0, 0.0], vec![-1.5, 0.0], vec![0.5, 2.0]]);
        assert!((weights[0] - 0.6).abs() < 1e-9 && (weights[1] - 0.4).abs() < 1e-9, "{weights:?}");
        assert_eq!(stacked(&[vec![10.0, 1.0], vec![10.0, 0.0]]), [0.0, 1.0]);
        assert_eq!(stacked(&[vec![1.0], vec![-9.0]]), [1.0, 0.0]);
    }
}
