//! Computes a lower bound for every pair on a GPU, one page of queries against one page of examples at a time.

use super::frame::ProjectedPlanes;
use super::shortlist::{LANES, Shortlist};
use crate::Result;
use crate::backend::gpu::context::Kind::{Read, Write};
use crate::backend::gpu::launch::{InFlight, Launch, SUBMISSION_FLOPS};
use crate::backend::gpu::shader::Source;
use crate::backend::gpu::tile::{ProductShape, Tiles, Tiling};
use crate::backend::gpu::tuning::TuningDelay;
use crate::backend::gpu::{Gpu, Tile};
use crate::error::ensure;
use std::ops::Range;
use std::time::Instant;

/// The most dot products between two pages. That is enough to occupy a large GPU, and few enough to fit in its cache.
const PRODUCTS_LEN: usize = 8 << 20;
/// The most queries in a page.
const MOST_QUERIES: usize = 2048;
/// With up to this many slabs on each side, the solve is unrolled and stays in registers.
const MOST_UNROLLED: usize = 12;
/// The most slabs on each side. On some adapters, a thread cannot finish a larger solve.
pub(super) const MOST_SLABS: usize = 29;

/// A page of jets in device memory.
pub(super) struct Page {
    len: usize,
    values: wgpu::Buffer,
    /// Laid out as `Page` in `shaders/kernels/shortlist.wgsl`.
    heights: wgpu::Buffer,
}

impl Page {
    /// Uploads the range `which` of `jets`. `first` is the index, in the whole set, of the first of all the `jets`.
    fn new(gpu: &Gpu, jets: &ProjectedPlanes, which: Range<usize>, first: usize) -> Result<Self> {
        let filled = |values: &[f32]| {
            let buffer = gpu.storage(values.len())?;
            gpu.upload(&buffer, 0, values).map(|()| buffer)
        };
        let header = [first + which.start, which.len()].map(|number| f32::from_bits(number as u32));
        let heights = filled(&[&header, &jets.heights[which.clone()]].concat())?;
        Ok(Self { len: which.len(), values: filled(jets.values_of(which))?, heights })
    }

    /// Uploads `jets` in pages of at most `len`. `first` is the index of the first of them among all the examples.
    pub fn all(gpu: &Gpu, jets: &ProjectedPlanes, first: usize, len: usize) -> Result<Vec<Self>> {
        let starts = (0..jets.len()).step_by(len);
        gpu.guard(|| starts.map(|start| Self::new(gpu, jets, start..jets.len().min(start + len), first)).collect())
    }
}

/// The most jets of this size, up to `wanted`, that one binding holds.
pub(super) fn page_len(gpu: &Gpu, slabs: usize, depth: usize, wanted: usize) -> usize {
    wanted.min(gpu.binding_len() / (slabs * depth.next_multiple_of(4).max(MOST_SLABS))).max(1)
}

/// The sizes that are compiled into the kernels.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// The number of slabs in a query's jet and in an example's.
    pub slabs: [usize; 2],
    /// The most jets in a page of queries and of examples.
    pub pages: [usize; 2],
    pub depth: usize,
    pub margin: f32,
    /// The entries in each lane's list.
    pub kept: usize,
}

impl Sizes {
    /// Makes the query pages as large as the memory and submission limits allow, given the example pages' size.
    pub fn with_query_page(mut self, gpu: &Gpu) -> Self {
        let len = PRODUCTS_LEN.min(gpu.binding_len());
        let fitting = len / (self.slabs[0] * self.columns()).max(Shortlist::len(self.kept));
        let brief = (SUBMISSION_FLOPS / self.query_flops()) as usize;
        self.pages[0] = page_len(gpu, self.slabs[0], self.depth, fitting.min(brief).min(MOST_QUERIES));
        self
    }

    fn columns(self) -> usize {
        self.slabs[1] * self.pages[1].next_multiple_of(4)
    }

    /// The floating-point operations in one query's products with a page of examples.
    fn query_flops(self) -> u64 {
        2 * (self.slabs[0] * self.columns()) as u64 * self.depth as u64
    }

