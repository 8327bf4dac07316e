//! The GPU back end: a pass becomes a few WGSL kernels with their sizes built in, and runs on wgpu.

mod adapter;
pub(crate) mod context;
mod engine;
pub(crate) mod launch;
mod pipelines;
mod plan;
mod queue;
pub(crate) mod shader;
mod tables;
mod tensors;
pub(crate) mod tile;
pub(crate) mod tuning;

pub use adapter::Adapter;
pub(crate) use adapter::Capacity;
pub(crate) use context::Gpu;
pub(crate) use engine::GpuEngine;
pub use tile::Tile;

/// The size of a *quad*: four consecutive f32 values, the unit in which rows are stored and read.
const QUAD_BYTES: usize = 16;
/// The largest workgroup size that every adapter supports.
const MOST_THREADS: usize = 256;
/// The most weights in a fused layer. Every workgroup reads all of them, so they must fit in a core's cache.
const MOST_FUSED_WEIGHTS: usize = 32 << 10;
