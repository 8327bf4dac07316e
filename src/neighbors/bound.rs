//! Lower bounds on squared distances, for blocks of pairs on the CPU: a matrix product, and then a small solve.

use super::frame::ProjectedPlanes;
use super::solve::Solve;
use crate::Result;
use crate::math::Aligned;
use crate::math::product::{Left, Product, Steps, panel_width};
use std::ops::Range;

/// The products of this many query rows with a panel stay in the first-level cache until they are used.
const SHALLOW_ROWS: usize = 24;
/// ProjectedPlanes deeper than this come from further away, which takes more rows to repay.
const SHALLOW_DEPTH: usize = 128;
const DEEP_ROWS: usize = 96;

/// Examples' jets side by side, one in each vector lane: `[panel][slab][depth][lane]`.
pub(super) struct Panels {
    slabs: usize,
    /// With the padding.
    depth: usize,
    values: Aligned<f32>,
    heights: Aligned<f32>,
}

impl Panels {
    /// Room for `len` jets like these.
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

    /// Copies these jets into the first places.
    pub fn fill(&mut self, sources: &[(&ProjectedPlanes, usize)]) {
        self.heights.iter_mut().zip(sources).for_each(|(height, &(jets, at))| *height = jets.heights[at]);
        let width = panel_width::<f32>();
        let panels = self.values.chunks_exact_mut(width * self.slabs * self.depth);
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

/// One thread's room for the products and the solve.
#[derive(Default)]
pub(super) struct Bounder {
    scratch: Option<Aligned<f32>>,
}

impl Bounder {
    /// Writes a bound for each of these queries and each place in the panels. A query's bounds start `stride`
    /// after those of the one before.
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
