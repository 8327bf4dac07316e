//! Groups a pass's operations into as few launches as it can.

use super::Problem;
use super::access::Access;
use super::placement::Placement;
use super::product::Product;
use crate::backend::gpu::MOST_FUSED_WEIGHTS;
use crate::backend::gpu::shader::SHORT_LOOP;
use crate::op::{BufferId, Contract, Onto, Op, Slabs, TensorId, WeightGrad};

/// The most operations in one fused kernel. This keeps it quick to compile, and its threads' loops short.
const MOST_FUSED_OPS: usize = 160;
/// A layer with at most this many inputs or outputs gains nothing from tiling.
const NARROW: usize = 64;
/// A wider layer is fused only if it needs at most this many multiplications, which take about as long as a launch.
const MOST_FUSED_MULTIPLIES: usize = 1 << 25;
/// An operation on more quads per example than this gets its own launch. The first limit is for blocks with fewer
/// examples than the GPU has cores, and the second is for all others.
const MOST_FUSED_QUADS: [usize; 2] = [512, 16_384];
const MOST_FUSED_DIRECTIONS: usize = 64;

/// The work of one launch.
pub(super) enum Group<'a> {
    /// A sequence of operations, which each workgroup runs on a few examples at a time.
    Fused(Vec<&'a Op>),
    /// One operation, with several workgroups for each example.
    Sharded(&'a Op),
    Layer(Product),
    WeightGrads(Vec<&'a WeightGrad>),
    Contract(&'a Contract),
}

impl<'a> Problem<'a> {
    pub(super) fn schedule(&self) -> Vec<Group<'a>> {
        let all: Vec<&Op> = self.pass.ops.iter().collect();
        let learns = all.iter().any(|op| matches!(op, Op::WeightGrad(_)));
        if learns
            && all.len() <= MOST_FUSED_OPS
            && all.iter().all(|op| self.can_fuse(op))
            && Placement::can_learn(self, &all)
        {
            return vec![Group::Fused(all)];
        }

        let mut groups = Vec::new();
        // Nothing in a pass reads a weight gradient, so they are postponed until as many as possible share a launch.
        let mut waiting: Vec<&WeightGrad> = Vec::new();
        for (at, op) in all.into_iter().enumerate() {
            // A launch ends with each of a committee's members, since compile times grow much faster than a kernel does.
            let can_join = self.can_fuse(op) && at > 0 && !self.finishes_an_output(at - 1);
            if waiting.iter().any(|earlier| self.must_precede(earlier, op)) {
                groups.push(Group::WeightGrads(std::mem::take(&mut waiting)));
            }
            match (op, Product::of(op), groups.last_mut()) {
                (Op::WeightGrad(op), ..) => waiting.push(op),
                (Op::Contract(op), ..) => groups.push(Group::Contract(op)),
                (Op::Gather(op), ..) if self.gathered == Some(op.into.buffer) => {}
                (_, _, Some(Group::Fused(ops))) if can_join && ops.len() < MOST_FUSED_OPS => ops.push(op),
                _ if self.can_fuse(op) => groups.push(Group::Fused(vec![op])),
                (_, Some(product), _) => groups.extend(product.pieces(usize::MAX).into_iter().map(Group::Layer)),
                _ => groups.push(Group::Sharded(op)),
            }
        }
        groups.extend((!waiting.is_empty()).then_some(Group::WeightGrads(waiting)));
        groups
    }

    /// Whether this operation writes to an output that no later one uses.
    fn finishes_an_output(&self, at: usize) -> bool {
        let access = |op| Access::of(op, self.pass);
        access(&self.pass.ops[at]).writes.iter().any(|written| {
            self.pass.outputs.iter().any(|output| output.buffer == written.buffer)
                && !self.pass.ops[at + 1..].iter().any(|later| access(later).touches(written.buffer))
        })
    }

    /// Whether a postponed weight gradient must be launched before `op`, and so cannot follow it or share its launch.
    fn must_precede(&self, earlier: &WeightGrad, op: &Op) -> bool {
        match op {
            Op::WeightGrad(later) => {
                let both_multiply = earlier.input.is_some() && later.input.is_some();
                later.layer.weights == earlier.layer.weights
                    || both_multiply && later.adjoints.slabs != earlier.adjoints.slabs
            }
            Op::Contract(op) if op.weights == earlier.layer.weights => true,
            _ => {
                let is_read = |buffer: BufferId| buffer == earlier.adjoints.buffer || Some(buffer) == earlier.input;
                Access::of(op, self.pass).writes.iter().any(|span| is_read(span.buffer))
            }
        }
    }

    fn can_fuse(&self, op: &Op) -> bool {
        match (op, Product::of(op)) {
            (_, Some(product)) => self.is_small(product.layer.weights, product.into.slabs),
            (Op::WeightGrad(op), _) => !op.layer.tied && self.is_small(op.layer.weights, op.adjoints.slabs),
            (Op::Contract(_), _) => false,
            (Op::Project(op), _) if matches!(op.onto, Onto::Slabs(slabs) if slabs.count > MOST_FUSED_DIRECTIONS) => {
                false
            }
            _ => {
                let work = self.work_of(op);
                work.rows * work.quads <= MOST_FUSED_QUADS[usize::from(self.block >= self.capacity.cores)]
            }
        }
    }

    fn is_small(&self, weights: TensorId, slabs: Slabs) -> bool {
        let slot = self.tensors.layout.slots[weights];
        let is_quick = slot.len().saturating_mul(slabs.count).saturating_mul(self.block) <= MOST_FUSED_MULTIPLIES;
        self.fuses_products
            && slot.len() <= MOST_FUSED_WEIGHTS
            && slabs.end() <= SHORT_LOOP
            && (slot.inputs.min(slot.outputs) <= NARROW || is_quick)
    }
}
