//! The GPU's [`Engine`]: it keeps the tensors on the device, and compiles and runs passes there.

use super::context::{Gpu, Kind};
use super::launch::{InFlight, SUBMISSION_FLOPS, time_each};
use super::plan::{Kernel, Plan, Problem, direction_widths};
use super::queue::{Dispatch, Queue, Uniforms};
use super::tables::{TableLayout, Tables};
use super::tensors::TensorLayout;
use super::tile::{Tile, Tiles};
use super::tuning::TuningDelay;
use crate::Result;
use crate::backend::{Engine, Minibatch, PassId, Reuse, Stage, Store, Terms};
use crate::error::ensure;
use crate::op::{Examples, Pass, Tensor, Update};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

/// The most f32 values in all the buffers of one block. A larger batch is split into several blocks.
const MOST_BLOCK_LEN: usize = 192 << 20;
/// The same limit for a pass whose outputs are read back. Its batch is a whole data set, not a size the user chose.
const MOST_READ_BLOCK_LEN: usize = 32 << 20;
/// The cost of the update for each parameter: its memory traffic takes about as long as this many FLOPs.
const UPDATE_FLOPS: u64 = 200;

struct Loaded {
    pass: Pass,
    block: usize,
    plan: Plan,
    tables: Tables,
    jets: wgpu::Buffer,
    terms: wgpu::Buffer,
    dispatches: Arc<[Dispatch]>,
    /// Decides when to tune the pass. It is `None` once every product's best tile is known.
    patience: Option<TuningDelay>,
}

pub(crate) struct GpuEngine {
    gpu: Arc<Gpu>,
    tile: Option<Tile>,
    tensors: TensorLayout,
    /// The tensors' values and the optimiser's two moments, in the order of [`Store`].
    stores: [wgpu::Buffer; 3],
    transposes: wgpu::Buffer,
    gradient: wgpu::Buffer,
    /// `slots` is the number of gradient slots allocated. `filled` counts, for each tensor, those with a partial sum.
    slots: usize,
    filled: Vec<usize>,
    passes: Vec<Loaded>,
    update: Arc<[Dispatch]>,
    queue: Queue,
    in_flight: InFlight,
}

impl GpuEngine {
    pub fn new(gpu: &Arc<Gpu>, tensors: &[Tensor], tile: Option<Tile>) -> Result<Self> {
        gpu.guard(|| {
            let layout = TensorLayout::new(tensors, gpu.binding_len());
            let (len, gradient) = (layout.layout.len, gpu.storage(0)?);
            let mut engine = Self {
                gpu: Arc::clone(gpu),
                tile,
                stores: [gpu.storage(len)?, gpu.storage(len)?, gpu.storage(len)?],
                transposes: gpu.storage(layout.transposes_len)?,
                tensors: layout,
                queue: Queue::new(gpu, &gradient)?,
                gradient,
                slots: 0,
                filled: vec![0; tensors.len()],
                passes: Vec::new(),
                update: [].into(),
                in_flight: InFlight::default(),
            };
            engine.upload(Store::Values, tensors.iter().flat_map(|tensor| &tensor.values).copied())?;
            Ok(engine)
        })
    }

    fn guard<T>(&mut self, work: impl FnOnce(&mut Self, &Gpu) -> Result<T>) -> Result<T> {
        let gpu = Arc::clone(&self.gpu);
        gpu.guard(|| work(self, &gpu))
    }

    /// Plans a pass with `tile` wherever it applies, or else with the fastest known tiles. A forced tile wins.
    fn plan(&self, pass: &Pass, tables: &TableLayout, block: usize, tile: Option<Tile>) -> Plan {
        let preferred = |shape: &str| tile.or_else(|| self.gpu.best_tile(shape));
        let tiles = self.tile.map_or(Tiles::Preferred(&preferred), Tiles::Forced);
        Problem::new(pass, (&self.tensors, tables), block, self.gpu.capacity, tiles).plan()
    }

    /// The largest block size that splits the batch into near-equal blocks and fits the device's limits.
    fn block_size(&self, pass: &Pass, tables: &TableLayout, batch: usize) -> Result<usize> {
        let binding_len = self.gpu.binding_len();
        let most_len = binding_len.min(if pass.outputs.is_empty() { MOST_BLOCK_LEN } else { MOST_READ_BLOCK_LEN });
        let mut most = self.queue.most_listed.saturating_sub(self.filled.len()).max(1);
        loop {
            let block = batch.div_ceil(batch.div_ceil(most));
            let plan = self.plan(pass, tables, block, None);
            let can_loop = plan.kernels.iter().all(|kernel| self.gpu.can_loop(kernel.iterations));
            let longest = plan.kernels.iter().map(|kernel| kernel.flops).max().unwrap_or(0);
            let excesses = [
                4.0 * plan.jets_len as f64 / most_len as f64,
                tables.len(block) as f64 / most_len as f64,
                longest as f64 * block as f64 / SUBMISSION_FLOPS as f64,
                if can_loop { 1.0 } else { 2.0 },
            ];
            let excess = excesses.into_iter().fold(1.0, f64::max);
            if excess == 1.0 || block == 1 {
                ensure!(can_loop, Device, "this network is too wide for a software adapter; use the CPU");
                return Ok(block);
            }
            most = ((block as f64 / excess) as usize).clamp(1, block - 1);
        }
    }