    fn shape(self) -> ProductShape {
        let results = vec![[self.pages[0] * self.slabs[0], self.columns()]];
        ProductShape { results, depth: self.depth, joined: 4, slots: 1, along_depth: [true; 2] }
    }

    fn solved(self) -> usize {
        if self.slabs[0] == 1 { 1 } else { self.slabs[1] }
    }

    fn describe(self, source: Source) -> Source {
        source
            .with("QUERY_SLABS", self.slabs[0])
            .with("EXAMPLE_SLABS", self.slabs[1])
            .with("EXAMPLES", self.pages[1].next_multiple_of(4))
    }

    fn pair_products(self, tiling: Tiling) -> Source {
        self.describe(tiling.describe(Source::new("kernels/pair_products")))
            .with("QUERIES", self.pages[0])
            .with("QUADS", self.depth.div_ceil(4))
            .with("TILES_ACROSS", tiling.tiles_across(self.columns()))
    }

    /// The launch of `pair_products` for a page of this many queries.
    fn launch<'a>(
        self,
        pipeline: &'a wgpu::ComputePipeline,
        tiling: Tiling,
        groups: [&'a wgpu::BindGroup; 3],
        queries: usize,
    ) -> Launch<'a> {
        let workgroups = tiling.count([queries * self.slabs[0], self.columns()]);
        Launch {
            pipeline,
            groups: groups.map(Some),
            offset: None,
            workgroups,
            flops: queries as u64 * self.query_flops(),
        }
    }

    fn shortlist(self) -> Source {
        self.describe(Source::new("kernels/shortlist"))
            .with("SOLVED", self.solved())
            .with("MARGIN", self.margin)
            .with("THREADS", LANES)
            .with("LANES", LANES)
            .with("KEPT", self.kept)
            .keeping_loops(self.slabs.iter().any(|&slabs| slabs > MOST_UNROLLED))
    }

    /// Roughly the most loop iterations that one thread runs.
    fn iterations(self) -> usize {
        let is_rolled = self.slabs.iter().any(|&slabs| slabs > MOST_UNROLLED);
        let solve = if is_rolled { (self.slabs[0] + self.solved()) * self.solved().pow(2) + self.slabs[1] } else { 0 };
        (self.pages[1].div_ceil(LANES) * (solve + self.kept)).max(self.depth)
    }
}

/// A page of queries on the device.
struct Queries {
    len: usize,
    lists: wgpu::Buffer,
    bindings: wgpu::BindGroup,
}

/// Builds the shortlists of some queries on a GPU, from the pages of examples that are passed to [`Screen::show`].
pub(super) struct Screen<'a> {
    gpu: &'a Gpu,
    sizes: Sizes,
    layouts: [wgpu::BindGroupLayout; 3],
    tiling: Tiling,
    /// `pair_products` and `shortlist`.
    pipelines: Vec<wgpu::ComputePipeline>,
    products: wgpu::BindGroup,
    queries: Vec<Queries>,
    in_flight: InFlight,
    /// Decides when to tune the product. It is `None` once the best tile is known, or if a tile is forced.
    patience: Option<TuningDelay>,
}

