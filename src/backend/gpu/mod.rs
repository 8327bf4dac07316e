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

/// Rows are stored and read in *quads*: runs of four f32.
const QUAD_BYTES: usize = 16;
/// The largest workgroup that every adapter runs.
const MOST_THREADS: usize = 256;
/// Every workgroup of a fused kernel reads all of a layer's weights, so they must stay in a core's cache.
const MOST_FUSED_WEIGHTS: usize = 32 << 10;
