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
mod gpu;
mod index;
mod jets;
mod plain;
mod plane_set;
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

use crate::Result;
use crate::backend::cpu::Team;
use std::sync::OnceLock;

/// Does the work for each item, on whichever thread is free, and keeps the results in order.
fn map_on<I, T>(team: &mut Team, items: I, work: impl Fn(I::Item) -> Result<T> + Sync) -> Result<Vec<T>>
where
    I: ExactSizeIterator + Send,
    T: Send + Sync,
{
    let results: Vec<OnceLock<Result<T>>> = (0..items.len()).map(|_| OnceLock::new()).collect();
    team.for_each(items.zip(&results), |(item, result)| _ = result.set(work(item)));
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// The most queries that a thread takes at a time: enough to repay fetching the examples from memory.
const QUERY_BLOCK: usize = 48;

/// Blocks of queries, small enough to give every thread some.
fn query_blocks<'a>(rows: &'a [u32], team: &Team) -> std::slice::Chunks<'a, u32> {
    rows.chunks(rows.len().div_ceil(team.size()).clamp(1, QUERY_BLOCK))
}
