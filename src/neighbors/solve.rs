//! Turns a pair's dot products into a lower bound on its squared distance. The GPU version is
//! `shaders/kernels/shortlist.wgsl`.
//!
//! Let a query's plane have foot x (its point nearest the centre) and orthonormal basis U, and let an example's have
//! foot p and basis V. One matrix product gives B = [x U]ᵀ[p V]. B determines the Gram matrix of [p − x, V] after U is
//! projected out, and eliminating V from that matrix leaves the squared distance. The diagonal is first lowered by more
//! than rounding could have raised it, which makes the result a lower bound.

use crate::math::product::PANEL_VECTORS;
use pulp::Simd;

/// The number of slabs in an image's jet. For this size, the solve is unrolled and stays in registers.
const IMAGE_SLABS: usize = 8;

/// Solves some queries against one panel of examples, with one pair in each SIMD lane.
pub(super) struct Solve<'a> {
    /// The number of slabs in a query's jet and in an example's.
    pub slabs: [usize; 2],
    pub margin: f32,
    /// The dot products, as `[query][query slab][example slab][lane]`.
    pub products: &'a [f32],
    pub query_heights: &'a [f32],
    pub example_heights: &'a [f32],
    /// The output: one row of lanes for each query, with rows `stride` apart.
    pub bounds: &'a mut [f32],
    pub stride: usize,
    /// Scratch space for the Gram matrix, with one SIMD vector for each pair of an example's slabs.
    pub gram: &'a mut [f32],
}

impl pulp::WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (slabs, (gram, _)) = (self.slabs, S::as_mut_simd_f32s(std::mem::take(&mut self.gram)));
        if slabs == [IMAGE_SLABS; 2] {
            self.run::<S, true>(simd, [IMAGE_SLABS; 2], &mut [simd.splat_f32s(0.0); IMAGE_SLABS * IMAGE_SLABS]);
        } else {
            self.run::<S, false>(simd, slabs, gram);
        }
    }
}

/// A loop over `0..$count`. If `UNROLLED`, it is expanded here, because the compiler does not unroll triangular loops.
macro_rules! each {
    ($at:ident < $count:expr => $body:block) => {
        if UNROLLED {
            each!([0 1 2 3 4 5 6 7] $at < $count => $body);
        } else {
            for $at in 0..$count $body
        }
    };
    ([$($index:literal)*] $at:ident < $count:expr => $body:block) => {
        $(
            let $at: usize = $index;
            if $at < $count $body
        )*
    };
}

impl Solve<'_> {
    #[inline(always)]
    fn run<S: Simd, const UNROLLED: bool>(self, simd: S, slabs @ [rows, columns]: [usize; 2], gram: &mut [S::f32s]) {
        let ((products, _), (example_heights, _)) =
            (S::as_simd_f32s(self.products), S::as_simd_f32s(self.example_heights));
        for (query, &query_height) in self.query_heights.iter().enumerate() {
            let block = &products[query * rows * columns * PANEL_VECTORS..][..rows * columns * PANEL_VECTORS];
            let (bounds, _) = S::as_mut_simd_f32s(&mut self.bounds[query * self.stride..]);
            for vector in 0..PANEL_VECTORS {
                let b = |row: usize, column: usize| block[(row * columns + column) * PANEL_VECTORS + vector];
                let heights = simd.add_f32s(simd.splat_f32s(query_height), example_heights[vector]);
                let mut bound = simd.negate_mul_add_e_f32s(simd.splat_f32s(2.0), b(0, 0), heights);
                if rows == 1 {
                    // The query has no tangents to project out, so V stays orthonormal and needs no elimination.
                    for column in 1..columns {
                        bound = simd.negate_mul_add_e_f32s(b(0, column), b(0, column), bound);
                    }
                } else {
                    fill_gram::<S, UNROLLED>(simd, b, slabs, [bound, simd.splat_f32s(1.0 - self.margin)], gram);
                    bound = eliminate::<S, UNROLLED>(simd, gram, columns, self.margin);
                }
                bounds[vector] = simd.max_f32s(bound, simd.splat_f32s(0.0));
            }
        }
    }
}

/// Writes the Gram matrix's lower triangle. `apart` is ‖p − x‖² and `unit` is the squared length of a vector of V, both
/// already lowered to allow for rounding.
#[inline(always)]
fn fill_gram<S: Simd, const UNROLLED: bool>(
    simd: S,
    b: impl Fn(usize, usize) -> S::f32s,
    [rows, columns]: [usize; 2],
    [apart, unit]: [S::f32s; 2],
    gram: &mut [S::f32s],
) {
    let zero = simd.splat_f32s(0.0);
    each!(i < columns => {
        each!(j < i + 1 => {
            let mut sum = match (i, j) {
                (0, _) => apart,
                (_, 0) => simd.sub_f32s(zero, b(0, i)),
                _ if i == j => unit,
                _ => zero,
            };
            for row in 1..rows {
                sum = simd.negate_mul_add_e_f32s(b(row, i), b(row, j), sum);
            }
            gram[i * columns + j] = sum;
        });
    });
}

/// Eliminates all but the first variable, and returns what remains of the first entry (the Schur complement). Returns 0
/// if a pivot is so small that the planes may share a direction.
#[inline(always)]
fn eliminate<S: Simd, const UNROLLED: bool>(simd: S, gram: &mut [S::f32s], size: usize, margin: f32) -> S::f32s {
    let (one, margin) = (simd.splat_f32s(1.0), simd.splat_f32s(margin));
    let mut least_pivot = one;
    each!(done < size - 1 => {
        let last = size - 1 - done;
        let pivot = gram[last * size + last];
        least_pivot = simd.min_f32s(least_pivot, pivot);
        let inverse = simd.div_f32s(one, simd.max_f32s(pivot, margin));
        each!(i < last => {
            let factor = simd.mul_f32s(gram[last * size + i], inverse);
            for j in 0..i + 1 {
                gram[i * size + j] = simd.negate_mul_add_e_f32s(factor, gram[last * size + j], gram[i * size + j]);
            }
        });
    });
    simd.select_f32s(simd.greater_than_f32s(least_pivot, margin), gram[0], simd.splat_f32s(0.0))
}
