//! Exact nearest neighbours by tangent distance.
//!
//! Matrix products in f32 give a lower bound for every pair of planes: first between small sketches of them, and
//! at full size only where the sketches rule out too little. A pair that its bound cannot rule out is measured in
//! f64. So the answers depend neither on the device nor on the pruning.

mod border;
mod bound;
mod check;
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
pub use index::{Index, Neighbors};
pub use search::{Distance, Search};

use crate::math::Team;

/// The most queries that a thread takes at a time: enough to repay fetching the examples from memory.
const QUERY_BLOCK: usize = 48;

/// Blocks of queries, small enough to give every thread some.
fn query_blocks<'a>(rows: &'a [u32], team: &Team) -> std::slice::Chunks<'a, u32> {
    rows.chunks(rows.len().div_ceil(team.size()).clamp(1, QUERY_BLOCK))
}
