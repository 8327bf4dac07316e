//! Datasets from memory and from every file format. The fixtures are made here.
#![cfg(feature = "files")]

mod arrays;
mod by_name;
mod columns;
#[cfg(feature = "cli")]
mod command;
mod fixtures;
mod memory;
mod pictures;
mod properties;
mod tables;
mod unknown;
mod weights;
