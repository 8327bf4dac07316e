//! Tracks which queries are finished, and reports progress to the caller.

use super::ranking::Ranking;
use crate::Result;
use std::ops::ControlFlow;

/// A callback that receives the work done so far, counted in queries, and can stop the search.
pub(super) type Report<'a> = &'a mut dyn FnMut(usize) -> ControlFlow<()>;

pub(super) struct Progress<'a> {
    /// The queries that are not finished yet, in ascending order.
    pub left: Vec<u32>,
    done: Vec<Ranking>,
    report: Report<'a>,
}

impl<'a> Progress<'a> {
    pub fn new(rows: Vec<u32>, report: Report<'a>) -> Self {
        Self { left: rows, done: Vec::new(), report }
    }

    /// Runs `search` on the unfinished queries, `batch` at a time. `search` returns the rankings of those that it could
    /// finish, in query order, and may report progress within its batch.
    pub fn run(&mut self, batch: usize, mut search: impl FnMut(&[u32], Report) -> Result<Vec<Ranking>>) -> Result<()> {
        let (mut answered, mut is_stopped) = (Vec::new(), false);
        for rows in self.left.chunks(batch) {
            let before = self.done.len() + answered.len();
            let mut report = |more: usize| {
                is_stopped = is_stopped || (self.report)(before + more).is_break();
                if is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let found = search(rows, &mut report)?;
            let flow = report(found.len());
            answered.extend(found);
            if flow.is_break() {
                break;
            }
        }
        self.left.retain(|row| !is_stopped && answered.binary_search_by_key(row, |ranking| ranking.query).is_err());
        self.done.extend(answered);
        Ok(())
    }

    /// Returns the rankings in query order, up to the first unfinished query.
    pub fn finish(mut self) -> Vec<Ranking> {
        self.done.sort_unstable_by_key(|ranking| ranking.query);
        let unbroken = self.done.iter().zip(0..).take_while(|(ranking, row)| ranking.query == *row).count();
        self.done.truncate(unbroken);
        self.done
    }
}
