//! The CPU back end: one executor for f32 and f64.
//!
//! Each thread takes its own part of a batch through the whole pass, in blocks that stay in its cache.
//! The threads meet only to sum their gradients in the update. Where a few rows meet weights that no cache holds, one
//! thread takes the whole batch instead, and the rest share the columns of each of its products.

mod activation;
mod backward;
mod context;
mod contract;
mod cotangents;
mod forward;
mod gather;
mod image;
mod inline;
mod loss_gradient;
mod orthonormalize;
mod postponed;
mod project;
mod sign_step;
mod storage;
mod update;
mod warp;
mod weight_grad;
mod worker;

pub(crate) use inline::InlineRunner;

use super::{Engine, Minibatch, PassId, Prepare, Reuse, Stage, Store, Terms, with_prepared};
use crate::Result;
use crate::math::product::LEAST_SHARE_FLOPS;
use crate::math::real::{Real, vectorized};
use crate::math::{Aligned, Team};
use crate::memory::zeroed;
use crate::op::random::Key;
use crate::op::{Examples, Pass, Tensor, Update, WeightGrad};
use context::{Block, Weights};
use std::ops::Range;
use std::time::Instant;
use storage::JetBuffer;
use worker::Worker;

/// About half of a core's second-level cache.
const CACHE_BYTES: usize = 256 << 10;
/// Where the weights do not fit in that, a block has about this many rows to repay fetching them.
const ROWS_FOR_LARGE_WEIGHTS: usize = 1024;
/// Fewer are enough where no gradient is written too, and they then stay in the cache from one layer to the next.
const ROWS_WITHOUT_GRADIENT: usize = 96;
/// But its buffers stay below this.
const MOST_BLOCK_BYTES: usize = 64 << 20;
/// A thread gets no fewer rows than this, since it fetches all the weights and writes a whole gradient.
const LEAST_SHARE_ROWS: usize = 32;
/// That costs more than sharing each product where a thread has less than a row for this many bytes of weights.
const WEIGHT_BYTES_PER_ROW: usize = 128 << 10;
/// With more rows than this for each thread, the work between the products is too much to leave to one.
const MOST_ROWS_TO_SHARE_PRODUCTS: usize = 64;
const LEAST_UPDATE_SHARE: usize = 8192;

struct Loaded {
    pass: Pass,
    block: usize,
    /// How many workers hold its buffers.
    workers: usize,
    least_share: usize,
    /// Whether its one worker has the whole team for its products.
    shares_products: bool,
    /// The weight gradients that are left out of `pass`, for the update to compute as it goes.
    postponed: Vec<WeightGrad>,
}

impl Loaded {
    /// The examples for each worker.
    fn share(&self, examples: usize) -> usize {
        examples.div_ceil((examples / self.least_share).clamp(1, self.workers)).max(1)
    }

    /// The size of the fewest equal blocks that hold this many examples.
    fn even_block(&self, examples: usize) -> usize {
        examples.div_ceil(examples.div_ceil(self.block))
    }
}

pub(crate) struct CpuEngine<T> {
    shapes: Vec<Tensor>,
    weights: Weights<T>,
    moments: [Aligned<T>; 2],
    passes: Vec<Loaded>,
    workers: Vec<Worker<T>>,
    team: Team,
    /// The pass that ran last, if its postponed gradients are still to be added.
    pending: Option<PassId>,
}

impl<T: Real> CpuEngine<T> {
    pub fn new(tensors: &[Tensor], threads: usize) -> Result<Self> {
        let weights = Weights::new(tensors)?;
        let moments =
            [Aligned::zeroed(weights.layout.learning_len())?, Aligned::zeroed(weights.layout.learning_len())?];
        Ok(Self {
            shapes: tensors.iter().map(|tensor| Tensor { values: Vec::new(), ..*tensor }).collect(),
            weights,
            moments,
            passes: Vec::new(),
            workers: Vec::new(),
            team: Team::new(threads),
            pending: None,
        })
    }