impl<'a> Screen<'a> {
    pub fn new(gpu: &'a Gpu, sizes: Sizes, tile: Option<Tile>, queries: &[ProjectedPlanes]) -> Result<Self> {
        ensure!(
            gpu.can_loop(sizes.iterations()),
            Device,
            "{} cannot run loops as long as these inputs and tangents need; use the CPU",
            gpu.name
        );
        let (shape, began) = (sizes.shape(), Instant::now());
        let best = gpu.best_tile(&shape.name());
        let tiling = shape.tiling(gpu.capacity, tile.map_or(Tiles::Preferred(&|_| best), Tiles::Forced));
        gpu.guard(|| {
            let (products, last) = gpu.bind(&[(&gpu.storage(shape.results[0].iter().product())?, Write)]);
            let layouts = [gpu.layout([Read, Read, Write].into_iter()), gpu.layout([Read, Read].into_iter()), last];
            let pipelines = compile(gpu, &layouts, [sizes.pair_products(tiling), sizes.shortlist()])?;
            let patience = tile.or(best).is_none().then(|| TuningDelay::new(began));
            let upload = |jets: &ProjectedPlanes| {
                let page = Page::new(gpu, jets, 0..jets.len(), 0)?;
                let lists = gpu.storage(page.len * Shortlist::len(sizes.kept))?;
                let (bindings, _) = gpu.bind(&[(&page.values, Read), (&page.heights, Read), (&lists, Write)]);
                Ok(Queries { len: page.len, lists, bindings })
            };
            let (queries, in_flight) = (queries.iter().map(upload).collect::<Result<_>>()?, InFlight::default());
            Ok(Self { gpu, sizes, layouts, tiling, pipelines, products, queries, in_flight, patience })
        })
    }

    /// Computes every query's bounds against a page of examples, and merges them into its shortlist.
    pub fn show(&mut self, examples: &Page) -> Result<()> {
        let gpu = self.gpu;
        gpu.guard(|| {
            let (examples, _) = gpu.bind(&[(&examples.values, Read), (&examples.heights, Read)]);
            if self.patience.take_if(|patience| patience.is_over()).is_some() {
                self.tune(&examples)?;
            }
            let mut launches = Vec::new();
            for queries in &self.queries {
                let groups = [&queries.bindings, &examples, &self.products];
                let products = self.sizes.launch(&self.pipelines[0], self.tiling, groups, queries.len);
                // The solves take about as long as the products would at a depth of 100.
                let flops = products.flops / self.sizes.depth as u64 * 100;
                launches.extend([
                    products,
                    Launch { pipeline: &self.pipelines[1], workgroups: queries.len, flops, ..products },
                ]);
                self.patience.iter_mut().for_each(TuningDelay::count_run);
            }
            self.in_flight.submit(gpu, &launches)
        })
    }

    /// Times the products with every tile, and switches to the fastest.
    fn tune(&mut self, examples: &wgpu::BindGroup) -> Result<()> {
        let (gpu, shape, queries) = (self.gpu, self.sizes.shape(), &self.queries[0]);
        let tilings = Tile::CHOICES.map(|tile| shape.tiling(gpu.capacity, Tiles::Preferred(&|_| Some(tile))));
        let mut pipelines = compile(gpu, &self.layouts, tilings.map(|tiling| self.sizes.pair_products(tiling)))?;
        let groups = [&queries.bindings, examples, &self.products];
        let launches = pipelines
            .iter()
            .zip(tilings)
            .map(|(pipeline, tiling)| self.sizes.launch(pipeline, tiling, groups, queries.len));
        let best = gpu.find_best_tile(&shape.name(), &Tile::CHOICES.into_iter().zip(launches).collect::<Vec<_>>())?;
        (self.tiling, self.pipelines[0]) = (tilings[best], pipelines.swap_remove(best));
        Ok(())
    }

    /// Downloads each query's lowest bounds.
    pub fn finish(self) -> Result<Vec<Shortlist>> {
        let (each, mut all) = (Shortlist::len(self.sizes.kept), Vec::new());
        for Queries { len, lists, .. } in &self.queries {
            let lists = self.gpu.guard(|| self.gpu.download(lists, 0..len * each))?;
            all.extend(lists.chunks_exact(each).map(|list| Shortlist::new(bytemuck::cast_slice(list))));
        }
        Ok(all)
    }
}

fn compile(
    gpu: &Gpu,
    layouts: &[wgpu::BindGroupLayout; 3],
    sources: impl IntoIterator<Item = Source>,
) -> Result<Vec<wgpu::ComputePipeline>> {
    let (shaders, layouts) =
        (sources.into_iter().map(|source| source.shader()).collect::<Result<Vec<_>>>()?, layouts.each_ref());
    gpu.compile(&shaders.iter().map(|shader| (shader, &layouts[..])).collect::<Vec<_>>())
}
