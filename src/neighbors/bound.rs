//! Lower bounds on squared distances, for blocks of pairs on the CPU. `shaders/shortlist.wgsl` is its twin.
//!
//! Take a query's foot x and basis U, and an example's foot p and basis V. One matrix product gives
//! B = [x U]ᵀ[p V]. From B follows the Gram matrix of [p − x, V] once U is projected out of it, and eliminating V
//! leaves the squared distance. Its diagonal is first lowered by more than rounding could have raised it.

use super::jets::Jets;
use crate::Result;
use crate::backend::cpu::Aligned;
use crate::backend::cpu::product::{Left, Product, Steps, panel_width};
use pulp::Simd;
use std::ops::Range;

/// The products of this many query rows with a panel stay in the first-level cache until they are used.
const SHALLOW_ROWS: usize = 24;
/// Jets deeper than this come from further away, which takes more rows to repay.
const SHALLOW_DEPTH: usize = 128;
const DEEP_ROWS: usize = 96;
/// The planes of an image's jet, for which the solve is unrolled.
const IMAGE_PLANES: usize = 8;

/// Examples' jets side by side, one in each vector lane: `[panel][plane][depth][lane]`.
pub(super) struct Panels {
    planes: usize,
    /// With the padding.
    depth: usize,
    values: Aligned<f32>,
    heights: Aligned<f32>,
}

impl Panels {
    /// Room for `len` jets like these.
    pub fn like(jets: &Jets, len: usize) -> Result<Self> {
        let (len, planes, depth) = (len.next_multiple_of(panel_width::<f32>()), jets.planes, jets.stride());
        Ok(Self { planes, depth, values: Aligned::zeroed(len * planes * depth)?, heights: Aligned::zeroed(len)? })
    }

    pub fn of(jets: &Jets) -> Result<Self> {
        let mut panels = Self::like(jets, jets.len())?;
        panels.fill(&(0..jets.len()).map(|at| (jets, at)).collect::<Vec<_>>());
        Ok(panels)
    }

    /// The number of jets, with the padding.
    pub fn capacity(&self) -> usize {
        self.heights.len()
    }

    /// Copies these jets into the first places.
    pub fn fill(&mut self, sources: &[(&Jets, usize)]) {
        self.heights.iter_mut().zip(sources).for_each(|(height, &(jets, at))| *height = jets.heights[at]);
        let width = panel_width::<f32>();
        let panels = self.values.chunks_exact_mut(width * self.planes * self.depth);
        for (panel, sources) in panels.zip(sources.chunks(width)) {
            let jets: Vec<&[[f32; 4]]> =
                sources.iter().map(|&(jets, at)| jets.values_of(at..at + 1).as_chunks().0).collect();
            // Four rows at a time stay in the cache, where a whole jet's would crowd each other out.
            for (quad, rows) in panel.chunks_exact_mut(4 * width).enumerate() {
                let (first, second) = rows.split_at_mut(2 * width);
                let ((a, b), (c, d)) = (first.split_at_mut(width), second.split_at_mut(width));
                for ((((a, b), c), d), jet) in a.iter_mut().zip(b).zip(c).zip(d).zip(&jets) {
                    [*a, *b, *c, *d] = jet[quad];
                }
            }
        }
    }
}

/// One thread's room for the products.
#[derive(Default)]
pub(super) struct Bounder {
    products: Option<Aligned<f32>>,
}

impl Bounder {
    /// Writes a bound for each of these queries and each place in the panels. A query's bounds start `stride`
    /// after those of the one before.
    pub fn run(
        &mut self,
        (queries, which): (&Jets, Range<usize>),
        examples: &Panels,
        (bounds, stride): (&mut [f32], usize),
    ) -> Result<()> {
        let width = panel_width::<f32>();
        let together = (if queries.depth <= SHALLOW_DEPTH { SHALLOW_ROWS } else { DEEP_ROWS } / queries.planes).max(1);
        let columns = examples.planes * width;
        let needed = together * queries.planes * columns;
        let products = match self.products.take().filter(|products| products.len() >= needed) {
            Some(products) => self.products.insert(products),
            None => self.products.insert(Aligned::zeroed(needed)?),
        };
        for (at, panel) in examples.values.chunks_exact(columns * examples.depth).enumerate() {
            for first in which.clone().step_by(together) {
                let some = first..which.end.min(first + together);
                let rows = some.len() * queries.planes;
                Product {
                    rows,
                    depth: examples.depth,
                    columns,
                    left: Left { values: queries.values_of(some.clone()), row_step: queries.stride(), depth_step: 1 },
                    right: (panel, Steps::panels::<f32>(examples.depth)),
                    result: (products, Steps::rows::<f32>(columns)),
                    add: false,
                }
                .run();
                pulp::Arch::new().dispatch(Solve {
                    planes: [queries.planes, examples.planes],
                    margin: queries.margin,
                    products,
                    query_heights: &queries.heights[some],
                    example_heights: &examples.heights[at * width..][..width],
                    bounds: &mut bounds[(first - which.start) * stride + at * width..],
                    stride,
                });
            }
        }
        Ok(())
    }
}