    fn block_size(&self, pass: &Pass) -> usize {
        let numbers: usize =
            pass.buffers.iter().map(|buffer| buffer.slabs * JetBuffer::<T>::stride(buffer.width)).sum();
        let example_bytes = numbers * size_of::<T>();
        let slabs = pass.slabs();
        let rows = if self.weights.layout.len * size_of::<T>() > CACHE_BYTES / 2 {
            if pass.outputs.is_empty() { ROWS_FOR_LARGE_WEIGHTS } else { ROWS_WITHOUT_GRADIENT }
        } else {
            48
        };
        (CACHE_BYTES / example_bytes).max(rows / slabs).min(MOST_BLOCK_BYTES / example_bytes).max(1)
    }

    /// Whether the weights stay near one core from step to step.
    fn fits_in_cache(&self) -> bool {
        self.weights.layout.len * size_of::<T>() <= 8 * CACHE_BYTES
    }

    /// Does some work on `count` examples of a pass, with the team lent to the first worker if it shares products.
    fn on_pass<R>(&mut self, id: PassId, count: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let loaded = &self.passes[id];
        // Weights that no update moves can stay divided among the cores' caches, which makes even one row faster.
        let is_small_prediction = !loaded.pass.outputs.is_empty()
            && loaded.share(count) == count
            && self.weights.layout.len * size_of::<T>() > 2 * CACHE_BYTES;
        let shares_products = loaded.shares_products || is_small_prediction;
        let swap = |engine: &mut Self| {
            if shares_products {
                std::mem::swap(&mut engine.team, &mut engine.workers[0].team);
            }
        };
        self.add_pending();
        swap(self);
        let outcome = work(self);
        swap(self);
        outcome
    }

    /// Adds the postponed gradients to the worker's, where something other than an update comes next.
    fn add_pending(&mut self) {
        let Some(id) = self.pending.take() else { return };
        let Worker { passes, gradient, .. } = &mut self.workers[0];
        for op in &self.passes[id].postponed {
            weight_grad::weight_grad(op, &self.weights.layout, &passes[id], gradient, &mut self.team);
        }
    }

    fn run_shares(&mut self, id: PassId, batch: Minibatch, scale: T) {
        let (loaded, weights) = (&self.passes[id], &self.weights);
        let shares = batch.chunks(loaded.share(batch.rows.len())).zip(&mut self.workers);
        self.team.for_each(shares, |(share, worker)| {
            let mut blocks = share.chunks(loaded.even_block(share.rows.len())).peekable();
            while let Some(batch) = blocks.next() {
                blocks.peek().into_iter().for_each(gather::prefetch);
                worker.run(id, &loaded.pass.ops, &Block { batch, weights, scale });
            }
        });
    }

    /// Runs `count` examples, and gives the pass's outputs. `with_block` calls its second argument with the examples
    /// in a range.
    fn collect_shares(
        &mut self,
        id: PassId,
        count: usize,
        with_block: impl Fn(Range<usize>, &mut dyn FnMut(Minibatch)) -> Result<()> + Sync,
    ) -> Result<Vec<Vec<f32>>> {
        let (loaded, weights, scale) = (&self.passes[id], &self.weights, T::narrow(1.0 / count as f64));
        let (pass, share) = (&loaded.pass, loaded.share(count));
        let results = pass.outputs.iter().map(|&output| zeroed(count * pass.output_width(output)));
        let mut results = results.collect::<Result<Vec<Vec<f32>>>>()?;
        // For each worker, the rows of each result that it fills.
        let mut parts: Vec<Vec<_>> = (0..count.div_ceil(share)).map(|_| Vec::new()).collect();
        for (result, &output) in results.iter_mut().zip(&pass.outputs) {
            for (part, values) in parts.iter_mut().zip(result.chunks_mut(share * pass.output_width(output))) {
                part.push(values.chunks_mut(pass.buffers[output.buffer].width));
            }
        }
        self.team.map(self.workers.iter_mut().zip(parts).enumerate(), |(at, (worker, mut parts))| {
            let (start, end) = (at * share, count.min((at + 1) * share));
            let size = loaded.even_block(end - start);
            (start..end).step_by(size).try_for_each(|first| {
                with_block(first..end.min(first + size), &mut |batch| {
                    worker.run(id, &pass.ops, &Block { batch, weights, scale });
                    for (&output, rows) in pass.outputs.iter().zip(&mut parts) {
                        worker.read_out(id, output, rows);
                    }
                })
            })
        })?;
        Ok(results)
    }

