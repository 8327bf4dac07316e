//! A list of operations with the buffers they work in.

use super::{Layer, Op, Tensor, TensorId};

pub(crate) type BufferId = usize;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer {
    pub slabs: usize,
    pub width: usize,
}

/// Consecutive slabs. A slab is the part of a buffer that has one row for each example.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Slabs {
    pub start: usize,
    pub count: usize,
}

impl Slabs {
    pub const NONE: Self = Self { start: 0, count: 0 };
    pub const PRIMAL: Self = Self::one(0);

    pub const fn one(slab: usize) -> Self {
        Self { start: slab, count: 1 }
    }

    pub const fn between(start: usize, end: usize) -> Self {
        Self { start, count: end - start }
    }

    pub const fn end(self) -> usize {
        self.start + self.count
    }

    /// The `count` slabs that follow these.
    pub const fn next(self, count: usize) -> Self {
        Self { start: self.end(), count }
    }

    pub const fn range(self) -> std::ops::Range<usize> {
        self.start..self.end()
    }

    pub const fn has_primal(self) -> bool {
        self.start == 0 && self.count > 0
    }

    /// These slabs without slab 0.
    pub const fn tangents(self) -> Self {
        if self.has_primal() { Self::between(1, self.count) } else { self }
    }

    pub const fn of(self, buffer: BufferId) -> Span {
        Span { buffer, slabs: self }
    }
}

/// Some slabs of one buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub buffer: BufferId,
    pub slabs: Slabs,
}

/// What happens to one block of examples. It is made once and replayed; the back end picks the block's size.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pass {
    pub buffers: Vec<Buffer>,
    pub ops: Vec<Op>,
    /// What is read back after the last operation.
    pub outputs: Vec<Span>,
}

impl Pass {
    pub fn buffer(&mut self, width: usize) -> BufferId {
        self.buffers.push(Buffer { slabs: 1, width });
        self.buffers.len() - 1
    }

    /// Grows the buffer to hold these slabs.
    pub fn span(&mut self, buffer: BufferId, slabs: Slabs) -> Span {
        let held = &mut self.buffers[buffer].slabs;
        *held = slabs.end().max(*held);
        slabs.of(buffer)
    }

    pub fn push(&mut self, op: impl Into<Op>) {
        self.ops.push(op.into());
    }

    /// How many values one example gives for this output.
    pub fn output_width(&self, output: Span) -> usize {
        output.slabs.count * self.buffers[output.buffer].width
    }

    /// The most slabs in one matrix product.
    pub fn slabs(&self) -> usize {
        self.products().map(|(_, span)| span.slabs.count).max().unwrap_or(1)
    }

    /// The arithmetic of one example's matrix products.
    pub fn flops(&self, tensors: &[Tensor]) -> f64 {
        let size = |weights: TensorId| (tensors[weights].inputs * tensors[weights].outputs) as f64;
        self.products().map(|(layer, span)| 2.0 * size(layer.weights) * span.slabs.count as f64).sum()
    }

    fn products(&self) -> impl Iterator<Item = (Layer, Span)> {
        self.ops.iter().filter_map(|op| match op {
            Op::Forward(op) => Some((op.layer, op.into)),
            Op::Backward(op) => Some((op.layer, op.into)),
            Op::WeightGrad(op) => Some((op.layer, op.adjoints)),
            _ => None,
        })
    }
}
