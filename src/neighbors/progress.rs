//! Which queries are settled, and telling the caller so.

use super::ranking::Ranking;
use crate::Result;
use std::ops::ControlFlow;

/// Is told how many queries' worth of work is done, and may stop the search.
pub(super) type Report<'a> = &'a mut dyn FnMut(usize) -> ControlFlow<()>;

pub(super) struct Progress<'a> {
    /// Ascending.
    pub left: Vec<u32>,
    done: Vec<Ranking>,
    report: Report<'a>,
}

impl<'a> Progress<'a> {
    pub fn new(rows: Vec<u32>, report: Report<'a>) -> Self {
        Self { left: rows, done: Vec::new(), report }
    }

    /// Searches for the queries that are left, `batch` at a time. `search` gives the rankings that it settles, in the
    /// order of their queries, and may report on its own batch meanwhile.
    pub fn run(&mut self, batch: usize, mut search: impl FnMut(&[u32], Report) -> Result<Vec<Ranking>>) -> Result<()> {
        let (mut settled, mut is_stopped) = (Vec::new(), false);
        for rows in self.left.chunks(batch) {
            let before = self.done.len() + settled.len();
            let mut report = |more: usize| {
                is_stopped = is_stopped || (self.report)(before + more).is_break();
                if is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let found = search(rows, &mut report)?;
            let flow = report(found.len());
            settled.extend(found);
            if flow.is_break() {
                break;
            }
        }
        self.left.retain(|row| !is_stopped && settled.binary_search_by_key(row, |ranking| ranking.query).is_err());
        self.done.extend(settled);
        Ok(())
    }

    /// The rankings in order, up to the first query that is not settled.
    pub fn finish(mut self) -> Vec<Ranking> {
        self.done.sort_unstable_by_key(|ranking| ranking.query);
        let unbroken = self.done.iter().zip(0..).take_while(|(ranking, row)| ranking.query == *row).count();
        self.done.truncate(unbroken);
        self.done
    }
}
