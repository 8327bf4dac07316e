//! Large allocations. Whatever grows with the data or the network is allocated here, so that running out of memory is
//! an error and not an abort.

use crate::{Error, Result};

/// An empty vector with room for `count` values.
pub(crate) fn allocate<T>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, count)?;
    prefer_huge_pages(&mut values);
    Ok(values)
}

/// Makes room for `more` values after those that are there.
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    let outcome = values.try_reserve(more).or_else(|_| values.try_reserve_exact(more));
    outcome.map_err(|_| out_of_memory::<T>(values.len().saturating_add(more)))
}

/// Zeros, which take no memory until they are written.
pub(crate) fn zeroed<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>> {
    let mut values = bytemuck::allocation::try_zeroed_vec(count).map_err(|()| out_of_memory::<T>(count))?;
    prefer_huge_pages(&mut values);
    Ok(values)
}

pub(crate) fn copied<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = allocate(values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}

pub(crate) fn collected<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = allocate(values.len())?;
    all.extend(values);
    Ok(all)
}

fn out_of_memory<T>(count: usize) -> Error {
    let megabytes = (count as f64 * size_of::<T>() as f64 / 1e6).ceil();
    Error::OutOfMemory(format!(
        "there is not enough memory for {megabytes} MB more; use fewer examples or tangents, or a smaller network"
    ))
}

/// Asks for huge pages under memory that has not been touched yet. Rows far apart then share a few address
/// translations, and filling the memory takes far fewer faults. It is only advice, so a refusal changes nothing.
fn prefer_huge_pages<T>(values: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 2 << 20;
        let start = values.as_mut_ptr().cast::<u8>();
        let skipped = start.addr().wrapping_neg() % PAGE;
        let len = (values.capacity() * size_of::<T>()).saturating_sub(skipped) / PAGE * PAGE;
        if len > 0 {
            // SAFETY: the range lies within the allocation, and this advice changes no contents.
            unsafe { libc::madvise(start.add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }
    _ = values;
}
