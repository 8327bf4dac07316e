//! A kernel before it meets a device: its text, its buffers and its launch size.

use super::source::Source;
use crate::op::random::Stream;
use crate::op::{Activation, BufferId, Field, Gate, UNKNOWN};

/// The workgroup size of every kernel but the products.
pub(super) const THREADS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Resource {
    Jets(BufferId),
    Table(Field),
    Tensors,
    FirstMoments,
    SecondMoments,
    Gradient,
    Terms,
    /// Fills a binding that these constants leave unused.
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Access {
    Read(Resource),
    Write(Resource),
}

/// ⌈examples × `per_example` / `per_group`⌉ × `times` workgroups, or just `times` where `per_example` is 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub per_example: usize,
    pub per_group: usize,
    pub times: usize,
}

impl Grid {
    pub fn fixed(times: usize) -> Self {
        Self { per_example: 0, per_group: 1, times }
    }

    pub fn threads(per_example: usize) -> Self {
        Self { per_example, per_group: THREADS, times: 1 }
    }

    pub fn workgroups(self, examples: usize) -> usize {
        (examples * self.per_example).div_ceil(self.per_group).max(1) * self.times
    }
}

pub(super) struct Kernel {
    pub name: &'static str,
    pub text: String,
    /// Group 1, in order.
    pub bindings: Vec<Access>,
    pub grid: Grid,
    /// Roughly the most loop iterations that one thread runs.
    pub iterations: usize,
    /// How many entries of the terms it adds to.
    pub terms: usize,
}

impl Kernel {
    pub fn new(source: Source, threads: usize, grid: Grid, bindings: &[Access]) -> Self {
        let source = source.with("THREADS", threads).with("UNKNOWN", UNKNOWN).with_variants(&Stream::ON_DEVICE);
        Self { name: source.name, text: source.text(), bindings: bindings.to_vec(), grid, iterations: 0, terms: 0 }
    }
}

impl Source {
    pub(super) fn with_gate(self, gate: Option<Gate>) -> Self {
        self.with_variants(&Activation::ALL)
            .with("ACTIVATION", gate.map_or(0, |gate| gate.activation as usize))
            .with("GATED", gate.is_some())
            .with("PULLED", gate.is_some_and(|gate| gate.pulled))
    }
}

pub(super) fn memo(gate: Option<Gate>) -> Resource {
    gate.map_or(Resource::Nothing, |gate| Resource::Jets(gate.memo))
}
