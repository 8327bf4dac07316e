//! The buffer that holds a block of jets.

use crate::Result;
use crate::math::product::{Left, Steps};
use crate::math::real::{Real, lanes};
use crate::math::{Aligned, CACHE_LINE};
use crate::op::{Buffer, Slabs};

/// A buffer's slabs, packed together for however many examples the current block has. One spare slab follows them.
pub(super) struct JetBuffer<T> {
    values: Aligned<T>,
    pub width: usize,
    pub stride: usize,
    pub examples: usize,
    pub spare: usize,
}

impl<T: Real> JetBuffer<T> {
    pub fn stride(width: usize) -> usize {
        let stride = width.next_multiple_of(lanes::<T>());
        // Rows a multiple of 512 bytes apart would crowd into a few of the cache's sets.
        if (stride * size_of::<T>()).is_multiple_of(512) { stride + CACHE_LINE / size_of::<T>() } else { stride }
    }

    pub fn new(Buffer { slabs, width }: Buffer, block: usize) -> Result<Self> {
        let stride = Self::stride(width);
        Ok(Self {
            values: Aligned::zeroed((slabs + 1) * block * stride)?,
            width,
            stride,
            examples: block,
            spare: slabs,
        })
    }

    #[inline(always)]
    fn slab_range(&self, slabs: Slabs) -> std::ops::Range<usize> {
        slabs.start * self.examples * self.stride..slabs.end() * self.examples * self.stride
    }

    #[inline(always)]
    fn row_range(&self, slab: usize, example: usize) -> std::ops::Range<usize> {
        let start = (slab * self.examples + example) * self.stride;
        start..start + self.width
    }

    #[inline(always)]
    pub fn slabs(&self, slabs: Slabs) -> &[T] {
        &self.values[self.slab_range(slabs)]
    }

    #[inline(always)]
    pub fn slabs_mut(&mut self, slabs: Slabs) -> &mut [T] {
        let range = self.slab_range(slabs);
        &mut self.values[range]
    }

    /// Several different slabs at once.
    #[inline(always)]
    pub fn split<const N: usize>(&mut self, slabs: [usize; N]) -> [&mut [T]; N] {
        let ranges = slabs.map(|slab| self.slab_range(Slabs::one(slab)));
        self.values.get_disjoint_mut(ranges).expect("different slabs")
    }

    #[inline(always)]
    pub fn row(&self, slab: usize, example: usize) -> &[T] {
        &self.values[self.row_range(slab, example)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, slab: usize, example: usize) -> &mut [T] {
        let range = self.row_range(slab, example);
        &mut self.values[range]
    }

    /// One example's rows in several different slabs.
    #[inline(always)]
    pub fn rows<const N: usize>(&mut self, slabs: [usize; N], example: usize) -> [&mut [T]; N] {
        let ranges = slabs.map(|slab| self.row_range(slab, example));
        self.values.get_disjoint_mut(ranges).expect("different slabs")
    }

    pub fn as_left(&self, slabs: Slabs) -> Left<'_, T> {
        Left { values: self.slabs(slabs), row_step: self.stride, depth_step: 1 }
    }

    pub fn steps(&self) -> Steps {
        Steps::rows::<T>(self.stride)
    }
}
