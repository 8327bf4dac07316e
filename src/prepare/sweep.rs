//! Running a pass once over a whole dataset, a part at a time, so that memory stays small.

use crate::backend::{Batch, Reuse};
use crate::device::Job;
use crate::op::random::Key;
use crate::op::{Examples, Pass, Tensor};
use crate::{Dataset, Device, Result};

/// A part's inputs and outputs come to about this many numbers.
const PART_LEN: usize = 4 << 20;

pub(crate) struct Sweep {
    pub tensors: Vec<Tensor>,
    pub pass: Pass,
    pub key: Key,
}

impl Sweep {
    /// An empty pass, for work that draws no random numbers or always the same ones.
    pub fn new() -> Self {
        Self { tensors: Vec::new(), pass: Pass::default(), key: Key(0) }
    }

    /// `prepare` readies each part. `take` gets the number of its first example, and each of the pass's outputs as
    /// `[example][plane][feature]`.
    pub fn run(
        self,
        device: &Device,
        data: &Dataset,
        prepare: impl Fn(Dataset) -> Examples,
        mut take: impl FnMut(usize, Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let Self { tensors, pass, key } = self;
        let outputs: usize = pass.outputs.iter().map(|&output| pass.output_width(output)).sum();
        let (count, numbers) = (data.len() as f64, outputs + (1 + data.tangent_count()) * data.input_count());
        let size = (PART_LEN / numbers).clamp(1, data.len());
        let job = Job {
            flops: pass.flops(&tensors) * count,
            steps: data.len().div_ceil(size),
            numbers: numbers as f64 * count,
        };
        let rows: Vec<u32> = (0..size as u32).collect();
        // If the CPU has to take over, it goes on from here.
        let mut first = 0;
        device.run(job, |device| {
            let (mut engine, mut loaded) = (device.engine(tensors.clone())?, None);
            while first < data.len() {
                let part: Vec<usize> = (first..data.len().min(first + size)).collect();
                let examples = prepare(data.select(&part)?);
                let id = match loaded {
                    Some(id) => id,
                    None => *loaded.insert(engine.load(pass.clone(), &examples, size, Reuse::Never)?),
                };
                let ids: Vec<u32> = part.iter().map(|&row| row as u32).collect();
                take(
                    first,
                    engine.collect(id, Batch { examples: &examples, rows: &rows[..ids.len()], ids: &ids, key })?,
                )?;
                first += size;
            }
            Ok(())
        })
    }
}
