//! Telling when a set is on another scale than the one it meets, such as 0–1 against 0–255.

use super::Matrix;
use super::matrix::Content;
use crate::{Error, Result};

/// A sample holds about this many numbers, but no fewer or more rows than these.
const SAMPLE_LEN: usize = 1 << 17;
const SAMPLE_ROWS: [usize; 2] = [16, 1024];
/// A value is far when it lies this many times a span's width outside it, which is well past extrapolation.
const FAR: f64 = 10.0;
/// Fewer rows than this may be unusual by chance.
const MANY: usize = 8;
/// Standardised values stay below this.
const STANDARD: f64 = 5.0;
/// Values this many times smaller than expected are in other units.
const TINY: f64 = 300.0;

/// Where the inputs of a model's training set lay. It is not stored, since it follows from the preprocessing.
#[derive(Clone, Debug, Default)]
pub(crate) enum Scale {
    #[default]
    Unknown,
    /// The least and greatest value of an image, or of each channel of a signal. The list repeats along a row.
    Ranges(Vec<[f64; 2]>),
    /// Each column's mean, less and plus two standard deviations.
    Columns(Vec<[f64; 2]>),
}

/// Two schemas are equal whatever values their sets held.
impl PartialEq for Scale {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What a sample holds in the columns of one span.
#[derive(Clone, Copy)]
struct Seen {
    low: f64,
    high: f64,
    has_fractions: bool,
    far_rows: usize,
    far_values: usize,
}

impl Seen {
    const NOTHING: Self = Self { low: f64::MAX, high: f64::MIN, has_fractions: false, far_rows: 0, far_values: 0 };

    fn add_row(&mut self, values: impl Iterator<Item = f64>, [low, high]: [f64; 2]) {
        let (reach, before) = (FAR * (high - low), self.far_values);
        for value in values {
            self.low = if value < self.low { value } else { self.low };
            self.high = if value > self.high { value } else { self.high };
            self.has_fractions = self.has_fractions || value != value as i64 as f64;
            // The 1 of a rare category is many standard deviations from its column's mean.
            let is_flag = (value == 1.0) & (low < 0.0) & (high > 0.0);
            self.far_values += usize::from(((value < low - reach) | (value > high + reach)) & !is_flag);
        }
        self.far_rows += usize::from(self.far_values > before);
    }

    fn size(&self) -> f64 {
        self.low.abs().max(self.high.abs())
    }
}

impl Scale {
    /// The origins to store inputs from, which repeat along a row. They depend on no row of the set that is stored.
    pub(crate) fn origins(&self) -> Option<Vec<f64>> {
        let (Self::Ranges(spans) | Self::Columns(spans)) = self else { return None };
        Some(spans.iter().map(|&[low, high]| Content::Positions.origin([low, high].into_iter())).collect())
    }

    /// Refuses `count` rows of `width` inputs that are plainly on another scale. `what` names their set, and `read`
    /// copies the row of a given number.
    pub(crate) fn check(
        &self,
        [count, width]: [usize; 2],
        names: &[String],
        what: &str,
        read: impl Fn(usize, &mut [f64]),
    ) -> Result<()> {
        let (Self::Ranges(spans) | Self::Columns(spans)) = self else { return Ok(()) };
        let mut values = vec![0.0; width];
        // A few rows clear nearly every set, so that the check adds little to a small prediction.
        let mut check = |rows: usize| {
            self.check_rows(spans, &spread(rows, count).collect::<Vec<_>>(), names, what, &mut values, &read)
        };
        check(SAMPLE_ROWS[0]).or_else(|_| check(sample_size(width)))
    }

