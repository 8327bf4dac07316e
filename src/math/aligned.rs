//! Memory that starts on a cache line.

use super::real::Real;
use crate::Result;
use std::ops::{Deref, DerefMut};

pub(crate) const CACHE_LINE: usize = 64;

/// Zeroed numbers that start on a cache line.
pub(crate) struct Aligned<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: Real> Aligned<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let mut values: Vec<T> = crate::memory::zeroed(len.saturating_add(CACHE_LINE))?;
        let start = values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        values.truncate(start + len);
        Ok(Self { values, start })
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}
