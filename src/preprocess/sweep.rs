//! Running a pass once over a whole dataset, a part at a time, so that memory stays small.

use crate::op::random::Key;
use crate::op::{Examples, Pass, Tensor};
use crate::runner::Runner;
use crate::{Dataset, Device, Result};
use std::ops::Range;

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
    /// `[example][slab][feature]`.
    pub fn run(
        self,
        device: &Device,
        data: &Dataset,
        prepare: impl Fn(Dataset) -> Examples,
        take: impl FnMut(usize, Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let size = (data.len(), (1 + data.tangent_count()) * data.input_count());
        let prepare = |rows: Range<usize>| data.select(&rows.collect::<Vec<_>>()).map(&prepare);
        Runner::new(self.tensors, self.pass, self.key).run(device, size, prepare, take)
    }
}