    /// Compiles kernels, and binds each to its settings and to these buffers.
    fn dispatches(&self, kernels: &[(&Kernel, &[(&wgpu::Buffer, Kind)])]) -> Result<Vec<Dispatch>> {
        let mut bound = Vec::new();
        for (kernel, buffers) in kernels {
            let shader = kernel.source.shader()?;
            let settings = self.gpu.uniform(&shader.settings);
            bound.push((shader, self.gpu.bind(&[&[(&settings, Kind::Uniform)], *buffers].concat())));
        }
        let layouts: Vec<_> = bound.iter().map(|(_, (_, layout))| [&self.queue.layout, layout]).collect();
        let shaders: Vec<_> = bound.iter().zip(&layouts).map(|((shader, _), layouts)| (shader, &layouts[..])).collect();
        let pipelines = self.gpu.compile(&shaders)?;
        let dispatch = |((pipeline, (_, (buffers, _))), (kernel, _)): ((_, (_, (_, _))), &(&Kernel, _))| Dispatch {
            pipeline,
            buffers,
            grid: kernel.grid,
            flops: kernel.flops,
        };
        Ok(pipelines.into_iter().zip(bound).zip(kernels).map(dispatch).collect())
    }

    /// The buffers of bind group 1, as `shaders/shared/block.wgsl` and `terms.wgsl` declare them.
    fn pass_buffers<'a>(&'a self, loaded: &'a Loaded) -> [(&'a wgpu::Buffer, Kind); 5] {
        let [tensors, transposes, tables] =
            [&self.stores[0], &self.transposes, &loaded.tables.buffer].map(|one| (one, Kind::Read));
        [tensors, transposes, tables, (&loaded.jets, Kind::Write), (&loaded.terms, Kind::Write)]
    }

    fn update_kernel(&self) -> Kernel {
        Kernel { flops: UPDATE_FLOPS * self.tensors.layout.len as u64, ..self.tensors.update(self.slots) }
    }

    /// Compiles a pass's kernels together with the update kernel.
    fn compile(&mut self, id: PassId) -> Result<()> {
        let (loaded, [values, first, second]) = (&self.passes[id], &self.stores);
        let buffers = self.pass_buffers(loaded);
        let updated = [values, &self.transposes, first, second].map(|buffer| (buffer, Kind::Write));
        let update = (self.slots > 0).then(|| self.update_kernel());
        let mut kernels: Vec<_> = loaded.plan.kernels.iter().map(|kernel| (kernel, &buffers[..])).collect();
        kernels.extend(update.iter().map(|kernel| (kernel, &updated[..])));
        let mut dispatches = self.dispatches(&kernels)?;
        self.update = dispatches.split_off(loaded.plan.kernels.len()).into();
        self.passes[id].dispatches = dispatches.into();
        Ok(())
    }

    /// Grows the gradient buffer to this many slots, and keeps the contents of the existing ones.
    fn grow_gradient(&mut self, gpu: &Gpu, slots: usize) -> Result<()> {
        if slots > self.slots {
            self.flush()?;
            let grown = gpu.storage(slots * self.tensors.layout.len)?;
            gpu.submit(|encoder| encoder.copy_buffer_to_buffer(&self.gradient, 0, &grown, 0, None));
            (self.queue, self.gradient, self.slots) = (Queue::new(gpu, &grown)?, grown, slots);
        }
        Ok(())
    }

    /// The shapes of a pass's products whose best tile is not yet known, each with the index of its kernel.
    fn untuned<'a>(&self, plan: &'a Plan) -> BTreeMap<&'a str, usize> {
        let shapes = plan.kernels.iter().zip(0..).filter_map(|(kernel, at)| Some((kernel.tiled.as_deref()?, at)));
        shapes.filter(|(shape, _)| self.tile.is_none() && self.gpu.best_tile(shape).is_none()).collect()
    }

    /// Times a pass's products with every tile, and recompiles it with the fastest. No gradient may be pending, because
    /// the timing runs overwrite it.
    fn tune_pass(&mut self, gpu: &Gpu, id: PassId) -> Result<()> {
        self.flush()?;
        let loaded = &self.passes[id];
        let (pass, tables, block) = (&loaded.pass, &loaded.tables.layout, loaded.block);
        let (plans, buffers) =
            (Tile::CHOICES.map(|tile| self.plan(pass, tables, block, Some(tile))), self.pass_buffers(loaded));
        let mut trials = Vec::new();
        for (shape, at) in self.untuned(&loaded.plan) {
            let mut candidates: Vec<_> =
                Tile::CHOICES.into_iter().zip(plans.iter().map(|plan| &plan.kernels[at])).collect();
            // Several tiles may give the same kernel once they are shrunk to fit the product.
            candidates.dedup_by(|one, other| one.1.source == other.1.source);
            let kernels: Vec<_> = candidates.iter().map(|&(_, kernel)| (kernel, &buffers[..])).collect();
            let tiles: Vec<Tile> = candidates.iter().map(|&(tile, _)| tile).collect();
            trials.push((shape.to_string(), tiles, Arc::from(self.dispatches(&kernels)?)));
        }
        for (shape, tiles, dispatches) in trials {
            let rows = (0..block).map(|at| [(at % self.passes[id].tables.rows) as u32, 0]);
            self.queue.push(&dispatches, Uniforms::default(), rows, &self.filled);
            self.queue.drain(gpu, |launches| {
                gpu.find_best_tile(&shape, &tiles.into_iter().zip(launches.iter().copied()).collect::<Vec<_>>())
            })?;
        }
        let loaded = &self.passes[id];
        let plan = self.plan(&loaded.pass, &loaded.tables.layout, block, None);
        (self.passes[id].plan, self.passes[id].patience) = (plan, None);
        self.compile(id)
    }

    fn tune_where(&mut self, is_due: impl Fn(&TuningDelay) -> bool) -> Result<()> {
        for id in 0..self.passes.len() {
            if self.passes[id].patience.as_ref().is_some_and(&is_due) && self.filled.iter().all(|&slots| slots == 0) {
                self.guard(|engine, gpu| engine.tune_pass(gpu, id))?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.guard(|engine, gpu| {
            engine.passes.iter_mut().try_for_each(|loaded| loaded.tables.send(gpu))?;
            engine.queue.drain(gpu, |launches| engine.in_flight.submit(gpu, launches))
        })
    }

    fn push_block(&mut self, id: PassId, block: Minibatch, batch: usize) -> Result<()> {
        self.tune_where(TuningDelay::is_over)?;
        let count = block.rows.len();
        if !(self.queue.has_room(count + self.filled.len()) && self.passes[id].tables.has_room(count)) {
            self.flush()?;
        }
        let loaded = &mut self.passes[id];
        let uniforms = Uniforms { key: block.key.0, scale: 1.0 / batch as f32, ..Uniforms::default() };
        self.queue.push(&loaded.dispatches, uniforms, loaded.tables.place(block), &self.filled);
        self.filled.iter_mut().zip(&loaded.plan.filled).for_each(|(filled, &slots)| *filled = slots.max(*filled));
        loaded.patience.iter_mut().for_each(TuningDelay::count_run);
        Ok(())
    }

    fn download(&mut self, buffer: &wgpu::Buffer, range: std::ops::Range<usize>) -> Result<Vec<f32>> {
        self.flush()?;
        self.gpu.guard(|| self.gpu.download(buffer, range))
    }

    fn upload(&mut self, store: Store, values: impl Iterator<Item = f32>) -> Result<()> {
        self.flush()?;
        let mut flat = vec![0.0; self.tensors.layout.len];
        self.tensors.layout.scatter(values, &mut flat);
        self.guard(|engine, gpu| {
            if let Store::Values = store {
                gpu.upload(&engine.transposes, 0, &engine.tensors.transpose(&flat))?;
            }
            gpu.upload(&engine.stores[store as usize], 0, &flat)
        })
    }

    /// Runs the queued launches, and times each one.
    fn time_pushed(&mut self) -> Result<Vec<Option<f64>>> {
        self.guard(|engine, gpu| {
            engine.passes.iter_mut().try_for_each(|loaded| loaded.tables.send(gpu))?;
            engine.queue.drain(gpu, |launches| time_each(gpu, launches))
        })
    }
}

impl Engine for GpuEngine {
    fn load(&mut self, pass: Pass, examples: &Examples, batch: usize, reuse: Reuse) -> Result<PassId> {
        let layout = TableLayout::new(examples, direction_widths(&pass, examples));
        let block = self.block_size(&pass, &layout, batch)?;
        self.guard(|engine, gpu| {
            let tables = Tables::new(gpu, layout, examples, block, reuse)?;
            let plan = engine.plan(&pass, &tables.layout, block, None);
            let with_terms = plan.kernels.iter().filter(|kernel| kernel.has_terms);
            let terms = gpu.storage(4 * with_terms.map(|kernel| kernel.grid.workgroups(block)).max().unwrap_or(0))?;
            let jets = gpu.storage(plan.jets_len.saturating_mul(4))?;
            engine.grow_gradient(gpu, plan.filled.iter().copied().max().unwrap_or(0))?;
            let (id, began, is_tuned) = (engine.passes.len(), Instant::now(), engine.untuned(&plan).is_empty());
            engine.passes.push(Loaded {
                pass,
                block,
                plan,
                tables,
                jets,
                terms,
                dispatches: [].into(),
                patience: None,
            });
            engine.compile(id)?;
            engine.passes[id].patience = (!is_tuned).then(|| TuningDelay::new(began));
            Ok(id)
        })
    }

    fn tune(&mut self) -> Result<()> {
        self.tune_where(|_| true)
    }

    fn run(&mut self, id: PassId, batch: Minibatch) -> Result<()> {
        batch.chunks(self.passes[id].block).try_for_each(|block| self.push_block(id, block, batch.rows.len()))
    }

    fn collect(&mut self, id: PassId, batch: Minibatch) -> Result<Vec<Vec<f32>>> {
        let mut results = vec![Vec::new(); self.passes[id].pass.outputs.len()];
        for block in batch.chunks(self.passes[id].block) {
            self.push_block(id, block, batch.rows.len())?;
            for (at, result) in results.iter_mut().enumerate() {
                let Loaded { pass, plan, jets, .. } = &self.passes[id];
                let (output, start) = (pass.outputs[at], 4 * plan.starts[pass.outputs[at].buffer]);
                let (buffer, jets) = (pass.buffers[output.buffer], jets.clone());
                let stride = buffer.width.next_multiple_of(4);
                let values = self.download(&jets, start..start + block.rows.len() * buffer.slabs * stride)?;
                for jet in values.chunks_exact(buffer.slabs * stride) {
                    output
                        .slabs
                        .range()
                        .for_each(|slab| result.extend_from_slice(&jet[slab * stride..][..buffer.width]));
                }
            }
        }
        Ok(results)
    }

    fn update(&mut self, update: Update) -> Result<()> {
        if !self.queue.has_room(self.filled.len()) {
            self.flush()?;
        }
        self.queue.push(&self.update, update.into(), std::iter::empty(), &self.filled);
        self.filled.fill(0);
        Ok(())
    }

    fn profile(&mut self, id: PassId, batch: Minibatch, update: Update) -> Result<Vec<Stage>> {
        self.flush()?;
        let block = batch.chunks(self.passes[id].block).next().expect("a batch is never empty");
        self.push_block(id, block, batch.rows.len())?;
        let mut times = self.time_pushed()?;
        self.update(update)?;
        times.extend(self.time_pushed()?);
        let describe = |(kernel, seconds): (&Kernel, _)| {
            let (shader, operations) = (kernel.source.shader()?, kernel.operations.clone());
            Ok(Stage {
                name: if operations.iter().all(|&name| name == operations[0]) { operations[0] } else { shader.name },
                operations,
                examples: block.rows.len(),
                seconds,
                workgroups: Some(kernel.grid.workgroups(block.rows.len())),
                bytes: Some(kernel.bytes),
                wgsl: Some(shader.text),
            })
        };
        self.passes[id].plan.kernels.iter().chain([&self.update_kernel()]).zip(times).map(describe).collect()
    }

    fn take_terms(&mut self) -> Result<Terms> {
        let mut sum = Terms::default();
        for terms in self.passes.iter().map(|loaded| loaded.terms.clone()).collect::<Vec<_>>() {
            for entry in self.download(&terms, 0..terms.size() as usize / 4)?.as_chunks::<4>().0 {
                sum =
                    sum.plus(1.0, Terms { fit: entry[0].into(), penalty: entry[1].into(), objective: entry[2].into() });
            }
            self.gpu.guard(|| Ok(self.gpu.submit(|encoder| encoder.clear_buffer(&terms, 0, None))))?;
        }
        Ok(sum)
    }

    fn take_gradient(&mut self) -> Result<Vec<f64>> {
        let slots = self.download(&self.gradient.clone(), 0..self.slots * self.tensors.layout.len)?;
        let sum = self.tensors.sum_gradient(&slots, &self.filled);
        self.filled.fill(0);
        Ok(self.tensors.layout.gather(|at| sum[at]))
    }

    fn store_len(&self) -> usize {
        self.tensors.layout.count()
    }

    fn read_pieces(&mut self, store: Store, take: &mut dyn FnMut(&[f64]) -> Result<()>) -> Result<()> {
        let flat = self.download(&self.stores[store as usize].clone(), 0..self.tensors.layout.len)?;
        self.tensors.layout.gather_pieces(|at| flat[at].into(), take)
    }

    fn write_from(&mut self, store: Store, values: &mut dyn Iterator<Item = f64>) -> Result<()> {
        self.upload(store, values.map(|value| value as f32))
    }
}
