//! Passes and tensors on a GPU.

use super::context::{Gpu, Kind};
use super::kernel::{Access, Kernel, Resource};
use super::lower::{self, Lowering};
use super::queue::{Clock, Dispatch, Queue, SUBMISSION_FLOPS};
use super::slots::Slots;
use super::tables::{Tables, widest_row};
use super::tile::Tile;
use crate::Result;
use crate::backend::{Batch, Engine, PassId, Reuse, Stage, Store, Terms};
use crate::error::ensure;
use crate::op::{Examples, Pass, Tensor, Update};
use std::sync::Arc;

/// The most numbers in all of a block's buffers.
const MOST_BLOCK_LEN: usize = 192 << 20;
/// The same for a pass that is read back, whose batch is a whole data set and not the user's choice.
const MOST_READ_BLOCK_LEN: usize = 32 << 20;

struct Loaded {
    pass: Pass,
    block: usize,
    flops: usize,
    jets: Vec<wgpu::Buffer>,
    tables: Tables,
    terms: wgpu::Buffer,
    dispatches: Vec<Dispatch>,
    texts: Vec<String>,
}

pub(crate) struct GpuEngine {
    gpu: Arc<Gpu>,
    tile: Option<Tile>,
    shapes: Vec<Tensor>,
    slots: Slots,
    /// In the order of [`Store`].
    stores: [wgpu::Buffer; 3],
    gradient: wgpu::Buffer,
    /// Stand-ins for unused bindings, one to read and one to write.
    nothing: [wgpu::Buffer; 2],
    passes: Vec<Loaded>,
    update: Vec<Dispatch>,
    queue: Queue,
}

impl GpuEngine {
    /// For gradients that are summed over about `rows` rows at a time.
    pub fn new(gpu: &Arc<Gpu>, mut tensors: Vec<Tensor>, rows: usize, tile: Option<Tile>) -> Result<Self> {
        gpu.guard(|| {
            let slots = Slots::new(&tensors, rows, gpu.binding_len(), tile);
            let values: Vec<f64> =
                tensors.iter_mut().flat_map(|tensor| std::mem::take(&mut tensor.values)).map(f64::from).collect();
            let mut engine = Self {
                gpu: Arc::clone(gpu),
                tile,
                shapes: tensors,
                stores: [
                    gpu.storage(slots.layout.len)?,
                    gpu.storage(slots.layout.len)?,
                    gpu.storage(slots.layout.len)?,
                ],
                gradient: gpu.storage(slots.gradient_len)?,
                nothing: [gpu.storage(4)?, gpu.storage(4)?],
                slots,
                passes: Vec::new(),
                update: Vec::new(),
                queue: Queue::new(gpu)?,
            };
            engine.write(Store::Values, &values)?;
            Ok(engine)
        })
    }

    fn guard<T>(&mut self, work: impl FnOnce(&mut Self, &Gpu) -> Result<T>) -> Result<T> {
        let gpu = Arc::clone(&self.gpu);
        gpu.guard(|| work(self, &gpu))
    }

    fn compile(&self, kernel: &Kernel, loaded: Option<&Loaded>) -> Dispatch {
        let own = || loaded.expect("only a pass has buffers of its own");
        let find = |access: &Access| {
            let (resource, kind) = match *access {
                Access::Read(resource) => (resource, Kind::Read),
                Access::Write(resource) => (resource, Kind::Write),
            };
            let buffer = match resource {
                Resource::Jets(id) => &own().jets[id],
                Resource::Table(field) => &own().tables.buffers[field as usize],
                Resource::Terms => &own().terms,
                Resource::Tensors => &self.stores[0],
                Resource::FirstMoments => &self.stores[1],
                Resource::SecondMoments => &self.stores[2],
                Resource::Gradient => &self.gradient,
                Resource::Nothing => &self.nothing[usize::from(kind == Kind::Write)],
            };
            (buffer, kind)
        };
        let (buffers, layout) = self.gpu.bind(&kernel.bindings.iter().map(find).collect::<Vec<_>>());
        let pipeline = self.gpu.pipeline(kernel.name, &kernel.text, &[Some(&self.queue.layout), Some(&layout)]);
        Dispatch { name: kernel.name, pipeline, buffers, grid: kernel.grid }
    }

