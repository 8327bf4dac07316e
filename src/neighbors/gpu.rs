//! Bounds every pair on a GPU, a page of queries against a page of examples at a time.

use super::jets::Jets;
use super::shortlist::{LANES, Shortlist};
use crate::Result;
use crate::backend::gpu::context::Kind::{Read, Write};
use crate::backend::gpu::source::{Source, wgsl};
use crate::backend::gpu::{Gpu, Tile};
use crate::error::ensure;
use std::ops::Range;

/// The products of two pages are at most this many numbers: enough to fill a card, and few enough for its cache.
const PRODUCTS_LEN: usize = 8 << 20;
/// The most queries in a page.
const MOST_QUERIES: usize = 2048;
/// Up to this many planes a side, the solve is unrolled and stays in registers.
const MOST_UNROLLED: usize = 12;
/// A thread cannot finish a larger solve on every adapter.
pub(super) const MOST_PLANES: usize = 29;

/// Some jets on the device.
pub(super) struct Page {
    len: usize,
    values: wgpu::Buffer,
    /// `Page` in `shaders/shortlist.wgsl`.
    heights: wgpu::Buffer,
}

impl Page {
    /// `first` is the number of the first of all the `jets`.
    fn new(gpu: &Gpu, jets: &Jets, which: Range<usize>, first: usize) -> Result<Self> {
        let filled = |values: &[f32]| {
            let buffer = gpu.storage(values.len())?;
            gpu.upload(&buffer, values).map(|()| buffer)
        };
        let header = [first + which.start, which.len()].map(|number| f32::from_bits(number as u32));
        let heights = filled(&[&header, &jets.heights[which.clone()]].concat())?;
        Ok(Self { len: which.len(), values: filled(jets.values_of(which))?, heights })
    }

    /// Uploads examples from number `first` on, in pages of at most `len`.
    pub fn all(gpu: &Gpu, jets: &Jets, first: usize, len: usize) -> Result<Vec<Self>> {
        let starts = (0..jets.len()).step_by(len);
        gpu.guard(|| starts.map(|start| Self::new(gpu, jets, start..jets.len().min(start + len), first)).collect())
    }
}

/// The most jets of this size, up to `wanted`, that one binding holds.
pub(super) fn page_len(gpu: &Gpu, planes: usize, depth: usize, wanted: usize) -> usize {
    wanted.min(gpu.binding_len() / (planes * depth.next_multiple_of(4).max(MOST_PLANES))).max(1)
}

/// What the kernels have built in.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// The queries' and the examples'.
    pub planes: [usize; 2],
    /// The most jets in a page of queries and of examples.
    pub pages: [usize; 2],
    pub depth: usize,
    pub margin: f32,
    /// The entries in each lane's list.
    pub kept: usize,
}

impl Sizes {
    /// The most queries in a page, for pages of `examples`.
    pub fn with_query_page(mut self, gpu: &Gpu) -> Self {
        let len = PRODUCTS_LEN.min(gpu.binding_len());
        let fitting = len / (self.planes[0] * self.columns()).max(Shortlist::len(self.kept));
        self.pages[0] = page_len(gpu, self.planes[0], self.depth, fitting.min(MOST_QUERIES));
        self
    }

    fn columns(self) -> usize {
        self.planes[1] * self.pages[1].next_multiple_of(4)
    }

    fn solved(self) -> usize {
        if self.planes[0] == 1 { 1 } else { self.planes[1] }
    }

    fn describe(self, source: Source) -> Source {
        source
            .with("QUERY_PLANES", self.planes[0])
            .with("EXAMPLE_PLANES", self.planes[1])
            .with("EXAMPLES", self.pages[1].next_multiple_of(4))
    }

    fn pair_products(self, tile: Tile) -> String {
        self.describe(tile.describe(wgsl!("product"; "pair_products"), self.depth, 1))
            .with("THREADS", tile.threads())
            .with("QUERIES", self.pages[0])
            .with("STRIDE", self.depth.div_ceil(4))
            .text()
    }

    fn shortlist(self) -> String {
        let source = self
            .describe(wgsl!(; "shortlist"))
            .with("SOLVED", self.solved())
            .with("MARGIN", self.margin)
            .with("LANES", LANES)
            .with("KEPT", self.kept);
        if self.planes.iter().all(|&planes| planes <= MOST_UNROLLED) { source.text() } else { source.rolled_text() }
    }

