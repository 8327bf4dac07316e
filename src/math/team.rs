//! Threads that meet within a microsecond. A narrow network's whole step is shorter than a sleeping thread's waking.

use crate::Result;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an idle helper stays awake.
const PATIENCE: Duration = Duration::from_millis(2);

type Job<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
struct Board {
    /// Points to a `Job` on the leader's stack, or is null.
    job: AtomicPtr<()>,
    /// Counts the jobs posted.
    round: AtomicUsize,
    /// Helpers that may be looking at `job`.
    busy: AtomicUsize,
    disbanded: AtomicBool,
}

/// The calling thread and its helpers, which start when they are first needed.
pub(crate) struct Team {
    size: usize,
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
}

impl Team {
    pub fn new(size: usize) -> Self {
        Self { size, board: Arc::default(), helpers: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Does the work for each item, on whichever thread is free.
    pub fn for_each<I: ExactSizeIterator + Send>(&mut self, items: I, work: impl Fn(I::Item) + Sync) {
        let wanted = items.len().min(self.size).saturating_sub(1);
        if wanted == 0 {
            return items.for_each(work);
        }
        while self.helpers.len() < wanted {
            let board = Arc::clone(&self.board);
            // Without a helper the leader does its items.
            let Ok(helper) = thread::Builder::new().spawn(move || help(&board)) else { break };
            self.helpers.push(helper);
        }

        let (items, failure) = (Mutex::new(items), Mutex::new(None));
        let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
        let job: Job = &|| {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| std::iter::from_fn(next).for_each(&work))) {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            }
        };
        self.board.job.store((&raw const job).cast_mut().cast(), SeqCst);
        self.board.round.fetch_add(1, SeqCst);
        self.helpers.iter().take(wanted).for_each(|helper| helper.thread().unpark());
        job();
        self.board.job.store(std::ptr::null_mut(), SeqCst);
        wait(|| self.board.busy.load(SeqCst) == 0, |_| thread::yield_now());
        if let Some(panic) = failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
            resume_unwind(panic);
        }
    }

    /// The same, with the results in order.
    pub fn map<I, T>(&mut self, items: I, work: impl Fn(I::Item) -> Result<T> + Sync) -> Result<Vec<T>>
    where
        I: ExactSizeIterator + Send,
        T: Send + Sync,
    {
        let results: Vec<OnceLock<Result<T>>> = (0..items.len()).map(|_| OnceLock::new()).collect();
        self.for_each(items.zip(&results), |(item, result)| _ = result.set(work(item)));
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}

fn wait(ready: impl Fn() -> bool, rest: impl Fn(Instant)) {
    let mut since = None;
    loop {
        for _ in 0..200 {
            if ready() {
                return;
            }
            std::hint::spin_loop();
        }
        rest(*since.get_or_insert_with(Instant::now));
    }
}

fn help(board: &Board) {
    let mut seen = 0;
    while !board.disbanded.load(SeqCst) {
        wait(
            || board.round.load(SeqCst) != seen || board.disbanded.load(SeqCst),
            |since| if since.elapsed() < PATIENCE { thread::yield_now() } else { thread::park() },
        );
        seen = board.round.load(SeqCst);
        board.busy.fetch_add(1, SeqCst);
        // SAFETY: the leader withdraws the job and then waits for `busy` to reach zero before the job is dropped.
        // This thread raised `busy` before it looked, so a job that it sees outlives the call.
        if let Some(job) = unsafe { board.job.load(SeqCst).cast::<Job>().as_ref() } {
            job();
        }
        board.busy.fetch_sub(1, SeqCst);
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.board.disbanded.store(true, SeqCst);
        for helper in self.helpers.drain(..) {
            helper.thread().unpark();
            // A helper catches its jobs' panics, so there is nothing to report.
            let _ = helper.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Team;

    #[test]
    fn every_item_is_done_once_in_every_round() {
        let (mut team, mut counts) = (Team::new(4), [0; 9]);
        (0..2000).for_each(|_| team.for_each(counts.iter_mut(), |count| *count += 1));
        assert_eq!(counts, [2000; 9]);
    }

    #[test]
    #[should_panic(expected = "item 5")]
    fn a_panic_reaches_the_leader() {
        Team::new(3).for_each(0..8, |item| assert!(item != 5, "item 5"));
    }
}