    /// The largest block that fits the limits, and its kernels.
    fn lower(&self, pass: &Pass, examples: &Examples, batch: usize) -> Result<(usize, Vec<Kernel>)> {
        let lens = pass.buffers.iter().map(|buffer| buffer.planes * buffer.width.next_multiple_of(4));
        let longest = lens.clone().max().unwrap_or(0).max(widest_row(examples));
        let most = (self.gpu.binding_len() / longest)
            .min(if pass.outputs.is_empty() { MOST_BLOCK_LEN } else { MOST_READ_BLOCK_LEN } / lens.sum::<usize>())
            .min(SUBMISSION_FLOPS / pass.flops(&self.shapes).max(1))
            .clamp(1, self.queue.most_places);
        let mut block = batch.div_ceil(batch.div_ceil(most));
        loop {
            let kernels = Lowering { pass, slots: &self.slots, examples, block, tile: self.tile }.kernels();
            if kernels.iter().all(|kernel| self.gpu.can_loop(kernel.iterations)) {
                return Ok((block, kernels));
            }
            ensure!(block > 1, Device, "this network is too wide for a software adapter; use the CPU");
            block = block.div_ceil(2);
        }
    }

    fn flush(&mut self, stamps: Option<&wgpu::QuerySet>) -> Result<()> {
        self.guard(|engine, gpu| {
            engine.passes.iter_mut().try_for_each(|loaded| loaded.tables.send(gpu))?;
            let dispatches = |pass: Option<PassId>| pass.map_or(&engine.update[..], |id| &engine.passes[id].dispatches);
            engine.queue.submit(gpu, dispatches, stamps)
        })
    }

    fn push(&mut self, id: PassId, block: Batch, batch: usize) -> Result<()> {
        let live = block.rows.len();
        if !(self.queue.has_room(live, live * self.passes[id].flops) && self.passes[id].tables.has_room(live)) {
            self.flush(None)?;
        }
        let loaded = &mut self.passes[id];
        let clock = Clock { key: block.key.0, live: live as u32, scale: 1.0 / batch as f32, ..Clock::default() };
        self.queue.push(Some(id), clock, loaded.tables.place(block), live * loaded.flops);
        Ok(())
    }

    fn take(&mut self, buffer: wgpu::Buffer) -> Result<Vec<f32>> {
        self.flush(None)?;
        self.guard(|_, gpu| {
            let values = gpu.download(&buffer, 0..buffer.size() as usize / 4)?;
            gpu.submit(|encoder| encoder.clear_buffer(&buffer, 0, None));
            Ok(values)
        })
    }
}

impl Engine for GpuEngine {
    fn load(&mut self, pass: Pass, examples: &Examples, batch: usize, reuse: Reuse) -> Result<PassId> {
        let (block, kernels) = self.lower(&pass, examples, batch)?;
        self.guard(|engine, gpu| {
            let jets =
                pass.buffers.iter().map(|buffer| gpu.storage(block * buffer.planes * buffer.width.next_multiple_of(4)));
            let mut loaded = Loaded {
                block,
                flops: pass.flops(&engine.shapes),
                jets: jets.collect::<Result<_>>()?,
                terms: gpu.storage(4 * kernels.iter().map(|kernel| kernel.terms).max().unwrap_or(0))?,
                tables: Tables::new(gpu, examples, block, reuse)?,
                dispatches: Vec::new(),
                texts: Vec::new(),
                pass,
            };
            loaded.dispatches = kernels.iter().map(|kernel| engine.compile(kernel, Some(&loaded))).collect();
            let learns = |kernel: &Kernel| {
                kernel.bindings.iter().any(|access| matches!(access, Access::Write(Resource::Gradient)))
            };
            if engine.update.is_empty() && kernels.iter().any(learns) {
                engine.update.push(engine.compile(&lower::update(&engine.slots), None));
            }
            loaded.texts = kernels.into_iter().map(|kernel| kernel.text).collect();
            engine.passes.push(loaded);
            Ok(engine.passes.len() - 1)
        })
    }

    fn run(&mut self, id: PassId, batch: Batch) -> Result<()> {
        batch.chunks(self.passes[id].block).try_for_each(|block| self.push(id, block, batch.rows.len()))
    }

