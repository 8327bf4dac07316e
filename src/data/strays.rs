//! Detects strays: outliers such as −9999 that are probably codes for "missing". After normalisation, one such value
//! would squash the rest of its column into a tiny range.

use super::scale::{column_name, rounded, spread};
use super::{Dataset, Targets};
use crate::preprocess::Extremes;
use crate::{Error, Result};
use std::borrow::Cow;

/// A common code for "missing" (a run of nines or an integer type's limit) is a stray if it is this many times as far
/// from the median as every other value.
const CODE_GAP: f64 = 3.0;
/// The same ratio for a large power of ten. It is much higher, since such a value may be the end of a logarithmic grid.
const ROUND_GAP: f64 = 1e5;
/// The same ratio for any other value. It is increased if the remaining values have a long tail.
const GAP: f64 = 30.0;
/// With tail index γ, the largest value exceeds the next by a factor of e^(tγ) with probability about e^(−t). This is
/// t.
const UNLIKELY: f64 = 10.0;
/// The tail index is estimated from this many of the most extreme values. At least half as many are required.
const TAIL: usize = 16;
/// A value that occurs in more than this fraction of the rows is real data, unless it is a common code for "missing".
const RARE: f64 = 0.05;
/// The median is estimated from a sample of about this many values.
const SAMPLE_LEN: usize = 256;
/// The cure for a missing value that cannot be marked as unknown.
const LEAVE_OUT: &str = "leave out such rows";

impl Dataset {
    /// Fails if the inputs or targets contain an outlier such as −9999. `what` names the dataset in the error.
    pub(crate) fn check_strays(&self, what: &str) -> Result<()> {
        if self.any_scale {
            return Ok(());
        }
        let (inputs, extremes) = (&self.inputs, Extremes::of(&self.inputs));
        // Pixels are checked as one group, because they are normalised as one.
        let groups = match self.shape {
            Some(shape) if shape.is_signal() => shape.channels,
            None if !extremes.look_like_pixels() => inputs.width(),
            _ => 1,
        };
        let table = ColumnGroups { values: &inputs.values, origin: &inputs.origin, groups };
        table.check(&extremes, &self.input_names, ["inputs", what, LEAVE_OUT])?;
        self.check_stray_targets(what)
    }

    /// Fails if the targets contain an outlier such as −9999.
    pub(crate) fn check_stray_targets(&self, what: &str) -> Result<()> {
        let Targets::Values(targets) = &self.targets else { return Ok(()) };
        self.check_columns(&targets.values, &targets.origin, &self.target_names, "targets", what)
    }

    /// The same for the slopes, but for those in the rows that are `left_out`.
    pub(crate) fn check_stray_slopes(&self, left_out: &[usize], what: &str) -> Result<()> {
        for (part, values) in [("slopes", &self.slopes), ("dydx", &self.dydx)] {
            let Some(mut values) = values.as_deref().map(Cow::Borrowed) else { continue };
            let width = values.len() / self.len();
            left_out.iter().for_each(|row| values.to_mut()[row * width..][..width].fill(f32::NAN));
            self.check_columns(&values, &vec![0.0; width], &[], part, what)?;
        }
        Ok(())
    }

    fn check_columns(&self, values: &[f32], origin: &[f64], names: &[String], part: &str, what: &str) -> Result<()> {
        if self.any_scale {
            return Ok(());
        }
        let cure = if self.has_slopes() { "write NaN" } else { LEAVE_OUT };
        ColumnGroups { values, origin, groups: origin.len() }.check(
            &Extremes::of_rows(values, origin),
            names,
            [part, what, cure],
        )
    }
}

/// A matrix whose columns are checked in groups. Column `c` belongs to group `c % groups`.
struct ColumnGroups<'a> {
    values: &'a [f32],
    origin: &'a [f64],
    groups: usize,
}

