//! Reads back the lowest bounds that the GPU found for each query.

use super::ranking::Candidate;

/// The number of threads that share a query's examples. Each keeps its own list.
pub(super) const LANES: usize = 128;

/// The lowest bounds that a GPU found for one query.
pub(super) struct Shortlist {
    pub ascending: Vec<Candidate>,
    /// Every unlisted example ranks after this candidate. It is `None` if all the examples are listed.
    pub last_sure: Option<Candidate>,
}

impl Shortlist {
    /// The number of four-byte words in one query's lists.
    pub fn len(kept: usize) -> usize {
        2 * kept * LANES
    }

    /// Merges the lanes' lists, which are laid out as `[kept][lane]` of `Entry` in `shaders/kernels/shortlist.wgsl`.
    pub fn new(entries: &[[u32; 2]]) -> Self {
        let read = |&[merit, example]: &[u32; 2]| (merit != 0).then(|| Candidate::new(f32::from_bits(!merit), example));
        let last_sure = entries[entries.len() - LANES..].iter().filter_map(read).min();
        let is_sure = |candidate: &Candidate| last_sure.is_none_or(|last| *candidate <= last);
        let mut ascending: Vec<_> = entries.iter().filter_map(read).filter(is_sure).collect();
        ascending.sort_unstable();
        Self { ascending, last_sure }
    }
}
