//! The exact tangent distance of one pair. It is computed in f64 from the difference x − p, to avoid cancellation.

use super::plane_set::{Bases, PlaneSet};
use crate::Result;
use crate::error::ensure;
use crate::math::Aligned;
use crate::math::product::{Left, Product, Steps};
use crate::math::real::lanes;
use crate::op::Orthonormalize;
use ndarray::{ArrayView1, ArrayView2};

/// If the planes' squared distance is below this fraction of ‖x − p‖², it is rounding error and is reported as 0.
const PLANES_MEET: f64 = 1e-13;

/// The least distance between the plane through `x` and the plane through `p`. Each has L×D tangents, which need
/// not be independent. With 0×D tangents a plane is its point, which makes the distance one-sided or Euclidean.
///
/// ```
/// use ndarray::{Array2, array};
///
/// // From a point to the line that touches the unit circle at (1, 0).
/// let (point, contact, tangent) = (array![3.0, 5.0], array![1.0, 0.0], array![[0.0, 1.0]]);
/// let none = Array2::zeros((0, 2));
/// assert_eq!(tangentprop::tangent_distance(point.view(), none.view(), contact.view(), tangent.view())?, 2.0);
/// # Ok::<(), tangentprop::Error>(())
/// ```
pub fn tangent_distance<T: Copy + Into<f64>>(
    x: ArrayView1<T>,
    x_tangents: ArrayView2<T>,
    p: ArrayView1<T>,
    p_tangents: ArrayView2<T>,
) -> Result<f64> {
    let width = x.len();
    ensure!(width > 0, Data, "x has no values");
    for (what, given) in [("p", p.len()), ("x's tangents", x_tangents.ncols()), ("p's tangents", p_tangents.ncols())] {
        ensure!(given == width, Data, "x has {width} values, but there are {given} in {what}");
    }
    let mut problem = LeastSquares::new(x_tangents.nrows() + p_tangents.nrows(), width)?;
    for (at, tangent) in x_tangents.rows().into_iter().chain(p_tangents.rows()).enumerate() {
        let (direction, _) = in_unit_range(tangent.iter().map(|&value| value.into()), "a tangent")?;
        problem.set(at, direction);
    }
    let (difference, scale) = in_unit_range(x.iter().zip(p).map(|(&x, &p)| x.into() - p.into()), "x − p")?;
    problem.set(problem.directions, difference);
    problem.multiply(0..problem.directions + 1);
    Ok(scale * problem.residual().sqrt())
}

/// Divides the values by a power of two near their largest magnitude, and returns them with that scale.
fn in_unit_range(values: impl Iterator<Item = f64> + Clone, what: &str) -> Result<(impl Iterator<Item = f64>, f64)> {
    ensure!(values.clone().all(f64::is_finite), Data, "{what} has a value that is not finite");
    let largest = values.clone().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    let scale = largest.log2().floor().min(f64::from(f64::MAX_EXP - 1)).exp2();
    Ok((values.map(move |value| value / scale), scale))
}

/// A least-squares problem: the distance from a vector to the span of some directions.
struct LeastSquares {
    directions: usize,
    width: usize,
    stride: usize,
    /// A matrix whose columns are the directions, followed by the vector.
    vectors: Aligned<f64>,
    /// The Gram matrix of those columns. Only the lower triangle is kept up to date.
    gram: Vec<f64>,
    /// A working copy of the Gram matrix, which elimination overwrites.
    left: Vec<f64>,
}

impl LeastSquares {
    fn new(directions: usize, width: usize) -> Result<Self> {
        let stride = (directions + 1).next_multiple_of(lanes::<f64>());
        let gram = vec![0.0; (directions + 1) * stride];
        Ok(Self { directions, width, stride, vectors: Aligned::zeroed(width * stride)?, left: gram.clone(), gram })
    }

    fn set(&mut self, at: usize, vector: impl Iterator<Item = f64>) {
        self.vectors.chunks_exact_mut(self.stride).zip(vector).for_each(|(row, value)| row[at] = value);
    }

    /// Recomputes the dot products of these columns with themselves and with all earlier columns.
    fn multiply(&mut self, vectors: std::ops::Range<usize>) {
        Product {
            rows: vectors.len(),
            depth: self.width,
            columns: vectors.end,
            left: Left { values: &self.vectors[vectors.start..], row_step: 1, depth_step: self.stride },
            right: (&self.vectors, Steps::rows::<f64>(self.stride)),
            result: (&mut self.gram[vectors.start * self.stride..], Steps::rows::<f64>(self.stride)),
            add: false,
        }
        .run();
    }

    /// The squared distance, by Gaussian elimination on the Gram matrix. Each pivot is the direction that is most
    /// independent of those already eliminated, so directions that add only rounding error come last and are skipped.
    fn residual(&mut self) -> f64 {
        let Self { directions, stride, ref gram, ref mut left, .. } = *self;
        let at = |i: usize, j: usize| i.max(j) * stride + i.min(j);
        left.copy_from_slice(gram);
        let mut waiting: Vec<usize> = (0..directions).filter(|&i| gram[at(i, i)] > 0.0).chain([directions]).collect();
        loop {
            let shares = waiting[..waiting.len() - 1].iter().map(|&i| left[at(i, i)] / gram[at(i, i)]);
            let newest = shares.enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((place, _)) = newest.filter(|&(_, share)| share > f64::from(Orthonormalize::NOTHING_LEFT)) else {
                let last = at(directions, directions);
                return if left[last] > PLANES_MEET * gram[last] { left[last] } else { 0.0 };
            };
            let pivot = waiting.remove(place);
            for (count, &i) in waiting.iter().enumerate() {
                let factor = left[at(pivot, i)] / left[at(pivot, pivot)];
                waiting[..=count].iter().for_each(|&j| left[i * stride + j] -= factor * left[at(pivot, j)]);
            }
        }
    }
}

/// Measures exact distances from queries to examples. Each thread has its own.
pub(super) struct ExactDistances<'a> {
    queries: &'a PlaneSet,
    query_bases: Bases<'a>,
    example_bases: Bases<'a>,
    /// The query whose basis is currently in the problem's first columns, so that it can be reused.
    query: Option<u32>,
    problem: LeastSquares,
}

impl<'a> ExactDistances<'a> {
    pub fn new(queries: &'a PlaneSet, examples: &'a PlaneSet) -> Result<Self> {
        let problem = LeastSquares::new(queries.slabs() + examples.slabs() - 2, queries.width())?;
        Ok(Self { queries, query_bases: queries.bases()?, example_bases: examples.bases()?, query: None, problem })
    }

    /// Returns the squared tangent distance between a query and an example.
    pub fn measure(&mut self, query: u32, example: u32) -> f64 {
        let (problem, width, own) = (&mut self.problem, self.queries.width(), self.queries.slabs() - 1);
        let set_basis = |problem: &mut LeastSquares, first: usize, jet: &[f32]| {
            for (at, row) in (first..).zip(jet[width..].chunks_exact(width)) {
                problem.set(at, row.iter().map(|&value| f64::from(value)));
            }
        };
        if self.query.replace(query) != Some(query) {
            set_basis(problem, 0, self.query_bases.jet(query));
            problem.multiply(0..own);
        }
        let jet = self.example_bases.jet(example);
        set_basis(problem, own, jet);
        let difference = self.queries.point(query).iter().zip(&*jet).map(|(&x, &p)| f64::from(x) - f64::from(p));
        problem.set(problem.directions, difference);
        problem.multiply(own..problem.directions + 1);
        problem.residual()
    }
}