impl ColumnGroups<'_> {
    fn check(&self, extremes: &Extremes, names: &[String], [part, what, cure]: [&str; 3]) -> Result<()> {
        let find = |group| self.find(group, extremes.across(group, self.groups));
        let Some(stray) = (0..self.groups).find_map(find) else { return Ok(()) };
        let (row, column) = (stray.at / self.origin.len() + 1, column_name(names, stray.at % self.origin.len()));
        let [value, low, high] = [self.value(stray.at), stray.others[0], stray.others[1]].map(rounded);
        let repeats = if stray.count > 1 { format!(" and {} more times", stray.count - 1) } else { String::new() };
        Err(Error::Data(format!(
            "{what} has {value} in row {row}, {column} of its {part} (counting from 1){repeats}, far from the other \
             values, which run from {low} to {high}; if it stands for a missing value, {cure}, or else give --any-scale"
        )))
    }

    fn value(&self, at: usize) -> f64 {
        f64::from(self.values[at]) + self.origin[at % self.origin.len()]
    }

    /// A group's non-NaN values in the given rows, each with its flat index.
    fn known(&self, group: usize, rows: impl Iterator<Item = usize>) -> impl Iterator<Item = (usize, f64)> {
        let width = self.origin.len();
        let row = move |row: usize| {
            let value = move |column| f64::from(self.values[row * width + column]) + self.origin[column];
            (group..width).step_by(self.groups).map(move |column| (row * width + column, value(column)))
        };
        rows.flat_map(row).filter(|(_, value)| !value.is_nan())
    }

    /// Looks for a stray in one group. `ends` are the group's minimum and maximum.
    fn find(&self, group: usize, ends: [f64; 2]) -> Option<Stray> {
        let (rows, each) = (self.values.len() / self.origin.len(), self.origin.len() / self.groups);
        let sampled = spread(SAMPLE_LEN.div_ceil(each).max(TAIL), rows);
        let mut sample: Vec<f64> = self.known(group, sampled).map(|(_, value)| value).collect();
        let middle = sample.len().checked_sub(1)? / 2;
        let median = *sample.select_nth_unstable_by(middle, f64::total_cmp).1;
        let distance = |value: f64| (value - median).abs();
        let farthest = if distance(ends[0]) > distance(ends[1]) { ends[0] } else { ends[1] };

        // A file may use one code at each end of the range. Codes are compared with a tolerance, since each column's
        // origin rounds them slightly differently.
        let codes = ends.map(|end| Some(end).filter(|&end| code_gap(end).is_some()));
        let as_code = code_gap(farthest);
        let least_gap = as_code.map_or(GAP, |gap| gap.min(GAP));
        let is_suspect = |value: f64| {
            value == farthest || codes.iter().flatten().any(|code| (value - code).abs() <= 1e-6 * code.abs())
        };
        let is_far = |next: f64, gap: f64| distance(farthest) > gap * next;
        // The sample is enough to rule out a stray in nearly every group, which avoids scanning all the rows.
        let is_near = |&value: &f64| !is_suspect(value) && !is_far(distance(value), least_gap);
        let is_sparse = each == 1 && 4 * sample.iter().filter(|&&value| value == median).count() > 3 * sample.len();
        if farthest == median || sample.iter().any(is_near) || is_sparse && as_code.is_none() {
            return None;
        }

        let (mut stray, mut tail) = (Stray { at: 0, count: 0, others: [f64::MAX, f64::MIN] }, [0.0; TAIL]);
        self.known(group, 0..rows).for_each(|(at, value)| {
            if value == farthest {
                stray.at = if stray.count == 0 { at } else { stray.at };
                stray.count += 1;
            } else if !is_suspect(value) {
                stray.others = [stray.others[0].min(value), stray.others[1].max(value)];
                if distance(value) > tail[TAIL - 1] {
                    tail[TAIL - 1] = distance(value);
                    tail.sort_by(|a, b| b.total_cmp(a));
                }
            }
        });
        let tail = &tail[..tail.partition_point(|&distance| distance > 0.0)];
        let (next, last) = (*tail.first()?, *tail.last()?);
        if as_code.is_some_and(|gap| is_far(next, gap)) {
            return Some(stray);
        }
        // Hill's estimator of the tail index.
        let index = tail.iter().map(|distance| (distance / last).ln()).sum::<f64>() / tail.len() as f64;
        let is_rare = stray.count as f64 <= (RARE * rows as f64).max(1.0);
        (is_rare && 2 * tail.len() >= TAIL && is_far(next, GAP * (UNLIKELY * index).exp())).then_some(stray)
    }
}

struct Stray {
    /// The flat index of its first occurrence.
    at: usize,
    count: usize,
    /// The minimum and maximum of the other values.
    others: [f64; 2],
}

/// If `value` is a common code for "missing", returns how many times as far from the median as the other values it must
/// be to count as a stray.
fn code_gap(value: f64) -> Option<f64> {
    let size = value.abs();
    let is_about = |code: f64| (size / code - 1.0).abs() < 5e-6;
    let next_power = 10f64.powf((size.log10() - 1e-5).ceil());
    let fewest_nines = if value < 0.0 { 2 } else { 3 };
    let is_nines = size > 98.0 && (fewest_nines..=5).any(|nines| is_about(next_power * (1.0 - 0.1f64.powi(nines))));
    let is_integer_limit = [32_767.0, 32_768.0, 65_535.0, 2_147_483_647.0, 4_294_967_295.0].into_iter().any(is_about);
    // Runs of more than five nines are within the tolerance of a power of ten, so they match here.
    let is_round = next_power >= 1e6 && is_about(next_power);
    (is_nines || is_integer_limit).then_some(CODE_GAP).or(is_round.then_some(ROUND_GAP))
}
