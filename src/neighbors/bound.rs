//! Lower bounds on squared distances, for blocks of pairs on the CPU: a matrix product, and then a small solve.

use super::frame::ProjectedPlanes;
use super::solve::Solve;
use crate::Result;
use crate::math::Aligned;
use crate::math::product::{Left, Product, Steps, panel_width};
use std::ops::Range;

/// The query rows in one product. Their products with a panel then stay in the L1 cache until the solve reads them.
const SHALLOW_ROWS: usize = 24;
/// Planes with more coordinates than this load from slower memory, so they use `DEEP_ROWS` rows to amortise that.
const SHALLOW_DEPTH: usize = 128;
const DEEP_ROWS: usize = 96;

/// The examples' jets, interleaved so that each SIMD lane holds one: `[panel][slab][depth][lane]`.
pub(super) struct Panels {
    slabs: usize,
    /// The number of coordinates in a row, including the padding.
    depth: usize,
    values: Aligned<f32>,
    heights: Aligned<f32>,
}

impl Panels {
    /// Allocates zeroed panels for `len` jets of the same size as `jets`.
    pub fn like(jets: &ProjectedPlanes, len: usize) -> Result<Self> {
        let (len, slabs, depth) = (len.next_multiple_of(panel_width::<f32>()), jets.slabs, jets.stride());
        Ok(Self { slabs, depth, values: Aligned::zeroed(len * slabs * depth)?, heights: Aligned::zeroed(len)? })
    }

    pub fn of(jets: &ProjectedPlanes) -> Result<Self> {
        let mut panels = Self::like(jets, jets.len())?;
        panels.fill(&(0..jets.len()).map(|at| (jets, at)).collect::<Vec<_>>());
        Ok(panels)
    }

    /// The number of jets, with the padding.
    pub fn capacity(&self) -> usize {
        self.heights.len()
    }

    /// Copies these jets, each given as a set and an index in it, to the start of the panels.
    pub fn fill(&mut self, sources: &[(&ProjectedPlanes, usize)]) {
        self.heights.iter_mut().zip(sources).for_each(|(height, &(jets, at))| *height = jets.heights[at]);
        let width = panel_width::<f32>();
        let panels = self.values.chunks_exact_mut(width * self.slabs * self.depth);
        for (panel, sources) in panels.zip(sources.chunks(width)) {
            let jets: Vec<&[[f32; 4]]> =
                sources.iter().map(|&(jets, at)| jets.values_of(at..at + 1).as_chunks().0).collect();
            // Fill four rows at a time. They stay in the cache, whereas a whole jet's rows would evict each other.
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

/// Computes bounds. It owns one thread's scratch memory for the products and the solve.
#[derive(Default)]
pub(super) struct Bounder {
    scratch: Option<Aligned<f32>>,
}

impl Bounder {
    /// Writes a bound for each query in `which` against each position in the panels. `bounds` gets one row for each
    /// query, and its rows start `stride` apart.
    pub fn run(
        &mut self,
        (queries, which): (&ProjectedPlanes, Range<usize>),
        examples: &Panels,
        (bounds, stride): (&mut [f32], usize),
    ) -> Result<()> {
        let width = panel_width::<f32>();
        let together = (if queries.depth <= SHALLOW_DEPTH { SHALLOW_ROWS } else { DEEP_ROWS } / queries.slabs).max(1);
        let columns = examples.slabs * width;
        let lens = [together * queries.slabs * columns, examples.slabs * columns];
        let scratch = match self.scratch.take().filter(|scratch| scratch.len() >= lens[0] + lens[1]) {
            Some(scratch) => self.scratch.insert(scratch),
            None => self.scratch.insert(Aligned::zeroed(lens[0] + lens[1])?),
        };
        let (products, gram) = scratch.split_at_mut(lens[0]);
        for (at, panel) in examples.values.chunks_exact(columns * examples.depth).enumerate() {
            for first in which.clone().step_by(together) {
                let some = first..which.end.min(first + together);
                let rows = some.len() * queries.slabs;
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
                    slabs: [queries.slabs, examples.slabs],
                    margin: queries.margin,
                    products,
                    query_heights: &queries.heights[some],
                    example_heights: &examples.heights[at * width..][..width],
                    bounds: &mut bounds[(first - which.start) * stride + at * width..],
                    stride,
                    gram,
                });
            }
        }
        Ok(())
    }
}
