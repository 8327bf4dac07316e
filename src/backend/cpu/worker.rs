//! One thread's share of a batch: its buffers, its gradient, and the loop over a pass's operations.

use super::context::{Block, Gradient, Transposes};
use super::storage::JetBuffer;
use super::{
    backward, contract, cotangents, forward, gather, image, loss_gradient, orthonormalize, project, sign_step, warp,
    weight_grad,
};
use crate::Result;
use crate::backend::Terms;
use crate::backend::layout::Layout;
use crate::math::Aligned;
use crate::math::Team;
use crate::math::real::{Real, vectorized};
use crate::op::{Op, Pass, Slabs, Span};

pub(super) struct Worker<T> {
    /// The buffers of each loaded pass.
    pub passes: Vec<Vec<JetBuffer<T>>>,
    /// For each pass, whether it needs no derivative of an activation.
    values_only: Vec<bool>,
    pub gradient: Gradient<T>,
    pub terms: Terms,
    /// The threads that share its products: none but its own, unless the engine lends it the rest.
    pub team: Team,
    transposes: Transposes<T>,
    /// Grows to its size in the first block.
    scratch: Vec<T>,
}

impl<T: Real> Worker<T> {
    pub fn new(layout: &Layout) -> Result<Self> {
        Ok(Self {
            passes: Vec::new(),
            values_only: Vec::new(),
            gradient: Gradient {
                values: Aligned::zeroed(layout.learning_len())?,
                written: vec![false; layout.slots.len()],
            },
            terms: Terms::default(),
            team: Team::new(1),
            transposes: Transposes::none(layout),
            scratch: Vec::new(),
        })
    }

    pub fn load(&mut self, id: usize, pass: &Pass, layout: &Layout, block: usize) -> Result<()> {
        for op in &pass.ops {
            let id = match op {
                Op::Forward(op) if op.layer.tied => op.layer.weights,
                Op::Backward(op) if !op.layer.tied => op.layer.weights,
                _ => continue,
            };
            self.transposes.make_room(layout, id)?;
        }
        let is_plain = |op: &Op| match op {
            Op::Forward(op) => op.into.slabs == Slabs::PRIMAL && !op.layer.tied,
            other => matches!(other, Op::Gather(_)),
        };
        // A pass with few examples is loaded only on some workers.
        self.values_only.resize(id, false);
        self.passes.resize_with(id, Vec::new);
        self.values_only.push(pass.ops.iter().all(is_plain));
        self.passes.push(pass.buffers.iter().map(|&buffer| JetBuffer::new(buffer, block)).collect::<Result<_>>()?);
        Ok(())
    }

    /// Copies an output of the block that ran last into the next of `rows`, as `[example][slab]`.
    pub fn read_out<'a>(&self, id: usize, output: Span, rows: &mut impl Iterator<Item = &'a mut [f32]>) {
        let buffer = &self.passes[id][output.buffer];
        for example in 0..buffer.examples {
            for (slab, row) in output.slabs.range().zip(&mut *rows) {
                row.iter_mut().zip(buffer.row(slab, example)).for_each(|(into, &value)| *into = value.into() as f32);
            }
        }
    }

    pub fn run(&mut self, id: usize, ops: &[Op], block: &Block<T>) {
        let Self { passes, gradient, transposes, scratch, team, .. } = self;
        let buffers = passes[id].as_mut_slice();
        buffers.iter_mut().for_each(|jets| jets.examples = block.len());
        let (mut terms, values_only) = (Terms::default(), self.values_only[id]);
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
                Op::Forward(op) if values_only => fast!(forward::values_only(op, block, buffers, team)),
                Op::Forward(op) => fast!(forward::forward(op, block, buffers, transposes, team)),
                Op::Cotangents(op) => fast!(cotangents::cotangents(op, block, buffers)),
                Op::Project(op) => fast!(project::project(op, block, buffers, &mut terms)),
                Op::Orthonormalize(op) => fast!(orthonormalize::orthonormalize(op, buffers)),
                Op::SignStep(op) => fast!(sign_step::sign_step(op, block, buffers)),
                Op::LossGradient(op) => fast!(loss_gradient::loss_gradient(op, block, buffers, scratch, &mut terms)),
                Op::Backward(op) => fast!(backward::backward(op, block, buffers, transposes, scratch, team)),
                Op::Contract(op) => fast!(contract::contract(op, block, buffers, gradient, scratch, &mut terms)),
                Op::WeightGrad(op) => {
                    fast!(weight_grad::weight_grad(op, &block.weights.layout, buffers, gradient, team))
                }
            }
        }
        self.terms = self.terms.plus(block.scale.into(), terms);
    }
}
