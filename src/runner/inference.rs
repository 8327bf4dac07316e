//! Runs one pass over many examples, a part at a time, and keeps it loaded on its device for the next ones.

use super::Runner;
use crate::backend::{PassId, Prepare, Reuse};
use crate::device::Job;
use crate::network::Network;
use crate::op::random::Key;
use crate::op::{Examples, Pass, Tensor};
use crate::{Dataset, Device, Result};
use std::ops::Range;

/// On a GPU, a part's inputs and outputs come to at most about this many numbers, which is enough to keep it busy.
const GPU_PART_LEN: usize = 4 << 20;
/// The CPU holds the inputs of only one block for each thread, so only a part's outputs count towards this.
const CPU_PART_LEN: usize = 1 << 20;

/// A pass whose outputs are read back, with the tensors that it uses. Fill in both before the first run.
pub(crate) struct Inference {
    pub tensors: Vec<Tensor>,
    pub pass: Pass,
    key: Key,
    loaded: Option<Loaded>,
}

struct Loaded {
    runner: Runner,
    id: PassId,
    /// The most examples that it takes at once.
    capacity: usize,
}

impl Inference {
    /// `key` seeds any random numbers that the pass draws.
    pub fn new(key: Key) -> Self {
        Self { tensors: Vec::new(), pass: Pass::default(), key, loaded: None }
    }

    /// A network's outputs for examples that have already been preprocessed.
    pub fn outputs_of(network: &Network, inputs: &Examples, device: &Device) -> Result<Vec<f32>> {
        let mut inference = Self::new(Key(0));
        inference.pass = network.add_frozen_to(&mut inference.tensors)?.prediction();
        let mut all = crate::memory::allocate(inputs.len().saturating_mul(network.outputs()))?;
        let part = |rows: std::ops::Range<usize>, _| inputs.select(&rows.map(|row| row as u32).collect::<Vec<_>>());
        inference.run_rows(device, (inputs.len(), network.inputs()), &part, |_, outputs| {
            all.extend(&outputs[0]);
            Ok(())
        })?;
        Ok(all)
    }

    /// Runs a whole dataset. `prepare` turns a part of it into what the pass reads, with at most the given number of
    /// threads. `take` is as for [`Inference::run_rows`].
    pub fn run(
        &mut self,
        device: &Device,
        data: &Dataset,
        prepare: impl Fn(Dataset, usize) -> Examples + Sync,
        take: impl FnMut(usize, Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let size = (data.len(), (1 + data.tangent_count()) * data.input_count());
        let prepare = |rows: Range<usize>, threads| Ok(prepare(data.select(&rows.collect::<Vec<_>>())?, threads));
        self.run_rows(device, size, &prepare, take)
    }

    /// Runs `count` examples of `width` numbers each, a part at a time. `take` gets the number of a part's first
    /// example, and each of the pass's outputs as `[example][slab][feature]`.
    ///
    /// Every call must name the same device.
    pub fn run_rows(
        &mut self,
        device: &Device,
        (count, width): (usize, usize),
        prepare: Prepare,
        mut take: impl FnMut(usize, Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let outputs: usize = self.pass.outputs.iter().map(|&output| self.pass.output_width(output)).sum();
        let on_gpu = (GPU_PART_LEN / (width + outputs)).max(1);
        let job = Job {
            flops: self.pass.flops(&self.tensors) * count as f64,
            steps: count.div_ceil(on_gpu),
            numbers: (width + outputs) as f64 * count as f64,
        };
        // If the CPU has to take over, it goes on from here.
        let mut first = 0;
        device.run(job, |device| {
            let largest = if device.is_gpu() { on_gpu } else { (CPU_PART_LEN / outputs).max(device.threads()) };
            // Rounding up spares a run of slowly growing calls from loading the pass each time.
            let size = count.next_power_of_two().min(largest);
            // A runner that fails is not put back.
            let suits = |kept: &Loaded| kept.runner.device().is_gpu() == device.is_gpu() && kept.capacity >= size;
            let mut loaded = self.loaded.take().filter(suits).map_or_else(|| self.load(device, prepare, size), Ok)?;
            while first < count {
                let part = first..count.min(first + size);
                take(first, loaded.runner.collect_from(loaded.id, part, self.key, prepare, device.threads())?)?;
                first += size;
            }
            self.loaded = Some(loaded);
            Ok(())
        })
    }

    fn load(&self, device: &Device, prepare: Prepare, capacity: usize) -> Result<Loaded> {
        let mut runner = Runner::new(device, &self.tensors)?;
        let id = runner.load(self.pass.clone(), &prepare(0..1, 1)?, capacity, Reuse::Never)?;
        Ok(Loaded { runner, id, capacity })
    }
}
