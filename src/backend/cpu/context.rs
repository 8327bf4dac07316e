//! What an operation works with: the weights, the gradient, its block of examples and scratch memory.

use super::storage::JetBuffer;
use crate::Result;
use crate::backend::Minibatch;
use crate::backend::layout::Layout;
use crate::math::Aligned;
use crate::math::Team;
use crate::math::product::{panel_width, transpose_panels};
use crate::math::real::Real;
use crate::op::random::{Key, Stream};
use crate::op::{Field, Tensor, TensorId};

/// The tensors' values, which all workers read.
pub(crate) struct Weights<T> {
    pub(super) layout: Layout,
    pub(super) values: Aligned<T>,
    /// Changes whenever the values do.
    pub(super) version: u64,
}

impl<T: Real> Weights<T> {
    pub fn new(tensors: &[Tensor]) -> Result<Self> {
        let layout = Layout::new(tensors, |_| panel_width::<T>());
        let mut values = Aligned::zeroed(layout.len)?;
        layout.scatter(tensors.iter().flat_map(|tensor| &tensor.values).map(|&value| T::of(value)), &mut values);
        Ok(Self { layout, values, version: 1 })
    }

    #[inline(always)]
    pub(super) fn tensor(&self, id: TensorId) -> &[T] {
        &self.values[self.layout.slots[id].range()]
    }
}

/// Transposed copies of the weight matrices that a pass multiplies from the other side.
pub(super) struct Transposes<T>(Vec<Option<(u64, Aligned<T>)>>);

impl<T: Real> Transposes<T> {
    pub fn none(layout: &Layout) -> Self {
        Self(layout.slots.iter().map(|_| None).collect())
    }

    pub fn make_room(&mut self, layout: &Layout, id: TensorId) -> Result<()> {
        let slot = layout.slots[id];
        if self.0[id].is_none() {
            self.0[id] = Some((0, Aligned::zeroed(slot.inputs.next_multiple_of(slot.panel) * slot.outputs)?));
        }
        Ok(())
    }

    pub fn of(&mut self, weights: &Weights<T>, id: TensorId, team: &mut Team) -> &[T] {
        let (version, copy) = self.0[id].as_mut().expect("made when the pass was loaded");
        if std::mem::replace(version, weights.version) != weights.version {
            let slot = weights.layout.slots[id];
            transpose_panels(weights.tensor(id), slot.inputs, slot.outputs, copy, team);
        }
        copy
    }
}

pub(super) struct Gradient<T> {
    pub values: Aligned<T>,
    /// Which tensors have a gradient. The first writer overwrites, so nothing needs clearing.
    pub written: Vec<bool>,
}

impl<T: Real> Gradient<T> {
    /// A tensor's gradient, and whether it holds anything yet.
    #[inline(always)]
    pub fn claim(&mut self, layout: &Layout, id: TensorId) -> (&mut [T], bool) {
        (&mut self.values[layout.slots[id].range()], std::mem::replace(&mut self.written[id], true))
    }

    /// A tensor's gradient, ready to be added to.
    #[inline(always)]
    pub fn sum(&mut self, layout: &Layout, id: TensorId) -> &mut [T] {
        let (values, written) = self.claim(layout, id);
        if !written {
            values.fill(T::zero());
        }
        values
    }
}

/// What an operation knows of the examples that it works on.
pub(super) struct Block<'a, T> {
    pub batch: Minibatch<'a>,
    pub weights: &'a Weights<T>,
    /// One over the size of the whole batch.
    pub scale: T,
}

impl<T> Block<'_, T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.batch.rows.len()
    }

    #[inline(always)]
    pub fn row(&self, field: Field, example: usize) -> &[f32] {
        self.batch.examples[field].row(self.batch.rows[example])
    }

    #[inline(always)]
    pub fn is_weighted(&self) -> bool {
        self.batch.examples[Field::Weights].width > 0
    }

    #[inline(always)]
    pub fn example_weight(&self, example: usize) -> f32 {
        if self.is_weighted() { self.row(Field::Weights, example)[0] } else { 1.0 }
    }

    #[inline(always)]
    pub fn key(&self, stream: Stream, example: usize) -> Key {
        self.batch.key.fork(self.batch.ids[example] as usize).stream(stream)
    }
}

/// `N` runs of `len` numbers each, holding whatever they last held.
#[inline(always)]
pub(super) fn scratch_runs<T: Real, const N: usize>(scratch: &mut Vec<T>, len: usize) -> [&mut [T]; N] {
    if scratch.len() < N * len {
        scratch.resize(N * len, T::zero());
    }
    let mut runs = scratch.chunks_exact_mut(len);
    std::array::from_fn(|_| runs.next().expect("sized above"))
}

/// Several different buffers at once.
#[inline(always)]
pub(super) fn pick<T, const N: usize>(buffers: &mut [JetBuffer<T>], ids: [usize; N]) -> [&mut JetBuffer<T>; N] {
    buffers.get_disjoint_mut(ids).expect("different buffers")
}
