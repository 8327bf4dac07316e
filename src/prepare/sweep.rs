//! Running a pass once over a whole dataset, a part at a time, so that memory stays small.

use crate::backend::{Batch, Job, Reuse};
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
        let size = (PART_LEN / (outputs + (1 + data.tangent_count()) * data.input_count())).clamp(1, data.len());
        let job = Job { flops: pass.flops(&tensors) as f64 * data.len() as f64, steps: data.len().div_ceil(size) };
        let mut engine = device.for_job(job).engine(tensors, 1)?;
        let rows: Vec<u32> = (0..size as u32).collect();
        let mut loaded = None;
        for first in (0..data.len()).step_by(size) {
            let part: Vec<usize> = (first..data.len().min(first + size)).collect();
            let examples = prepare(data.select(&part)?);
            let id = match loaded {
                Some(id) => id,
                None => *loaded.insert(engine.load(pass.clone(), &examples, size, Reuse::Never)?),
            };
            let ids: Vec<u32> = part.iter().map(|&row| row as u32).collect();
            take(first, engine.collect(id, Batch { examples: &examples, rows: &rows[..ids.len()], ids: &ids, key })?)?;
        }
        Ok(())
    }
}