    fn check_rows(
        &self,
        spans: &[[f64; 2]],
        rows: &[usize],
        names: &[String],
        what: &str,
        values: &mut [f64],
        read: impl Fn(usize, &mut [f64]),
    ) -> Result<()> {
        let add_row = |seen: &mut [Seen], values: &[f64]| {
            for (at, (seen, &span)) in seen.iter_mut().zip(spans).enumerate() {
                seen.add_row(values[at..].iter().step_by(spans.len()).copied(), span);
            }
        };
        let mut seen = vec![Seen::NOTHING; spans.len()];
        // Of many rows, only each column's extremes matter unless one is far, and those are much quicker to find.
        if rows.len() >= MANY {
            let (mut lows, mut highs) = (vec![f64::MAX; values.len()], vec![f64::MIN; values.len()]);
            for &row in rows {
                read(row, values);
                lows.iter_mut().zip(&*values).for_each(|(low, &value)| *low = if value < *low { value } else { *low });
                highs
                    .iter_mut()
                    .zip(&*values)
                    .for_each(|(high, &value)| *high = if value > *high { value } else { *high });
            }
            [lows, highs].iter().for_each(|extremes| add_row(&mut seen, extremes));
        }
        // A largest value of 1 does not count as far, so it could hide smaller values that do.
        if rows.len() < MANY
            || seen.iter().zip(spans).any(|(seen, span)| seen.far_values > 0 || seen.high == 1.0 && span[1] < 1.0)
        {
            seen.fill(Seen::NOTHING);
            for &row in rows {
                read(row, values);
                add_row(&mut seen, values);
            }
        }
        // An input that never varied has no scale.
        let varied: Vec<usize> = (0..spans.len()).filter(|&at| spans[at][0] < spans[at][1]).collect();
        let those = |test: &dyn Fn(usize) -> bool| varied.iter().copied().filter(|&at| test(at)).collect::<Vec<_>>();
        let first_of_most = |some: &[usize]| some.first().copied().filter(|_| 2 * some.len() > varied.len());

        let far = those(&|at| 2 * seen[at].far_rows > rows.len());
        let far_values: usize = far.iter().map(|&at| seen[at].far_values).sum();
        let far_in_many_rows = far.iter().copied().find(|&at| seen[at].far_rows >= MANY);
        let far_in_most_inputs = first_of_most(&far).filter(|_| far_values >= MANY);
        let shrunk = match self {
            Self::Ranges(_) => those(&|at| is_shrunk_range(&seen[at], spans[at], rows.len())),
            // One or two small columns may just be a close look at the origin.
            _ if varied.len() < 3 || rows.len() < MANY => Vec::new(),
            _ => those(&|at| is_shrunk_column(&seen[at], spans[at])),
        };
        let Some(at) = far_in_many_rows.or(far_in_most_inputs).or(first_of_most(&shrunk)) else { return Ok(()) };

        let (place, roughly) = match self {
            Self::Columns(_) => (format!("in {}, ", column_name(names, at)), "about "),
            _ if spans.len() > 1 => (format!("in channel {}, ", at + 1), ""),
            _ => (String::new(), ""),
        };
        let [from, to, low, high] = [seen[at].low, seen[at].high, spans[at][0], spans[at][1]].map(rounded);
        Err(Error::Data(format!(
            "{what} is on another scale: {place}its values run from {from} to {to}, where {roughly}{low} to {high} is \
             expected; convert them, or give --any-scale if they are meant"
        )))
    }
}

/// Whether images or signals were scaled down, and are not merely dark or quiet.
fn is_shrunk_range(seen: &Seen, [low, high]: [f64; 2], rows: usize) -> bool {
    let (size, is_many) = (seen.size(), rows >= MANY);
    let were_counts = low.fract() == 0.0 && high.fract() == 0.0 && high >= FAR;
    // A dark picture still holds whole numbers in the range.
    let is_unit = (0.5..=1.001).contains(&size) && (is_many || seen.has_fractions || seen.low < low);
    let is_standard = is_many && seen.low < low && size <= STANDARD && high >= FAR * STANDARD;
    let is_tiny = is_many && TINY * size < low.abs().max(high.abs());
    seen.low < seen.high && (were_counts && (is_unit || is_standard) || is_tiny)
}

/// Whether a column was scaled down. Small values are usual in one that was centred or had a long tail.
fn is_shrunk_column(seen: &Seen, [low, high]: [f64; 2]) -> bool {
    let (size, mean, deviation) = (seen.size(), (low + high).abs() / 2.0, (high - low) / 4.0);
    let is_normalised = (0.5..=STANDARD).contains(&size) && 2.0 * FAR * size < mean;
    seen.low < seen.high && 2.0 * mean > deviation && (is_normalised || TINY * size < mean)
}

/// Rows spread over the matrix, few enough to cost nothing beside the work on all of them.
pub(crate) fn sample_rows(matrix: &Matrix) -> Vec<usize> {
    spread(sample_size(matrix.width()), matrix.rows()).collect()
}

fn sample_size(width: usize) -> usize {
    (SAMPLE_LEN / width).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1])
}

/// Up to `count` rows, spread evenly over `len`.
pub(crate) fn spread(count: usize, len: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    let count = count.min(len);
    (0..count).map(move |at| (at as u64 * len as u64 / count as u64) as usize)
}

/// A column by its name, or else by its number from 1.
pub(crate) fn column_name(names: &[String], column: usize) -> String {
    names.get(column).map_or_else(|| format!("column {}", column + 1), |name| format!("column `{name}`"))
}

/// Writes a number to at most six significant figures.
pub(crate) fn rounded(value: f64) -> String {
    let value: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if value == 0.0 || (1e-4..1e10).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}
