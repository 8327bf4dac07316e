//! Estimates a launch's device memory traffic, assuming that the caches prevent anything from being fetched twice.

use super::Lowering;
use super::access::Access;
use super::placement::Home;
use crate::backend::gpu::QUAD_BYTES;
use crate::op::{Field, Span};
use std::collections::BTreeSet;

impl Lowering<'_> {
    /// The bytes read and written for a whole block, not counting the gradient.
    pub fn traffic(&self, accesses: &[Access]) -> u64 {
        let problem = &self.problem;
        let slabs = |spans: &[Span]| {
            let stored = spans.iter().filter(|span| matches!(self.homes[span.buffer], Home::Device | Home::Gathered));
            stored.flat_map(|span| span.slabs.range().map(|slab| (span.buffer, slab))).collect::<Vec<_>>()
        };
        let (mut read, mut written) = (BTreeSet::new(), BTreeSet::new());
        for access in accesses {
            read.extend(slabs(&access.reads).into_iter().filter(|slab| !written.contains(slab)));
            written.extend(slabs(&access.writes));
        }
        let jets: usize = read.iter().chain(&written).map(|&(buffer, _)| problem.quads(buffer)).sum();
        let fields = Field::ALL.into_iter().filter(|field| accesses.iter().any(|access| access.tables.contains(field)));
        let rows = |shared| if shared { 1 } else { problem.block as u64 };
        let tables =
            fields.map(|field| problem.tables[field]).map(|table| rows(table.shared) * table.row_quads() as u64);
        let weights: BTreeSet<_> = accesses.iter().filter_map(|access| access.weights).collect();
        let weights: usize = weights.into_iter().map(|id| problem.tensors.layout.slots[id].len() / 4).sum();
        // Each example also has an entry of half a quad in the shaders' `lists`.
        let block = problem.block as u64;
        QUAD_BYTES as u64 * (block * jets as u64 + block / 2 + tables.sum::<u64>() + weights as u64)
    }
}
