//! Running many small trainings side by side, one on each core, a slice of time at once.

use crate::math::Team;
use crate::{Device, Error, Result, Training};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// [`Trials::advance`] returns about this often.
const TIME_SLICE: Duration = Duration::from_millis(100);

/// Starts the trial of a given number, and reads off its result.
pub(crate) trait Experiment: Sync {
    fn start(&self, trial: usize, device: &Device) -> Result<Training>;

    fn measure(&self, trial: usize, training: &mut Training) -> Result<Vec<f32>>;
}

pub(crate) struct Trials {
    /// That of a run which diverged is empty.
    results: Vec<Option<Vec<f32>>>,
    /// The last is the next to start.
    waiting: Vec<usize>,
    /// The trial that each thread is on.
    running: Vec<Option<(usize, Training)>>,
    /// Each trial has one thread, so its bits do not depend on how many there are.
    device: Device,
    team: Team,
}

impl Trials {
    /// One trial for each cost. The longest go first, so that the threads finish together.
    pub fn new(costs: &[f64], device: &Device) -> Self {
        let mut numbers: Vec<usize> = (0..costs.len()).collect();
        numbers.sort_by(|&one, &other| costs[other].total_cmp(&costs[one]));
        let threads = if device.is_gpu() { 1 } else { device.threads().min(numbers.len()) };
        numbers.reverse();
        Self {
            results: vec![None; numbers.len()],
            waiting: numbers,
            running: (0..threads).map(|_| None).collect(),
            device: device.clone().with_threads(1),
            team: Team::new(threads),
        }
    }

    pub fn results(&self) -> &[Option<Vec<f32>>] {
        &self.results
    }

    /// Takes a trial's result from an earlier run, in place of running it.
    pub fn restore(&mut self, trial: usize, result: Vec<f32>) {
        self.waiting.retain(|&other| other != trial);
        self.results[trial] = Some(result);
    }

    pub fn is_finished(&self) -> bool {
        self.results.iter().all(Option::is_some)
    }

    /// The share of all the work that has been done.
    pub fn share_of(&self, costs: &[f64]) -> f64 {
        costs.iter().enumerate().map(|(trial, cost)| cost * self.share_done(trial)).sum::<f64>()
            / costs.iter().sum::<f64>()
    }

    fn share_done(&self, trial: usize) -> f64 {
        let running = self.running.iter().flatten().find(|(number, _)| *number == trial);
        let (done, total) = running.map_or((usize::from(self.results[trial].is_some()), 1), |(_, run)| run.progress());
        done as f64 / total as f64
    }

    pub fn advance(&mut self, experiment: &impl Experiment) -> Result<()> {
        let (began, waiting) = (Instant::now(), Mutex::new(&mut self.waiting));
        let finished = self.team.map(self.running.iter_mut(), |slot| {
            let mut finished = Vec::new();
            while began.elapsed() < TIME_SLICE {
                let (trial, training) = match slot {
                    Some(running) => running,
                    None => {
                        let Some(trial) = waiting.lock().unwrap_or_else(PoisonError::into_inner).pop() else { break };
                        slot.insert((trial, experiment.start(trial, &self.device)?))
                    }
                };
                let result = match training.advance() {
                    Err(Error::Diverged { .. }) => Vec::new(),
                    Err(error) => return Err(error),
                    Ok(_) if training.is_finished() => experiment.measure(*trial, training)?,
                    Ok(_) => continue,
                };
                finished.push((*trial, result));
                *slot = None;
            }
            Ok(finished)
        })?;
        finished.into_iter().flatten().for_each(|(trial, result)| self.results[trial] = Some(result));
        Ok(())
    }
}
