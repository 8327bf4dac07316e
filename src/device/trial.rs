//! Tests and times this computer's devices, on the same training steps.

use super::auto::{Costs, Machine, Verdict};
use super::{Backend, Device};
use crate::Result;
use crate::backend::gpu::tuning::seconds_each;
use crate::backend::gpu::{Adapter, Gpu};
use crate::backend::{Engine, Minibatch, PassId, Reuse, TOLERANCE, largest_gap};
use crate::network::Network;
use crate::op::random::Key;
use crate::op::*;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

/// The layer widths and GPU batch size of the two trial networks. One is fully fused, and the other needs tiles.
const NARROW: (&[usize], usize) = (&[5, 24, 3], 256);
const WIDE: (&[usize], usize) = (&[250, 300, 200, 10], 4096);
const TESTED_EXAMPLES: usize = 37;

/// An adapter, and its device once that is open.
type Listed = (Adapter, Mutex<Option<Arc<Gpu>>>);

/// The hardware adapters, which are listed and opened when they are first needed.
#[derive(Default)]
pub(super) struct Computer {
    adapters: OnceLock<Vec<Listed>>,
}

impl Computer {
    fn listed(&self) -> &[Listed] {
        let hardware = || Adapter::all().into_iter().filter(|adapter| !adapter.is_software());
        self.adapters.get_or_init(|| hardware().map(|adapter| (adapter, Mutex::default())).collect())
    }

    pub fn open(&self, at: usize) -> Result<Arc<Gpu>> {
        let (adapter, opened) = &self.listed()[at];
        match &mut *opened.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(gpu) => Ok(Arc::clone(gpu)),
            unopened => Ok(Arc::clone(unopened.insert(Arc::new(Gpu::open(adapter)?)))),
        }
    }
}

impl Machine for Computer {
    fn time_cpu(&self, threads: usize) -> Result<f64> {
        let mut step = Step::new(&Device::cpu().with_threads(threads), (WIDE.0, 64 * threads))?;
        Ok(step.seconds()? / step.flops)
    }

    fn adapters(&self) -> Vec<String> {
        self.listed().iter().map(|(adapter, _)| adapter.identity()).collect()
    }

    fn try_adapter(&self, at: usize) -> Result<Verdict> {
        let began = Instant::now();
        try_gpu(&self.open(at)?, began, WIDE.1)
    }
}

/// Checks a GPU against the reference, and measures its costs. `began` is the time just before it was opened.
fn try_gpu(gpu: &Arc<Gpu>, began: Instant, wide_batch: usize) -> Result<Verdict> {
    let device = Device::new(Backend::Gpu(Arc::clone(gpu)));
    let mut wide = Step::new(&device, (WIDE.0, wide_batch))?;
    let start = began.elapsed().as_secs_f64();
    let mut narrow = Step::new(&device, NARROW)?;
    // Force a 2D grid of workgroups, which a very large launch would need.
    let mut in_rows = Step::new(&device.with_gpu(Gpu::with_short_rows), NARROW)?;
    for (step, widths) in [(&mut wide, WIDE.0), (&mut in_rows, NARROW.0)] {
        let wanted = Step::new(&Device::reference(), (widths, TESTED_EXAMPLES))?.results()?;
        if largest_gap(&step.results()?, &wanted) > TOLERANCE {
            return Ok(Verdict::Wrong);
        }
    }
    let numbers = vec![0.0; gpu.binding_len().min(1 << 20)];
    let there_and_back = gpu.guard(|| {
        let buffer = gpu.storage(numbers.len())?;
        seconds_each(|times| {
            let began = Instant::now();
            for _ in 0..times {
                gpu.upload(&buffer, 0, &numbers)?;
                gpu.download(&buffer, 0..numbers.len())?;
            }
            Ok(began.elapsed())
        })
    })?;
    let number = there_and_back / (2 * numbers.len()) as f64;
    Ok(Verdict::Right(Costs { start, step: narrow.seconds()?, flop: wide.seconds()? / wide.flops, number }))
}

/// A step of tangent propagation with one tangent, on random numbers.
struct Step {
    engine: Box<dyn Engine>,
    pass: PassId,
    examples: Examples,
    rows: Vec<u32>,
    flops: f64,
}

impl Step {
    fn new(device: &Device, (widths, batch): (&[usize], usize)) -> Result<Self> {
        let table =
            |width: usize, seed| Table::new((0..batch * width).map(|at| Key(seed).uniform(at)).collect(), width);
        let examples = Examples::of(table(widths[0], 1))
            .with(Field::Tangents, table(widths[0], 2))
            .with(Field::Targets, table(widths[widths.len() - 1], 3));
        let (mut tensors, mut pass) = (Vec::new(), Pass::default());
        let stored =
            Network::random(widths, Activation::Silu, 0)?.add_to(&mut tensors, |_| Learning::Optimised(1.0))?;
        let (network, tangent, jets) = (stored.add_buffers(&mut pass), Slabs::one(1), Slabs::between(0, 2));
        network.gather(&mut pass, Field::Inputs, Slabs::PRIMAL);
        network.gather(&mut pass, Field::Tangents, tangent);
        network.forward(&mut pass, jets);
        pass.push(LossGradient {
            fit: Some(Fit { targets: Field::Targets, weight: 1.0 }),
            penalty: Some(Penalty { slabs: tangent, on: Penalize::Logits, weight: 0.5, sampled: false, slopes: None }),
            ..LossGradient::new(network.outputs(), network.adjoints(), Loss::Squared)
        });
        network.backward(&mut pass, jets, Slabs::NONE);
        let flops = pass.flops(&tensors) * batch as f64;
        let mut engine = device.engine(&tensors)?;
        let pass = engine.load(pass, &examples, batch, Reuse::Often)?;
        Ok(Self { engine, pass, examples, rows: (0..batch as u32).collect(), flops })
    }

    fn take(&mut self, examples: usize) -> Result<()> {
        self.engine.run(self.pass, Minibatch::new(&self.examples, &self.rows[..examples], Key(0)))?;
        self.engine.update(Update { rate: 0.01, decay: 0.0, rule: Rule::Sgd { momentum: 0.9 } })
    }

    /// Takes one step on the first examples, and then returns the gradient on them and the accumulated objective.
    fn results(&mut self) -> Result<Vec<Vec<f64>>> {
        self.take(TESTED_EXAMPLES)?;
        self.engine.run(self.pass, Minibatch::new(&self.examples, &self.rows[..TESTED_EXAMPLES], Key(0)))?;
        Ok(vec![self.engine.take_gradient()?, vec![self.engine.take_terms()?.objective]])
    }

    fn seconds(&mut self) -> Result<f64> {
        seconds_each(|times| {
            let began = Instant::now();
            (0..times).try_for_each(|_| self.take(self.rows.len()))?;
            self.engine.take_terms().map(|_| began.elapsed())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sound_adapter_passes_its_trial() {
        let verdict = try_gpu(Device::for_tests().as_gpu().unwrap(), Instant::now(), 64).unwrap();
        let Verdict::Right(Costs { start, step, flop, number }) = verdict else { panic!("it was found wrong") };
        assert!([start, step, flop, number].iter().all(|&cost| cost > 0.0 && cost.is_finite()));
        assert!(Computer::default().time_cpu(2).unwrap() > 0.0);
    }
}