/// Turns the products of some queries with one panel into bounds.
struct Solve<'a> {
    planes: [usize; 2],
    margin: f32,
    /// `[query][its plane][the example's plane][lane]`.
    products: &'a [f32],
    query_heights: &'a [f32],
    example_heights: &'a [f32],
    bounds: &'a mut [f32],
    stride: usize,
}

impl pulp::WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let zero = simd.splat_f32s(0.0);
        match self.planes {
            [IMAGE_PLANES, IMAGE_PLANES] => self.run(simd, [IMAGE_PLANES; 2], &mut [zero; IMAGE_PLANES * IMAGE_PLANES]),
            planes @ ([1, _] | [_, 1]) => self.run(simd, planes, &mut [zero]),
            planes => self.run(simd, planes, &mut vec![zero; planes[1] * planes[1]]),
        }
    }
}

impl Solve<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, [rows, columns]: [usize; 2], gram: &mut [S::f32s]) {
        let (products, _) = S::as_simd_f32s(self.products);
        let (example_heights, _) = S::as_simd_f32s(self.example_heights);
        let (zero, diagonal) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0 - self.margin));
        for (query, &query_height) in self.query_heights.iter().enumerate() {
            let block = &products[query * rows * columns * 2..][..rows * columns * 2];
            let (bounds, _) = S::as_mut_simd_f32s(&mut self.bounds[query * self.stride..]);
            // A panel is two vectors wide.
            for half in 0..2 {
                let b = |row: usize, column: usize| block[(row * columns + column) * 2 + half];
                let heights = simd.add_f32s(simd.splat_f32s(query_height), example_heights[half]);
                let apart = simd.negate_mul_add_e_f32s(simd.splat_f32s(2.0), b(0, 0), heights);
                let bound = if rows == 1 {
                    let mut along = zero;
                    for column in 1..columns {
                        along = simd.mul_add_e_f32s(b(0, column), b(0, column), along);
                    }
                    simd.sub_f32s(apart, along)
                } else {
                    for i in 0..columns {
                        for j in 0..i + 1 {
                            let mut sum = match (i, j) {
                                (0, _) => apart,
                                (_, 0) => simd.sub_f32s(zero, b(0, i)),
                                _ if i == j => diagonal,
                                _ => zero,
                            };
                            for row in 1..rows {
                                sum = simd.negate_mul_add_e_f32s(b(row, i), b(row, j), sum);
                            }
                            gram[i * columns + j] = sum;
                        }
                    }
                    eliminate(simd, gram, columns, self.margin)
                };
                bounds[half] = simd.max_f32s(bound, zero);
            }
        }
    }
}

/// What is left of the first entry once the others are eliminated, or 0 where the planes may share a direction.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, gram: &mut [S::f32s], size: usize, margin: f32) -> S::f32s {
    let one = simd.splat_f32s(1.0);
    let mut least_pivot = one;
    for done in 1..size {
        let last = size - done;
        let pivot = gram[last * size + last];
        least_pivot = simd.min_f32s(least_pivot, pivot);
        let inverse = simd.div_f32s(one, simd.max_f32s(pivot, simd.splat_f32s(margin)));
        for i in 0..last {
            let factor = simd.mul_f32s(gram[last * size + i], inverse);
            for j in 0..i + 1 {
                gram[i * size + j] = simd.negate_mul_add_e_f32s(factor, gram[last * size + j], gram[i * size + j]);
            }
        }
    }
    simd.select_f32s(simd.greater_than_f32s(least_pivot, simd.splat_f32s(margin)), gram[0], simd.splat_f32s(0.0))
}
