//! Exact nearest neighbours by tangent distance.
//!
//! Matrix products in f32 give a lower bound on the distance between every pair of tangent planes. The bounds come
//! first from *sketches*, which are projections onto a few principal components, and at full size only where the
//! sketches rule out too little. Every pair that its bound cannot rule out is measured in f64, so the answers depend
//! neither on the device nor on the pruning.
//!
//! In this module, a *jet* is a point followed by the basis of its tangent plane, and each of those rows is a *slab*.

mod border;
mod bound;
mod check;
mod choice;
mod components;
mod exact;
mod frame;
mod gpu;
mod index;
mod meeting;
mod on_gpu;
mod plain;
mod plane_set;
mod progress;
mod pruned;
mod ranking;
mod search;
mod shortlist;
mod solve;
mod vote;

pub(crate) use check::kernel_gap;
pub use exact::tangent_distance;
pub use index::{Index, Neighbors, SearchTrial};
pub use search::{Distance, Search};

use crate::math::Team;

/// The most queries that a thread takes at a time, which is enough to amortise loading the examples from memory.
const QUERY_BLOCK: usize = 48;

/// Splits the queries into blocks that are small enough to give every thread some.
fn query_blocks<'a>(rows: &'a [u32], team: &Team) -> std::slice::Chunks<'a, u32> {
    rows.chunks(rows.len().div_ceil(team.size()).clamp(1, QUERY_BLOCK))
}