    fn collect(&mut self, id: PassId, batch: Batch) -> Result<Vec<Vec<f32>>> {
        let mut results = vec![Vec::new(); self.passes[id].pass.outputs.len()];
        for block in batch.chunks(self.passes[id].block) {
            self.push(id, block, batch.rows.len())?;
            self.flush(None)?;
            let (loaded, live) = (&self.passes[id], block.rows.len());
            for (output, result) in loaded.pass.outputs.iter().zip(&mut results) {
                let width = loaded.pass.buffers[output.buffer].width;
                let (stride, planes) = (width.next_multiple_of(4), output.planes);
                let range = planes.start * live * stride..planes.end() * live * stride;
                let values = self.gpu.guard(|| self.gpu.download(&loaded.jets[output.buffer], range))?;
                for row in (0..live).flat_map(|example| (0..planes.count).map(move |plane| plane * live + example)) {
                    result.extend_from_slice(&values[row * stride..][..width]);
                }
            }
        }
        Ok(results)
    }

    fn update(&mut self, update: Update) -> Result<()> {
        // Its memory traffic takes about as long as this much arithmetic would.
        let flops = 200 * self.slots.layout.len;
        if !self.queue.has_room(0, flops) {
            self.flush(None)?;
        }
        self.queue.push(None, update.into(), std::iter::empty(), flops);
        Ok(())
    }

    fn profile(&mut self, id: PassId, batch: Batch, update: Update) -> Result<Vec<Stage>> {
        self.flush(None)?;
        let block = batch.chunks(self.passes[id].block).next().expect("a batch is never empty");
        self.push(id, block, batch.rows.len())?;
        self.queue.push(None, update.into(), std::iter::empty(), 0);
        let loaded = &self.passes[id];
        let texts = loaded.texts.iter().cloned().chain([lower::update(&self.slots).text]);
        let stage = |(dispatch, text): (&Dispatch, String)| Stage {
            name: dispatch.name,
            seconds: None,
            workgroups: Some(dispatch.grid.workgroups(block.rows.len())),
            wgsl: Some(text),
        };
        let mut stages: Vec<Stage> = loaded.dispatches.iter().chain(&self.update).zip(texts).map(stage).collect();
        if !self.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Ok(stages);
        }
        self.guard(|engine, gpu| {
            let count = 2 * stages.len();
            let settings =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: count as u32 };
            let stamps = gpu.device.create_query_set(&settings);
            engine.flush(Some(&stamps))?;
            let ticks = gpu.buffer(8 * count, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC);
            gpu.submit(|encoder| encoder.resolve_query_set(&stamps, 0..count as u32, &ticks, 0));
            let ticks: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&gpu.download(&ticks, 0..2 * count)?);
            for (stage, [start, end]) in stages.iter_mut().zip(ticks) {
                stage.seconds =
                    Some(end.saturating_sub(start) as f64 * f64::from(gpu.queue.get_timestamp_period()) * 1e-9);
            }
            Ok(stages)
        })
    }

    fn take_terms(&mut self) -> Result<Terms> {
        let mut sum = Terms::default();
        for id in 0..self.passes.len() {
            for entry in self.take(self.passes[id].terms.clone())?.chunks_exact(4) {
                sum =
                    sum.plus(1.0, Terms { fit: entry[0].into(), penalty: entry[1].into(), objective: entry[2].into() });
            }
        }
        Ok(sum)
    }

    fn take_gradient(&mut self) -> Result<Vec<f64>> {
        let copies = self.take(self.gradient.clone())?;
        let sum = self.slots.sum_gradient(&copies);
        Ok(self.slots.layout.gather(|at| sum[at]))
    }

    fn read(&mut self, store: Store) -> Result<Vec<f64>> {
        self.flush(None)?;
        let flat =
            self.guard(|engine, gpu| gpu.download(&engine.stores[store as usize], 0..engine.slots.layout.len))?;
        Ok(self.slots.layout.gather(|at| flat[at].into()))
    }

    fn write(&mut self, store: Store, values: &[f64]) -> Result<()> {
        self.flush(None)?;
        let mut flat = vec![0.0; self.slots.layout.len];
        self.slots.layout.scatter(values.iter().map(|&value| value as f32), &mut flat);
        self.guard(|engine, gpu| gpu.upload(&engine.stores[store as usize], &flat))
    }
}
