//! Arithmetic on the CPU: vectors, the matrix product and the threads that share work.

mod aligned;
pub(crate) mod product;
pub(crate) mod real;
mod team;

pub(crate) use aligned::{Aligned, CACHE_LINE};
pub(crate) use team::Team;
