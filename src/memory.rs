//! Large allocations.

/// Asks for huge pages under memory that has not been touched yet. Rows far apart then share a few address
/// translations, and filling the memory takes far fewer faults. It is only advice, so a refusal changes nothing.
pub(crate) fn prefer_huge_pages<T>(values: &mut Vec<T>) {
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
