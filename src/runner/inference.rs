//! Runs one pass over many examples, a part at a time, and keeps it loaded on its device for the next ones.

use super::Runner;
use crate::backend::{Minibatch, PassId, Reuse};
use crate::device::Job;
use crate::op::random::Key;
use crate::op::{Examples, Pass, Tensor};
use crate::{Dataset, Device, Result};
use std::ops::Range;

/// A part's inputs and outputs come to at most about this many numbers, which is enough to keep a GPU busy.
const MOST_PART_LEN: usize = 4 << 20;
/// On the CPU each thread gets about this many, so that they are still in the cache when the pass reads them.
const THREAD_PART_LEN: usize = 128 << 10;
/// But it gets no fewer examples than this, to repay fetching the weights.
const LEAST_THREAD_EXAMPLES: usize = 256;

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
    /// 0, 1, 2 and so on, as many as the largest part that it can take.
    rows: Vec<u32>,
}

impl Inference {
    /// `key` seeds any random numbers that the pass draws.
    pub fn new(key: Key) -> Self {
        Self { tensors: Vec::new(), pass: Pass::default(), key, loaded: None }
    }

    /// Runs a whole dataset. `prepare` turns each part of it into what the pass reads, and `take` is as for
    /// [`Inference::run_rows`].
    pub fn run(
        &mut self,
        device: &Device,
        data: &Dataset,
        prepare: impl Fn(Dataset) -> Examples,
        take: impl FnMut(usize, Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let size = (data.len(), (1 + data.tangent_count()) * data.input_count());
        self.run_rows(device, size, |rows| data.select(&rows.collect::<Vec<_>>()).map(&prepare), take)
    }

    /// Runs `count` examples of `width` numbers each. `prepare` gives the examples in a range. `take` gets the number of
    /// a part's first example, and each of the pass's outputs as `[example][slab][feature]`.
    ///
    /// Every call must name the same device.
    pub fn run_rows(
        &mut self,
        device: &Device,
        (count, width): (usize, usize),
        mut prepare: impl FnMut(Range<usize>) -> Result<Examples>,
        mut take: impl FnMut(usize, Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let numbers = width + self.pass.outputs.iter().map(|&output| self.pass.output_width(output)).sum::<usize>();
        let largest = (MOST_PART_LEN / numbers).max(1);
        let job = Job {
            flops: self.pass.flops(&self.tensors) * count as f64,
            steps: count.div_ceil(largest),
            numbers: numbers as f64 * count as f64,
        };
        // If the CPU has to take over, it goes on from here.
        let mut first = 0;
        device.run(job, |device| {
            let for_threads = device.threads() * (THREAD_PART_LEN / numbers).max(LEAST_THREAD_EXAMPLES);
            // Rounding up spares a run of slowly growing calls from loading the pass each time.
            let size = count.next_power_of_two().min(if device.is_gpu() { largest } else { largest.min(for_threads) });
            // An engine that fails is not put back.
            let mut kept = self
                .loaded
                .take()
                .filter(|kept| kept.runner.device().is_gpu() == device.is_gpu() && kept.rows.len() >= size);
            while first < count {
                let part = first..count.min(first + size);
                let (examples, ids) = (prepare(part.clone())?, part.map(|row| row as u32).collect::<Vec<_>>());
                let Loaded { runner, id, rows } = match &mut kept {
                    Some(loaded) => loaded,
                    none => none.insert(self.load(device, &examples, size)?),
                };
                let batch = Minibatch { examples: &examples, rows: &rows[..ids.len()], ids: &ids, key: self.key };
                take(first, runner.collect(*id, batch)?)?;
                first += size;
            }
            self.loaded = kept;
            Ok(())
        })
    }

    fn load(&self, device: &Device, examples: &Examples, size: usize) -> Result<Loaded> {
        let mut runner = Runner::new(device, &self.tensors)?;
        let id = runner.load(self.pass.clone(), examples, size, Reuse::Never)?;
        Ok(Loaded { runner, id, rows: (0..size as u32).collect() })
    }
}
