//! The rules by which `auto` chooses between the CPU and a GPU.

use crate::Result;
use crate::backend::Cache;
use serde::{Deserialize, Serialize};

/// A lower bound on a CPU thread's FLOP/s. A job that is short even at this speed needs no measurement.
const SLOWEST_THREAD: f64 = 10e9;
/// A job that takes fewer seconds than this on the CPU is not worth loading the GPU drivers for.
const LEAST_TO_LOOK: f64 = 1.0;
/// A job that takes fewer seconds than this on the CPU is not worth an adapter's first trial.
const LEAST_TO_TRY: f64 = 3.0;

/// The size of a piece of work.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub flops: f64,
    /// The number of steps that must run one after another.
    pub steps: usize,
    /// The number of values that would be transferred to and from a GPU.
    pub numbers: f64,
}

/// A GPU's measured costs, in seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Costs {
    /// The time to open the device and compile a step's kernels.
    pub start: f64,
    /// The fixed overhead of a step, however small.
    pub step: f64,
    pub flop: f64,
    /// The time to transfer one value, in either direction.
    pub number: f64,
}

impl Costs {
    fn of(self, job: Job) -> f64 {
        self.start + self.step * job.steps as f64 + self.flop * job.flops + self.number * job.numbers
    }
}

/// The outcome of an adapter's trial: either its results were wrong, or they were right and it was timed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Verdict {
    Wrong,
    Right(Costs),
}

/// The measurements that the rules need from a computer. Tests substitute a mock.
pub(super) trait Machine {
    /// The seconds that the CPU takes for a floating-point operation in a training step.
    fn time_cpu(&self, threads: usize) -> Result<f64>;

    /// Identifies each hardware adapter and its driver, the most promising first.
    fn adapters(&self) -> Vec<String>;

    /// Compares an adapter's results with the CPU's, and times it.
    fn try_adapter(&self, adapter: usize) -> Result<Verdict>;
}

/// The adapters that would finish a job before the CPU, the quickest first.
pub(super) fn faster_adapters(machine: &impl Machine, cache: &Cache, job: Job, threads: usize) -> Vec<usize> {
    if job.flops / (SLOWEST_THREAD * threads as f64) < LEAST_TO_LOOK {
        return Vec::new();
    }
    let cpu = format!("{threads} threads of {} lanes", crate::math::real::lanes::<f32>());
    let on_cpu = job.flops * recalled(cache, &cpu, || machine.time_cpu(threads).ok()).unwrap_or(0.0);
    if on_cpu < LEAST_TO_LOOK {
        return Vec::new();
    }
    let mut faster = Vec::new();
    for (at, name) in machine.adapters().iter().enumerate() {
        // An error may be temporary, as when another program is using the memory, so it is not cached.
        let trial = || (on_cpu >= LEAST_TO_TRY && faster.is_empty()).then(|| machine.try_adapter(at).ok())?;
        if let Some(Verdict::Right(costs)) = recalled(cache, name, trial)
            && costs.of(job) < on_cpu
        {
            faster.push((at, costs.of(job)));
        }
    }
    faster.sort_by(|one, other| one.1.total_cmp(&other.1));
    faster.into_iter().map(|(at, _)| at).collect()
}

fn recalled<T: Serialize + for<'a> Deserialize<'a>>(
    cache: &Cache,
    name: &str,
    measure: impl FnOnce() -> Option<T>,
) -> Option<T> {
    let key = format!("trial of {name}");
    cache.recall(&key).or_else(|| measure().inspect(|found| cache.remember(&key, found)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use std::cell::RefCell;

    /// A mock machine with a 100 GFLOP/s CPU, and adapters with fixed verdicts. `None` makes a trial return an error.
    struct StandIn {
        adapters: Vec<(&'static str, Option<Verdict>)>,
        asked: RefCell<Vec<&'static str>>,
    }

    impl Machine for StandIn {
        fn time_cpu(&self, _: usize) -> Result<f64> {
            self.asked.borrow_mut().push("cpu");
            Ok(1e-11)
        }

        fn adapters(&self) -> Vec<String> {
            self.asked.borrow_mut().push("list");
            self.adapters.iter().map(|adapter| adapter.0.into()).collect()
        }

        fn try_adapter(&self, at: usize) -> Result<Verdict> {
            self.asked.borrow_mut().push(self.adapters[at].0);
            self.adapters[at].1.ok_or(Error::Device("out of memory".into()))
        }
    }

    const CARD: Costs = Costs { start: 0.5, step: 20e-6, flop: 1e-13, number: 1e-9 };
    const FAST: (&str, Option<Verdict>) = ("fast", Some(Verdict::Right(CARD)));
    const SLOW: (&str, Option<Verdict>) = ("slow", Some(Verdict::Right(Costs { flop: 2e-11, ..CARD })));

    /// A job of this many seconds on the CPU.
    fn lasting(seconds: f64) -> Job {
        Job { flops: seconds * 1e11, steps: 100, numbers: 1e6 }
    }

    /// Returns the chosen adapters, and the measurements that were requested from the machine.
    fn choose(
        adapters: &[(&'static str, Option<Verdict>)],
        cache: &Cache,
        job: Job,
    ) -> (Vec<usize>, Vec<&'static str>) {
        let machine = StandIn { adapters: adapters.to_vec(), asked: RefCell::default() };
        (faster_adapters(&machine, cache, job, 2), machine.asked.into_inner())
    }

    #[test]
    fn the_shorter_the_job_the_less_is_asked() {
        let first = |seconds| choose(&[FAST], &Cache::new(None), lasting(seconds));
        assert_eq!(first(0.1), (vec![], vec![]));
        assert_eq!(first(0.9), (vec![], vec!["cpu"]));
        assert_eq!(first(2.0), (vec![], vec!["cpu", "list"]));
        assert_eq!(first(4.0), (vec![0], vec!["cpu", "list", "fast"]));
    }

    #[test]
    fn measured_speed_decides() {
        let chosen = |adapters: &[_], job| choose(adapters, &Cache::new(None), job).0;
        assert_eq!(chosen(&[SLOW], lasting(100.0)), [0; 0]);
        assert_eq!(chosen(&[SLOW, FAST], lasting(100.0)), [1]);
        assert_eq!(chosen(&[FAST], Job { steps: 1_000_000, ..lasting(10.0) }), [0; 0]);
        assert_eq!(chosen(&[FAST], Job { numbers: 1e10, ..lasting(10.0) }), [0; 0]);
    }

    #[test]
    fn a_verdict_is_remembered_for_its_driver_and_an_error_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let run = |adapters: &[_], seconds| choose(adapters, &Cache::new(Some(folder.path().into())), lasting(seconds));
        let adapters = [("wrong", Some(Verdict::Wrong)), ("busy", None), FAST, SLOW];
        assert_eq!(run(&adapters, 10.0), (vec![2], vec!["cpu", "list", "wrong", "busy", "fast"]));
        assert_eq!(run(&adapters, 10.0), (vec![2], vec!["list", "busy"]));
        assert_eq!(run(&adapters, 2.0), (vec![2], vec!["list"]));
        assert_eq!(run(&[("wrong, with a new driver", FAST.1)], 10.0).0, [0]);
    }
}
