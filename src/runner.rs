//! Runs one pass over many examples, a part at a time, and keeps it loaded on its device for the next ones.

use crate::backend::{Engine, Minibatch, PassId, Reuse};
use crate::device::Job;
use crate::op::random::Key;
use crate::op::{Examples, Pass, Tensor};
use crate::{Device, Result};
use std::ops::Range;

/// A part's inputs and outputs come to at most about this many numbers, which is enough to keep a GPU busy.
const MOST_PART_LEN: usize = 4 << 20;
/// On the CPU each thread gets about this many, so that they are still in the cache when the pass reads them.
const THREAD_PART_LEN: usize = 128 << 10;
/// But it gets no fewer examples than this, to repay fetching the weights.
const LEAST_THREAD_EXAMPLES: usize = 256;

pub(crate) struct Runner {
    tensors: Vec<Tensor>,
    pass: Pass,
    key: Key,
    loaded: Option<Loaded>,
}

struct Loaded {
    engine: Box<dyn Engine>,
    id: PassId,
    is_gpu: bool,
    /// 0, 1, 2 and so on, as many as the largest part that it can take.
    rows: Vec<u32>,
}

impl Runner {
    /// `key` seeds any random numbers that the pass draws.
    pub fn new(tensors: Vec<Tensor>, pass: Pass, key: Key) -> Self {
        Self { tensors, pass, key, loaded: None }
    }

    /// Runs `count` examples of `width` numbers each. `prepare` gives the examples in a range. `take` gets the number of
    /// a part's first example, and each of the pass's outputs as `[example][slab][feature]`.
    ///
    /// Every call must name the same device.
    pub fn run(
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
            let mut kept = self.loaded.take().filter(|kept| kept.is_gpu == device.is_gpu() && kept.rows.len() >= size);
            while first < count {
                let part = first..count.min(first + size);
                let (examples, ids) = (prepare(part.clone())?, part.map(|row| row as u32).collect::<Vec<_>>());
                let Loaded { engine, id, rows, .. } = match &mut kept {
                    Some(loaded) => loaded,
                    none => none.insert(self.load(device, &examples, size)?),
                };
                let batch = Minibatch { examples: &examples, rows: &rows[..ids.len()], ids: &ids, key: self.key };
                take(first, engine.collect(*id, batch)?)?;
                first += size;
            }
            self.loaded = kept;
            Ok(())
        })
    }

    fn load(&self, device: &Device, examples: &Examples, size: usize) -> Result<Loaded> {
        let mut engine = device.engine(&self.tensors)?;
        let id = engine.load(self.pass.clone(), examples, size, Reuse::Never)?;
        Ok(Loaded { engine, id, is_gpu: device.is_gpu(), rows: (0..size as u32).collect() })
    }
}
