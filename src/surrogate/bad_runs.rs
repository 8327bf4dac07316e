//! Finding the runs that contradict the rest, such as one whose adjoint solver failed.
//!
//! A bad run spoils every fit that has it, so one round only names suspects, and a round without them decides.

use super::sample::value_and_slope_rms;
use ndarray::{Array3, Axis};

/// A suspect's held-out residual is at least this many times those of all the runs that are not suspects.
const SUSPECT_GAP: f64 = 2.0;
/// A bad run's value or slopes are off by at least this many times as much as any other's,
const BAD_GAP: f64 = 3.5;
/// and by this many times as much as its other part is. A run where the function is truly extreme is off in both.
const ONE_SIDED: f64 = 3.5;
/// Errors below this share of the usual size are more likely the model's than the run's.
const LEAST_ERROR: f64 = 0.4;

fn errors(residuals: &Array3<f64>) -> Vec<[f64; 2]> {
    residuals.axis_chunks_iter(Axis(0), 1).map(value_and_slope_rms).collect()
}

/// The places of at most so many runs whose held-out residuals stand out. `sizes` are those of values and slopes.
pub(super) fn suspects(residuals: &Array3<f64>, sizes: [f64; 2], most: usize) -> Vec<usize> {
    let relative = |[value, slope]: [f64; 2]| (value / sizes[0]).max(slope / sizes[1]);
    let mut runs: Vec<(usize, f64)> = errors(residuals).into_iter().map(relative).enumerate().collect();
    runs.sort_by(|one, other| other.1.total_cmp(&one.1));
    let stands_out = |pair: &[(usize, f64)]| pair[0].1 > LEAST_ERROR.max(SUSPECT_GAP * pair[1].1);
    let count = runs.windows(2).take(most).rposition(stands_out).map_or(0, |last| last + 1);
    runs[..count].iter().map(|&(place, _)| place).collect()
}

/// Whether each suspect is bad, from its residuals and the others' held-out ones under fits that saw no suspect.
pub(super) fn verdicts(suspects: &Array3<f64>, others: &Array3<f64>, sizes: [f64; 2]) -> Vec<bool> {
    let worst = errors(others).into_iter().fold([f64::MIN_POSITIVE; 2], |[a, b], [c, d]| [a.max(c), b.max(d)]);
    let is_bad = |errors: [f64; 2]| {
        let gaps = [0, 1].map(|part| errors[part] / worst[part]);
        (0..2).any(|part| {
            errors[part] > LEAST_ERROR * sizes[part] && gaps[part] > BAD_GAP.max(ONE_SIDED * gaps[1 - part])
        })
    };
    errors(suspects).into_iter().map(is_bad).collect()
}
