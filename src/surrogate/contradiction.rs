//! Finding slopes that contradict the values as a whole: forces given for gradients, or a column in other units.
//!
//! A fit to the values alone suggests a factor for some of the slopes. It is believed only if a refit with that factor
//! predicts held-out values far better.

use super::sample::Sample;
use crate::Error;
use ndarray::{Array2, Array3, Zip};

/// With fewer runs, a wrong factor often helps by chance.
pub(super) const LEAST_RUNS: usize = 5;
/// A factor is tried if it removes all but this share of the squared difference between the two sets of slopes,
const LEFT_OVER: f64 = 0.6;
/// and is not so near 1 that a rough fit could explain it.
const NEAR_ONE: std::ops::RangeInclusive<f64> = 0.55..=1.8;
/// It is believed if the held-out error of the values falls this many times, to less than this share of their spread.
const GAIN: f64 = 3.0;
const GOOD_ERROR: f64 = 0.7;
/// Right slopes can hardly do better with the opposite sign, so that needs less evidence.
const GAIN_FOR_SIGN: f64 = 1.6;
/// Below this correlation between the two sets of slopes, the factor's own size means little.
const SURE: f64 = 0.9;

/// A factor for the slopes of one output or of all, along one direction or along all.
pub(super) struct Rescaling {
    output: Option<usize>,
    column: Option<usize>,
    factor: f64,
    correlation: f64,
}

impl Rescaling {
    /// The one that best reconciles the given slopes with those of a fit to the values, if any is worth trying.
    pub fn suggest(given: &Array3<f64>, fitted: &Array3<f64>) -> Option<Self> {
        let (_, outputs, columns) = given.dim();
        // Σ given², Σ given × fitted and Σ fitted².
        let mut sums = Array2::from_elem((outputs, columns), [0.0; 3]);
        Zip::indexed(given).and(fitted).for_each(|(_, output, column), &given, &fitted| {
            if column > 0 && !given.is_nan() {
                sums[[output, column]] =
                    added(sums[[output, column]], [given * given, given * fitted, fitted * fitted]);
            }
        });
        let misfit = |[given, both, fitted]: [f64; 3]| given - 2.0 * both + fitted;
        let total = misfit(sums.iter().copied().fold([0.0; 3], added));
        let all_or_each = |range: std::ops::Range<usize>| std::iter::once(None).chain(range.map(Some));
        let (mut best, mut least) = (None, LEFT_OVER * total);
        for (output, column) in
            all_or_each(0..outputs).flat_map(|one| all_or_each(1..columns).map(move |other| (one, other)))
        {
            let part = |one: Option<usize>, len| one.map_or(0..len, |at| at..at + 1);
            let cells = sums.slice(ndarray::s![part(output, outputs), part(column, columns)]);
            let [given, both, fitted] = cells.iter().copied().fold([0.0; 3], added);
            let (factor, correlation) = (both / given, both.abs() / (given * fitted).sqrt());
            let left_over = total - given * (1.0 - factor).powi(2);
            if left_over < least && !NEAR_ONE.contains(&factor) {
                // The whole comes first, and is preferred to a part that explains about as much.
                (best, least) = (Some(Self { output, column, factor, correlation }), 0.95 * left_over);
            }
        }
        best
    }

    /// K×C.
    pub fn factors(&self, sample: &Sample) -> Array2<f64> {
        // A fit to few values has slopes that are too flat, and a change of sign is by far the commonest mistake.
        let factor = if self.is_sign() { -1.0 } else { self.factor };
        Array2::from_shape_fn(sample.units.dim(), |(output, column)| {
            let applies = self.output.is_none_or(|own| own == output) && self.column.is_none_or(|own| own == column);
            if applies { factor } else { 1.0 }
        })
    }

    fn is_sign(&self) -> bool {
        (-1.8..=-0.3).contains(&self.factor)
    }

    /// The diagnosis, if the held-out error of the normalised values fell far enough.
    pub fn diagnosis(&self, sample: &Sample, before: f64, after: f64) -> Option<Error> {
        (after < GOOD_ERROR && before > after * if self.is_sign() { GAIN_FOR_SIGN } else { GAIN }).then_some(())?;
        let data = &sample.data.labelled;
        let named = |names: &[String], what: &str, at: usize| {
            names.get(at).map_or_else(|| format!("{what} {} (counting from 1)", at + 1), |name| format!("`{name}`"))
        };
        let of = self
            .output
            .filter(|_| data.output_count() > 1)
            .map_or(String::new(), |output| format!(" of {}", named(&data.target_names, "target", output)));
        let along = self.column.map_or(String::new(), |column| match (column - 1).checked_sub(data.tangent_count()) {
            Some(axis) => format!(" along {}", named(&data.input_names, "input", axis)),
            None => format!(" along {}", named(&[], "tangent", column - 1)),
        });
        let (change, cause) = match self.factor {
            _ if self.is_sign() => {
                ("with the opposite sign".into(), "they may be forces, which are minus the gradient")
            }
            factor if self.correlation > SURE => (format!("times about {factor:.1e}"), "they may be in other units"),
            factor if factor.abs() < 1.0 => ("made much smaller".into(), "they may be in other units, or be noise"),
            _ => ("made much larger".into(), "they may be in other units"),
        };
        Some(Error::Data(format!(
            "the slopes{of}{along} contradict the values: {change}, they cut the error on held-out values from {:.1}% \
             of their spread to {:.1}%, so {cause}; correct them, or give --any-scale to train on them as they are",
            100.0 * before,
            100.0 * after
        )))
    }
}

fn added(one: [f64; 3], other: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|at| one[at] + other[at])
}
