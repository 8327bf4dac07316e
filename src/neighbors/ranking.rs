//! One query's nearest examples so far.

use super::exact::ExactDistances;
use std::collections::BinaryHeap;

/// An example, with its squared distance or a lower bound on that. Ties go to the lower index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    /// The value as f64 bits. Non-negative floats sort in the same order as their bits.
    bits: u64,
    pub example: u32,
}

impl Candidate {
    pub fn new(squared: impl Into<f64>, example: u32) -> Self {
        Self { bits: squared.into().abs().to_bits(), example }
    }

    pub fn squared(self) -> f64 {
        f64::from_bits(self.bits)
    }
}

pub(super) struct Ranking {
    pub query: u32,
    pub k: usize,
    nearest: BinaryHeap<Candidate>,
}

impl Ranking {
    pub fn new(query: u32, k: usize) -> Self {
        Self { query, k, nearest: BinaryHeap::new() }
    }

    fn to_beat(&self) -> Option<Candidate> {
        self.nearest.peek().copied().filter(|_| self.nearest.len() == self.k)
    }

    /// No example with a bound above this limit can be among the k nearest.
    pub fn limit(&self) -> f32 {
        self.to_beat().map_or(f32::INFINITY, |last| (last.squared() as f32).next_up())
    }

    pub fn admits(&self, candidate: Candidate) -> bool {
        self.to_beat().is_none_or(|last| candidate < last)
    }

    /// Measures candidates in ascending order of their bounds, until none of the rest can be among the k nearest.
    pub fn consider(&mut self, ascending: &[Candidate], ruler: &mut ExactDistances) {
        for &candidate in ascending {
            if !self.admits(candidate) {
                return;
            }
            self.nearest.push(Candidate::new(ruler.measure(self.query, candidate.example), candidate.example));
            if self.nearest.len() > self.k {
                self.nearest.pop();
            }
        }
    }

    pub fn nearest_first(self) -> Vec<Candidate> {
        self.nearest.into_sorted_vec()
    }
}

/// Lists the examples whose bounds are above `floor` and at most `limit`. `bounds[0]` belongs to example `first`.
#[inline(always)]
pub(super) fn select(bounds: &[f32], first: usize, [floor, limit]: [f32; 2], into: &mut Vec<Candidate>) {
    const RUN: usize = 32;
    let is_wanted = |bound: f32| (bound > floor) & (bound <= limit);
    into.clear();
    for (start, run) in (first..).step_by(RUN).zip(bounds.chunks(RUN)) {
        if run.iter().fold(false, |any, &bound| any | is_wanted(bound)) {
            let wanted = run.iter().zip(start as u32..).filter(|&(&bound, _)| is_wanted(bound));
            into.extend(wanted.map(|(&bound, example)| Candidate::new(bound, example)));
        }
    }
}
