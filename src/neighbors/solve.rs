//! From a pair's products to a lower bound on its squared distance. `shaders/kernels/shortlist.wgsl` is its twin.
//!
//! Take a query's foot x and basis U, and an example's foot p and basis V. One matrix product gives
//! B = [x U]ᵀ[p V]. From B follows the Gram matrix of [p − x, V] once U is projected out of it, and eliminating V
//! leaves the squared distance. Its diagonal is first lowered by more than rounding could have raised it.

use pulp::Simd;

/// The planes of an image's jet, for which the solve is unrolled and stays in registers.
const IMAGE_SLABS: usize = 8;

/// Some queries against one panel of examples, with a pair in each vector lane.
pub(super) struct Solve<'a> {
    /// The queries' and the examples'.
    pub slabs: [usize; 2],
    pub margin: f32,
    /// `[query][its slab][the example's slab][lane]`.
    pub products: &'a [f32],
    pub query_heights: &'a [f32],
    pub example_heights: &'a [f32],
    /// Written: each query's lanes, `stride` apart.
    pub bounds: &'a mut [f32],
    pub stride: usize,
    /// Room for a vector for each pair of the examples' slabs.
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

/// A loop over `0..$count`. Where `UNROLLED` it is written out, which the compiler will not do for a triangle.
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
            let block = &products[query * rows * columns * 2..][..rows * columns * 2];
            let (bounds, _) = S::as_mut_simd_f32s(&mut self.bounds[query * self.stride..]);
            // A panel is two vectors wide.
            for half in 0..2 {
                let b = |row: usize, column: usize| block[(row * columns + column) * 2 + half];
                let heights = simd.add_f32s(simd.splat_f32s(query_height), example_heights[half]);
                let mut bound = simd.negate_mul_add_e_f32s(simd.splat_f32s(2.0), b(0, 0), heights);
                if rows == 1 {
                    // With no U, V stays orthonormal.
                    for column in 1..columns {
                        bound = simd.negate_mul_add_e_f32s(b(0, column), b(0, column), bound);
                    }
                } else {
                    fill_gram::<S, UNROLLED>(simd, b, slabs, [bound, simd.splat_f32s(1.0 - self.margin)], gram);
                    bound = eliminate::<S, UNROLLED>(simd, gram, columns, self.margin);
                }
                bounds[half] = simd.max_f32s(bound, simd.splat_f32s(0.0));
            }
        }
    }
}

/// Writes the lower triangle. `apart` and `unit` stand for ‖p − x‖² and for the squared length of a row of V.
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

/// What is left of the first entry once the others are eliminated, or 0 where the planes may share a direction.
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