    /// Updates the weights whose gradients were postponed, unless an earlier pass has added to any of those.
    fn update_postponed(&mut self, id: PassId, update: Update) {
        let (ops, [first, second]) = (&self.passes[id].postponed, &mut self.moments);
        if ops.iter().any(|op| self.workers.iter().any(|worker| worker.gradient.written[op.layer.weights])) {
            return self.add_pending();
        }
        let (Worker { passes, gradient, .. }, Weights { layout, values, .. }) =
            (&mut self.workers[0], &mut self.weights);
        for op in ops {
            weight_grad::bias_grad(op, layout, &passes[id], gradient);
            let stores = [&mut **values, &mut **first, &mut **second];
            postponed::update(op, update, layout.slots[op.layer.weights], &passes[id], stores, &mut self.team);
        }
        self.pending = None;
    }

    fn clear_gradient(&mut self) {
        self.workers.iter_mut().for_each(|worker| worker.gradient.written.fill(false));
    }
}

impl<T: Real> Engine for CpuEngine<T> {
    fn load(&mut self, mut pass: Pass, _: &Examples, batch: usize, reuse: Reuse) -> Result<PassId> {
        let elementwise: usize = pass.buffers.iter().map(|buffer| 16 * buffer.slabs * buffer.width).sum();
        let least_share = LEAST_SHARE_FLOPS
            .div_ceil(pass.flops(&self.shapes) as usize + elementwise)
            .max(LEAST_SHARE_ROWS.div_ceil(pass.slabs()));
        let few_rows =
            (self.weights.layout.len * size_of::<T>() / WEIGHT_BYTES_PER_ROW).min(MOST_ROWS_TO_SHARE_PRODUCTS);
        let shares_products = !self.fits_in_cache() && batch * pass.slabs() <= few_rows * self.team.size();
        let workers = if shares_products { 1 } else { (batch / least_share).clamp(1, self.team.size()) };
        let block = self.block_size(&pass).min(batch.div_ceil(workers)).max(1);
        while self.workers.len() < workers {
            self.workers.push(Worker::new(&self.weights.layout)?);
        }
        for worker in &mut self.workers[..workers] {
            worker.load(self.passes.len(), &pass, &self.weights.layout, block)?;
        }
        let postpones = shares_products && block >= batch && reuse == Reuse::Often;
        let postponed = if postpones { postponed::take_from(&mut pass, &self.weights.layout) } else { Vec::new() };
        self.passes.push(Loaded { pass, block, workers, least_share, shares_products, postponed });
        Ok(self.passes.len() - 1)
    }

    fn run(&mut self, id: PassId, batch: Minibatch) -> Result<()> {
        // Postponed gradients need their buffers, so each block is finished before the next one starts.
        let size = if self.passes[id].postponed.is_empty() { batch.rows.len() } else { self.passes[id].block };
        let scale = T::narrow(1.0 / batch.rows.len() as f64);
        for part in batch.chunks(size) {
            self.on_pass(id, part.rows.len(), |engine| engine.run_shares(id, part, scale));
            self.pending = (!self.passes[id].postponed.is_empty()).then_some(id);
        }
        Ok(())
    }

    fn collect(&mut self, id: PassId, batch: Minibatch) -> Result<Vec<Vec<f32>>> {
        let with_block = |range: Range<usize>, run: &mut dyn FnMut(Minibatch)| {
            run(Minibatch { rows: &batch.rows[range.clone()], ids: &batch.ids[range], ..batch });
            Ok(())
        };
        self.on_pass(id, batch.rows.len(), |engine| engine.collect_shares(id, batch.rows.len(), with_block))
    }

