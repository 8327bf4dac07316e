//! The GPU back end: each operation becomes a WGSL kernel with its sizes built in, and runs on wgpu.

mod adapter;
pub(crate) mod context;
mod engine;
mod kernel;
mod lower;
mod lower_products;
mod queue;
mod slots;
pub(crate) mod source;
mod tables;
mod tile;

pub use adapter::Adapter;
pub(crate) use context::Gpu;
pub(crate) use engine::GpuEngine;
pub use tile::Tile;
