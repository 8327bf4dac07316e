//! Autotuning: times a product with each tile, and caches the fastest. The tile does not change a result's bits.

use super::context::Gpu;
use super::launch::{InFlight, Launch};
use super::tile::Tile;
use crate::Result;
use std::time::{Duration, Instant};

/// A timing must last at least this long, so that the overhead of a submission is negligible.
const LEAST_TIMING: Duration = Duration::from_millis(4);
const MOST_REPEATS: usize = 256;

/// Delays tuning until the kernels have run for so long that it adds little to the total, even if the job then ends.
pub(crate) struct TuningDelay {
    /// An estimate of the time to compile the kernels with every tile.
    compiling: Duration,
    since: Instant,
    runs: usize,
}

impl TuningDelay {
    /// Starts the delay for kernels whose compilation started at `began` and has just finished.
    pub fn new(began: Instant) -> Self {
        Self { compiling: began.elapsed() * Tile::CHOICES.len() as u32, since: Instant::now(), runs: 0 }
    }

    pub fn count_run(&mut self) {
        self.runs += 1;
    }

    pub fn is_over(&self) -> bool {
        // Tuning runs each tile at least four times, so wait until the job has made four times that many runs.
        self.runs > 4 * 4 * Tile::CHOICES.len() && self.since.elapsed() > Duration::from_secs(2) + 4 * self.compiling
    }
}

impl Gpu {
    /// The tile that was fastest for a product of this shape, on this adapter and driver.
    pub fn best_tile(&self, shape: &str) -> Option<Tile> {
        self.cache.recall::<String>(&self.tile_key(shape))?.parse().ok()
    }

    /// Times a product with each candidate tile, caches the fastest, and returns its index.
    pub fn find_best_tile(&self, shape: &str, candidates: &[(Tile, Launch)]) -> Result<usize> {
        let seconds = |launch: Launch| {
            seconds_each(|times| {
                let (mut in_flight, began) = (InFlight::default(), Instant::now());
                in_flight.submit(self, &vec![launch; times])?;
                in_flight.wait(self).map(|()| began.elapsed())
            })
        };
        let best = fastest(candidates.iter().map(|&(_, launch)| seconds(launch)).collect::<Result<_>>()?);
        self.cache.remember(&self.tile_key(shape), &candidates[best].0.to_string());
        Ok(best)
    }

    fn tile_key(&self, shape: &str) -> String {
        format!("tile for {shape} on {}", self.identity)
    }
}

fn fastest(seconds: Vec<f64>) -> usize {
    (0..seconds.len()).min_by(|&one, &other| seconds[one].total_cmp(&seconds[other])).unwrap_or(0)
}

/// The seconds that one run of some work takes, as the best of a few timings. `time(n)` must do the work n times, and
/// return the elapsed time.
pub(crate) fn seconds_each(mut time: impl FnMut(usize) -> Result<Duration>) -> Result<f64> {
    // Discard the first run, in which the driver may still be compiling.
    time(1)?;
    let mut times = 1;
    let mut least = time(times)?;
    while least < LEAST_TIMING && times < MOST_REPEATS {
        times *= 4;
        least = time(times)?;
    }
    Ok(least.min(time(times)?).min(time(times)?).as_secs_f64() / times as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Cache;
    use crate::{Batch, Dataset, Device, Trainer};
    use std::sync::Arc;

    #[test]
    fn tuning_is_remembered_and_no_tile_changes_the_bits() {
        let cache = Arc::new(Cache::new(None));
        let device = Device::for_tests().with_gpu(|gpu| {
            let mut gpu = gpu.clone();
            gpu.cache = Arc::clone(&cache);
            gpu
        });
        let inputs =
            ndarray::Array2::from_shape_fn((70, 190), |(row, column)| ((row * 31 + column * column) % 89) as f32);
        let data = Dataset::values(inputs.view(), inputs.slice(ndarray::s![.., ..180])).unwrap();
        let rows: Vec<usize> = (0..70).collect();
        let weights = |tunes: bool| {
            let mut stepper = Trainer::new(&device).hidden([]).batch(70).stepper(&data).unwrap();
            stepper.step(Batch::Rows(&rows), 0.01).unwrap();
            if tunes {
                crate::train::Learner::descent(&mut stepper).runner().tune().unwrap();
            }
            stepper.step(Batch::Rows(&rows), 0.01).unwrap();
            (stepper.parameters().unwrap(), stepper.take_terms().unwrap())
        };
        let untuned = weights(false);
        let known = || cache.keys().iter().filter(|key| cache.recall::<String>(key).is_some()).count();
        assert_eq!((known(), cache.keys().len()), (0, 2));
        assert_eq!(weights(true), untuned);
        assert_eq!(known(), 2);
        for tile in Tile::CHOICES {
            cache.keys().iter().for_each(|key| cache.remember(key, &tile.to_string()));
            assert_eq!(weights(false), untuned, "{tile}");
        }
    }

    #[test]
    fn a_slow_start_a_slow_submission_and_one_hiccup_do_not_hide_the_fastest_tile() {
        let timed = [30, 21, 20, 24, 25, 40, 60].map(|micros| {
            let mut calls = 0;
            let stand_in = |times: usize| {
                calls += 1;
                let hiccup = if micros == 20 && (calls == 1 || calls == 7) { 50_000 } else { 0 };
                Ok(Duration::from_micros(100 + hiccup + micros * times as u64))
            };
            seconds_each(stand_in).unwrap()
        });
        assert_eq!(fastest(timed.to_vec()), 2);
    }

    #[test]
    fn a_short_job_is_not_tuned_and_a_long_one_is() {
        let after = |runs, seconds, compiling| {
            let since = Instant::now() - Duration::from_secs(seconds);
            TuningDelay { compiling: Duration::from_secs(compiling), since, runs }.is_over()
        };
        assert!(after(1000, 7, 1));
        assert!(!after(1000, 1, 0) && !after(10, 7, 1) && !after(1000, 7, 3));
    }
}