    /// Roughly the most loop iterations that one thread runs.
    fn iterations(self) -> usize {
        let is_rolled = self.planes.iter().any(|&planes| planes > MOST_UNROLLED);
        let solve =
            if is_rolled { (self.planes[0] + self.solved()) * self.solved().pow(2) + self.planes[1] } else { 0 };
        (self.pages[1].div_ceil(LANES) * (solve + self.kept)).max(self.depth)
    }
}

/// Runs the kernels for some queries, over whatever pages of examples it is shown.
pub(super) struct Screen<'a> {
    gpu: &'a Gpu,
    sizes: Sizes,
    tile: Tile,
    pipelines: [wgpu::ComputePipeline; 2],
    products: wgpu::BindGroup,
    /// Each page's length, its lists, and its bindings.
    queries: Vec<(usize, wgpu::Buffer, wgpu::BindGroup)>,
    /// At most this submission and the next are in flight.
    running: Option<wgpu::SubmissionIndex>,
}

impl<'a> Screen<'a> {
    pub fn new(gpu: &'a Gpu, sizes: Sizes, tile: Option<Tile>, queries: &[Jets]) -> Result<Self> {
        ensure!(
            gpu.can_loop(sizes.iterations()),
            Device,
            "{} cannot run loops as long as these inputs and tangents need; use the CPU",
            gpu.name
        );
        let (rows, columns) = (sizes.pages[0] * sizes.planes[0], sizes.columns());
        let fit = |tile: Tile| tile.fitted(rows.next_multiple_of(4), columns, 1);
        let tile = tile.map_or_else(|| Tile::choose(fit, |tile| tile.count(rows, columns)), fit);
        gpu.guard(|| {
            let (products, last) = gpu.bind(&[(&gpu.storage(rows * columns)?, Write)]);
            let [first, second] =
                [&[Read, Read, Write][..], &[Read, Read]].map(|kinds| gpu.layout(kinds.iter().copied()));
            let groups = [Some(&first), Some(&second), Some(&last)];
            let pipelines = [("pair_products", sizes.pair_products(tile)), ("shortlist", sizes.shortlist())]
                .map(|(name, text)| gpu.pipeline(name, &text, &groups));
            let upload = |jets: &Jets| {
                let page = Page::new(gpu, jets, 0..jets.len(), 0)?;
                let lists = gpu.storage(page.len * Shortlist::len(sizes.kept))?;
                let (bindings, _) = gpu.bind(&[(&page.values, Read), (&page.heights, Read), (&lists, Write)]);
                Ok((page.len, lists, bindings))
            };
            let queries = queries.iter().map(upload).collect::<Result<_>>()?;
            Ok(Self { gpu, sizes, tile, pipelines, products, queries, running: None })
        })
    }

    /// Bounds every query against a page of examples.
    pub fn show(&mut self, examples: &Page) -> Result<()> {
        let Self { gpu, sizes, tile, .. } = *self;
        gpu.guard(|| {
            let (examples, _) = gpu.bind(&[(&examples.values, Read), (&examples.heights, Read)]);
            let submitted = gpu.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_bind_group(1, &examples, &[]);
                pass.set_bind_group(2, &self.products, &[]);
                for (len, _, queries) in &self.queries {
                    pass.set_bind_group(0, queries, &[]);
                    pass.set_pipeline(&self.pipelines[0]);
                    let down = (len * sizes.planes[0]).div_ceil(tile.height());
                    pass.dispatch_workgroups(tile.tiles_across(sizes.columns()) as u32, down as u32, 1);
                    pass.set_pipeline(&self.pipelines[1]);
                    pass.dispatch_workgroups(*len as u32, 1, 1);
                }
            });
            std::mem::replace(&mut self.running, submitted).map_or(Ok(()), |earlier| gpu.wait(Some(earlier)))
        })
    }

    /// Each query's lowest bounds.
    pub fn finish(self) -> Result<Vec<Shortlist>> {
        let (each, mut all) = (Shortlist::len(self.sizes.kept), Vec::new());
        for (len, lists, _) in &self.queries {
            let lists = self.gpu.guard(|| self.gpu.download(lists, 0..len * each))?;
            all.extend(lists.chunks_exact(each).map(|list| Shortlist::new(bytemuck::cast_slice(list))));
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::gpu::source::assert_portable;

    #[test]
    fn the_kernels_translate_for_every_api() {
        for planes in [[1, 1], [1, 8], [8, 1], [8, 8], [3, 20]] {
            let sizes = Sizes { planes, pages: [256, 512], depth: 126, margin: 1e-4, kept: 4 };
            assert_portable(&sizes.pair_products(Tile::CHOICES[0]));
            assert_portable(&sizes.shortlist());
        }
    }
}
