//! A sample of the normalised inputs that is small enough to measure the distance between every pair.

use super::Scaling;
use crate::data::Matrix;
use crate::op::random::{Key, Stream};

/// The distances between all pairs take about this many multiplications, within these bounds on the number of points.
const WORK: usize = 1 << 25;
const POINTS: [usize; 2] = [64, 4096];

pub(super) struct Sample {
    /// The row of the dataset that each point is.
    pub rows: Vec<usize>,
    points: Vec<f64>,
    width: usize,
}

impl Sample {
    /// The rows are picked at random, since evenly spaced ones could fall in step with a wave.
    pub fn of(inputs: &Matrix, scaling: &Scaling) -> Self {
        let (mut rows, width) = (Vec::from_iter(0..inputs.rows()), inputs.width());
        Key::new(0, Stream::Split).shuffle(&mut rows);
        rows.truncate((WORK / width).isqrt().clamp(POINTS[0], POINTS[1]));
        let normalised =
            |&row: &usize| inputs.row(row).zip(scaling.columns()).map(|(x, (offset, scale))| (x - offset) / scale);
        Self { points: rows.iter().flat_map(normalised).collect(), rows, width }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The step from one point to another.
    pub fn step(&self, from: usize, to: usize) -> impl Iterator<Item = f64> + Clone {
        let [from, to] = [from, to].map(|at| &self.points[at * self.width..][..self.width]);
        from.iter().zip(to).map(|(from, to)| to - from)
    }

    pub fn squared_distance(&self, from: usize, to: usize) -> f64 {
        self.step(from, to).map(|step| step * step).sum()
    }

    /// The root mean square of the inputs' standard deviations.
    pub fn spread(&self) -> f64 {
        let points = ndarray::ArrayView2::from_shape((self.len(), self.width), &self.points).expect("whole rows");
        (points.var_axis(ndarray::Axis(0), 0.0).sum() / self.width as f64).sqrt()
    }
}
