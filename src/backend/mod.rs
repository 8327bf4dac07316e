//! Runs passes. A back end knows the operations, and no method's name.

mod cache;
mod compare;
pub(crate) mod cpu;
pub(crate) mod gpu;
mod layout;

pub(crate) use cache::Cache;
pub(crate) use compare::{TOLERANCE, largest_gap};
pub use gpu::{Adapter, Tile};

use crate::Result;
use crate::op::{Examples, Pass, Update, random::Key};
use std::ops::Range;

pub(crate) type PassId = usize;
/// See [`Engine::collect_from`].
pub(crate) type Prepare<'a> = &'a (dyn Fn(Range<usize>, usize) -> Result<Examples> + Sync);

/// Tensors on a device, and the passes that have been loaded to work on them.
pub(crate) trait Engine: Send {
    /// Readies a pass for batches of up to `batch` examples like these.
    fn load(&mut self, pass: Pass, examples: &Examples, batch: usize, reuse: Reuse) -> Result<PassId>;

    /// Finds the fastest way to run the loaded passes now, and not only once they have run for long.
    fn tune(&mut self) -> Result<()> {
        Ok(())
    }

    /// Adds a batch's gradient and terms to those already held.
    fn run(&mut self, pass: PassId, batch: Minibatch) -> Result<()>;

    /// Runs a pass and returns each of its outputs as `[example][slab][feature]`.
    fn collect(&mut self, pass: PassId, batch: Minibatch) -> Result<Vec<Vec<f32>>>;

    /// The same for examples that `prepare` makes on demand, from a range of their numbers and the threads that it may
    /// use. The CPU calls it for each block, on the thread that runs the block, so the examples never leave the cache.
    fn collect_from(
        &mut self,
        pass: PassId,
        range: Range<usize>,
        key: Key,
        prepare: Prepare,
        threads: usize,
    ) -> Result<Vec<Vec<f32>>> {
        with_prepared(range, key, prepare, threads, |batch| self.collect(pass, batch))?
    }

    /// Moves the tensors down the gradient, and clears it.
    fn update(&mut self, update: Update) -> Result<()>;

    /// Runs a batch's first block and an update, and describes each stage.
    fn profile(&mut self, pass: PassId, batch: Minibatch, update: Update) -> Result<Vec<Stage>>;

    /// Waits for all work so far, and returns and clears its terms.
    fn take_terms(&mut self) -> Result<Terms>;

    /// Returns and clears the gradient, laid out as [`Engine::read`] does.
    fn take_gradient(&mut self) -> Result<Vec<f64>>;

    /// How many numbers each store holds.
    fn store_len(&self) -> usize;

    /// Hands over a store in small pieces: one tensor after another, each outputs × inputs.
    fn read_pieces(&mut self, store: Store, take: &mut dyn FnMut(&[f64]) -> Result<()>) -> Result<()>;

    /// Replaces a store with values in that order.
    fn write_from(&mut self, store: Store, values: &mut dyn Iterator<Item = f64>) -> Result<()>;

    /// A copy of a whole store.
    fn read(&mut self, store: Store) -> Result<Vec<f64>> {
        let mut values = crate::memory::allocate(self.store_len())?;
        self.read_pieces(store, &mut |piece| {
            values.extend(piece);
            Ok(())
        })?;
        Ok(values)
    }

    fn write(&mut self, store: Store, values: &[f64]) -> Result<()> {
        self.write_from(store, &mut values.iter().copied())
    }
}

/// Prepares a range of examples, and does some work on them as one batch.
fn with_prepared<T>(
    range: Range<usize>,
    key: Key,
    prepare: Prepare,
    threads: usize,
    work: impl FnOnce(Minibatch) -> T,
) -> Result<T> {
    let (rows, ids): (Vec<u32>, Vec<u32>) = (0..).zip(range.start as u32..range.end as u32).unzip();
    Ok(work(Minibatch { examples: &prepare(range, threads)?, rows: &rows, ids: &ids, key }))
}

/// Whether the examples given to [`Engine::load`] are worth keeping on the device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reuse {
    /// Batches come from these very examples, again and again.
    Often,
    Never,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Store {
    Values,
    FirstMoments,
    SecondMoments,
}

impl Store {
    pub const ALL: [Self; 3] = [Self::Values, Self::FirstMoments, Self::SecondMoments];
}

#[derive(Clone, Copy)]
pub(crate) struct Minibatch<'a> {
    pub examples: &'a Examples,
    /// Which rows of them are in the batch.
    pub rows: &'a [u32],
    /// Each one's place in the whole data set, which picks its random numbers.
    pub ids: &'a [u32],
    pub key: Key,
}

impl<'a> Minibatch<'a> {
    pub fn new(examples: &'a Examples, rows: &'a [u32], key: Key) -> Self {
        Self { examples, rows, ids: rows, key }
    }

    /// Consecutive parts of at most `size` examples.
    pub fn chunks(self, size: usize) -> impl ExactSizeIterator<Item = Self> + Send {
        self.rows.chunks(size).zip(self.ids.chunks(size)).map(move |(rows, ids)| Self { rows, ids, ..self })
    }
}

/// One kernel of a step, or its CPU twin.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stage {
    /// The name of its operation, or `fused` where it has several kinds.
    pub name: &'static str,
    /// Its operations, in order.
    pub operations: Vec<&'static str>,
    /// How many examples a block has.
    pub examples: usize,
    /// Its time for one block of examples, where the device can tell.
    pub seconds: Option<f64>,
    /// How many workgroups it launches on a GPU.
    pub workgroups: Option<usize>,
    /// What it reads from and writes to a GPU's memory, if the caches spare it from fetching anything twice.
    pub bytes: Option<u64>,
    /// Its source, as a GPU's driver gets it.
    pub wgsl: Option<String>,
}

/// The terms of the objective, each a mean over a batch's examples.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Terms {
    /// E, the loss on the targets.
    pub fit: f64,
    /// Ω, the sum of the penalties before they are weighted.
    pub penalty: f64,
    /// Ẽ, the weighted sum of every term: what training minimises.
    pub objective: f64,
}

impl Terms {
    /// self + scale × other.
    pub(crate) fn plus(self, scale: f64, other: Self) -> Self {
        Self {
            fit: self.fit + scale * other.fit,
            penalty: self.penalty + scale * other.penalty,
            objective: self.objective + scale * other.objective,
        }
    }

    #[inline(always)]
    pub(crate) fn add_penalty(&mut self, penalty: f64, weight: f32) {
        self.penalty += penalty;
        self.objective += f64::from(weight) * penalty;
    }
}
