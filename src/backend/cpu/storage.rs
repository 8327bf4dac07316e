//! Aligned memory, and a block of jets in it.

use super::product::{Left, Steps};
use super::real::{Real, lanes};
use crate::op::{Buffer, Planes};
use crate::{Error, Result};
use std::ops::{Deref, DerefMut};

const CACHE_LINE: usize = 64;

/// Zeroed numbers that start on a cache line.
pub(crate) struct Aligned<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: Real> Aligned<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let mut values: Vec<T> =
            bytemuck::allocation::try_zeroed_vec(len.saturating_add(CACHE_LINE)).map_err(|()| {
                let size = (len as f64 * size_of::<T>() as f64 / 1e9).ceil();
                Error::Device(format!(
                    "out of memory: {size} GB more was needed; use a smaller network or fewer tangents"
                ))
            })?;
        crate::memory::prefer_huge_pages(&mut values);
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

/// A buffer's planes, packed together for however many examples are live. One spare plane follows them.
pub(super) struct Jets<T> {
    values: Aligned<T>,
    pub width: usize,
    pub stride: usize,
    pub live: usize,
    pub spare: usize,
}

impl<T: Real> Jets<T> {
    pub fn stride(width: usize) -> usize {
        let stride = width.next_multiple_of(lanes::<T>());
        // Rows a multiple of 512 bytes apart would crowd into a few of the cache's sets.
        if (stride * size_of::<T>()).is_multiple_of(512) { stride + CACHE_LINE / size_of::<T>() } else { stride }
    }

    pub fn new(Buffer { planes, width }: Buffer, block: usize) -> Result<Self> {
        let stride = Self::stride(width);
        Ok(Self { values: Aligned::zeroed((planes + 1) * block * stride)?, width, stride, live: block, spare: planes })
    }

    #[inline(always)]
    fn plane_range(&self, planes: Planes) -> std::ops::Range<usize> {
        planes.start * self.live * self.stride..planes.end() * self.live * self.stride
    }

    #[inline(always)]
    fn row_range(&self, plane: usize, example: usize) -> std::ops::Range<usize> {
        let start = (plane * self.live + example) * self.stride;
        start..start + self.width
    }

    #[inline(always)]
    pub fn planes(&self, planes: Planes) -> &[T] {
        &self.values[self.plane_range(planes)]
    }

    #[inline(always)]
    pub fn planes_mut(&mut self, planes: Planes) -> &mut [T] {
        let range = self.plane_range(planes);
        &mut self.values[range]
    }

    /// Several different planes at once.
    #[inline(always)]
    pub fn split<const N: usize>(&mut self, planes: [usize; N]) -> [&mut [T]; N] {
        let ranges = planes.map(|plane| self.plane_range(Planes::one(plane)));
        self.values.get_disjoint_mut(ranges).expect("different planes")
    }

    #[inline(always)]
    pub fn row(&self, plane: usize, example: usize) -> &[T] {
        &self.values[self.row_range(plane, example)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, plane: usize, example: usize) -> &mut [T] {
        let range = self.row_range(plane, example);
        &mut self.values[range]
    }

    /// One example's rows in several different planes.
    #[inline(always)]
    pub fn rows<const N: usize>(&mut self, planes: [usize; N], example: usize) -> [&mut [T]; N] {
        let ranges = planes.map(|plane| self.row_range(plane, example));
        self.values.get_disjoint_mut(ranges).expect("different planes")
    }

    pub fn as_left(&self, planes: Planes) -> Left<'_, T> {
        Left { values: self.planes(planes), row_step: self.stride, depth_step: 1 }
    }

    pub fn steps(&self) -> Steps {
        Steps::rows::<T>(self.stride)
    }
}
