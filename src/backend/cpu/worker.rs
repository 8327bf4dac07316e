//! One thread's share of a batch: its buffers, its gradient, and the loop over a pass's operations.

use super::product::{panel_width, transpose_panels};
use super::real::{Real, vectorized};
use super::storage::{Aligned, Jets};
use super::{aim, forward, gather, image, orthonormalize, probe, seed, sign_step, warp, weight_grad};
use crate::Result;
use crate::backend::layout::Layout;
use crate::backend::{Batch, Terms};
use crate::op::random::{Key, Stream};
use crate::op::{Field, Op, Pass, Tensor, TensorId};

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
    pub fn of(&mut self, weights: &Weights<T>, id: TensorId) -> &[T] {
        let (version, copy) = self.0[id].as_mut().expect("made when the pass was loaded");
        if std::mem::replace(version, weights.version) != weights.version {
            let slot = weights.layout.slots[id];
            transpose_panels(weights.tensor(id), slot.inputs, slot.outputs, copy);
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
    pub batch: Batch<'a>,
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
    pub fn key(&self, stream: Stream, example: usize) -> Key {
        self.batch.key.fork(self.batch.ids[example] as usize).stream(stream)
    }
}

pub(super) struct Worker<T> {
    /// The buffers of each loaded pass.
    pub passes: Vec<Vec<Jets<T>>>,
    pub gradient: Gradient<T>,
    pub terms: Terms,
    transposes: Transposes<T>,
    /// Grows to its size in the first block.
    scratch: Vec<T>,
}

impl<T: Real> Worker<T> {
    pub fn new(layout: &Layout) -> Result<Self> {
        Ok(Self {
            passes: Vec::new(),
            gradient: Gradient { values: Aligned::zeroed(layout.len)?, written: vec![false; layout.slots.len()] },
            terms: Terms::default(),
            transposes: Transposes(layout.slots.iter().map(|_| None).collect()),
            scratch: Vec::new(),
        })
    }

    pub fn load(&mut self, pass: &Pass, layout: &Layout, block: usize) -> Result<()> {
        for op in &pass.ops {
            let id = match op {
                Op::Forward(op) if op.layer.tied => op.layer.weights,
                Op::Backward(op) if !op.layer.tied => op.layer.weights,
                _ => continue,
            };
            let slot = layout.slots[id];
            if self.transposes.0[id].is_none() {
                let len = slot.inputs.next_multiple_of(slot.panel) * slot.outputs;
                self.transposes.0[id] = Some((0, Aligned::zeroed(len)?));
            }
        }
        self.passes.push(pass.buffers.iter().map(|&buffer| Jets::new(buffer, block)).collect::<Result<_>>()?);
        Ok(())
    }

    pub fn run(&mut self, id: usize, ops: &[Op], block: &Block<T>) {
        let Self { passes, gradient, transposes, scratch, .. } = self;
        let buffers = passes[id].as_mut_slice();
        buffers.iter_mut().for_each(|jets| jets.live = block.len());
        let mut terms = Terms::default();
        macro_rules! fast {
            ($call:expr) => {
                vectorized(
                    #[inline(always)]
                    || $call,
                )
            };
        }
        for op in ops {
            match op {
                Op::Gather(op) => fast!(gather::gather(op, block, buffers)),
                Op::Warp(op) => fast!(warp::warp(op, block, buffers, scratch)),
                Op::Perturb(op) => fast!(image::perturb(op, block, buffers, scratch)),
                Op::ImageTangents(op) => fast!(image::image_tangents(op, block, buffers, scratch)),
                Op::Forward(op) => fast!(forward::forward(op, block, buffers, transposes)),
                Op::Probe(op) => fast!(probe::probe(op, block, buffers)),
                Op::Aim(op) => fast!(aim::aim(op, block, buffers, &mut terms)),
                Op::Orthonormalize(op) => fast!(orthonormalize::orthonormalize(op, buffers)),
                Op::SignStep(op) => fast!(sign_step::sign_step(op, block, buffers)),
                Op::Seed(op) => fast!(seed::seed(op, block, buffers, scratch, &mut terms)),
                Op::Backward(op) => fast!(super::backward::backward(op, block, buffers, transposes)),
                Op::Contract(op) => fast!(super::contract::contract(op, block, buffers, gradient, scratch, &mut terms)),
                Op::WeightGrad(op) => fast!(weight_grad::weight_grad(op, block, buffers, gradient)),
            }
        }
        self.terms = self.terms.plus(block.scale.into(), terms);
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
pub(super) fn pick<T, const N: usize>(buffers: &mut [Jets<T>], ids: [usize; N]) -> [&mut Jets<T>; N] {
    buffers.get_disjoint_mut(ids).expect("different buffers")
}