    fn collect_from(
        &mut self,
        id: PassId,
        range: Range<usize>,
        key: Key,
        prepare: Prepare,
        _: usize,
    ) -> Result<Vec<Vec<f32>>> {
        let with_block = |block: Range<usize>, run: &mut dyn FnMut(Minibatch)| {
            with_prepared(range.start + block.start..range.start + block.end, key, prepare, 1, run)
        };
        self.on_pass(id, range.len(), |engine| engine.collect_shares(id, range.len(), with_block))
    }

    fn update(&mut self, update: Update) -> Result<()> {
        let fits_in_cache = self.fits_in_cache();
        if let Some(id) = self.pending {
            self.update_postponed(id, update);
        }
        let (layout, workers, [first, second]) = (&self.weights.layout, &self.workers, &mut self.moments);
        // Weights that one thread's cache holds, and only that thread has used, are best left there.
        let at_work = workers.iter().filter(|worker| worker.gradient.written.contains(&true)).count();
        let threads = if fits_in_cache { at_work.max(1) } else { self.team.size() };
        let size = layout.len.div_ceil((layout.len / LEAST_UPDATE_SHARE).clamp(1, threads)).next_multiple_of(64);
        let parts = self.weights.values.chunks_mut(size).zip(first.chunks_mut(size).zip(second.chunks_mut(size)));
        self.team.for_each(parts.enumerate(), |(at, (values, (first, second)))| {
            let part = update::Part { start: at * size, values, first, second };
            vectorized(
                #[inline(always)]
                || update::update(update, layout, workers, part),
            );
        });
        self.weights.version += 1;
        self.clear_gradient();
        Ok(())
    }

    fn profile(&mut self, id: PassId, batch: Minibatch, update: Update) -> Result<Vec<Stage>> {
        let first = batch.chunks(self.passes[id].block).next().expect("a batch is never empty");
        let scale = T::narrow(1.0 / batch.rows.len() as f64);
        let mut stages = Vec::new();
        let mut finished = |name, start: Instant| {
            let (seconds, operations) = (Some(start.elapsed().as_secs_f64()), vec![name]);
            stages.push(Stage {
                name,
                operations,
                examples: first.rows.len(),
                seconds,
                workgroups: None,
                bytes: None,
                wgsl: None,
            });
        };
        self.on_pass(id, first.rows.len(), |engine| {
            for op in engine.passes[id].pass.ops.chunks(1) {
                let start = Instant::now();
                engine.workers[0].run(id, op, &Block { batch: first, weights: &engine.weights, scale });
                finished(op[0].name(), start);
            }
        });
        self.pending = Some(id);
        let start = Instant::now();
        self.update(update)?;
        finished("update", start);
        Ok(stages)
    }

    fn take_terms(&mut self) -> Result<Terms> {
        Ok(self
            .workers
            .iter_mut()
            .fold(Terms::default(), |sum, worker| sum.plus(1.0, std::mem::take(&mut worker.terms))))
    }

    fn take_gradient(&mut self) -> Result<Vec<f64>> {
        self.add_pending();
        let layout = &self.weights.layout;
        for worker in &mut self.workers {
            (0..layout.slots.len()).for_each(|id| _ = worker.gradient.sum(layout, id));
        }
        let gradient = layout.gather(|at| self.workers.iter().map(|worker| worker.gradient.values[at].into()).sum());
        self.clear_gradient();
        Ok(gradient)
    }

    fn store_len(&self) -> usize {
        self.weights.layout.count()
    }

    fn read_pieces(&mut self, store: Store, take: &mut dyn FnMut(&[f64]) -> Result<()>) -> Result<()> {
        let flat = [&self.weights.values, &self.moments[0], &self.moments[1]][store as usize];
        self.weights.layout.gather_pieces(|at| flat[at].into(), take)
    }

    fn write_from(&mut self, store: Store, values: &mut dyn Iterator<Item = f64>) -> Result<()> {
        let [first, second] = &mut self.moments;
        let stores = [&mut self.weights.values, first, second];
        self.weights.layout.scatter(values.map(T::narrow), stores[store as usize]);
        self.weights.version += 1;
        Ok(())
    }
}
