//! Timing a step of any shape, and a device's fastest product.

use super::{Stage, random};
use crate::backend::{Minibatch, Reuse};
use crate::error::ensure;
use crate::network::Network;
use crate::op::random::Key;
use crate::op::{Examples, Pass, Slabs, Table};
use crate::runner::Runner;
use crate::train::Learner;
use crate::{Activation, Dataset, Device, Result, Trainer};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Steps take turns among this many batches, where they fit, so that the data is not one cached block.
const BATCHES: usize = 16;
const MOST_NUMBERS: usize = 1 << 28;

/// The shape of an exact step of tangent propagation with Adam. One output means squared error, and more mean classes.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    /// The inputs, and then each layer's outputs.
    pub widths: Vec<usize>,
    /// The number of examples in a step.
    pub batch: usize,
    /// The number of tangents of each.
    pub tangents: usize,
    /// The hidden layers' activation.
    pub activation: Activation,
}

/// The median time of one batch, and the arithmetic of its matrix products.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Timing {
    pub seconds: f64,
    pub flops: f64,
}

/// What [`Workload::time`] measured.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timings {
    /// Where it ran.
    pub device: Device,
    /// The examples alone, forward.
    pub forward: Timing,
    /// The examples and their tangents, forward.
    pub tangent: Timing,
    /// The whole step, with its update.
    pub step: Timing,
    /// The step's stages, each with the median of its times.
    pub stages: Vec<Stage>,
}

impl Workload {
    fn data(&self) -> Result<Dataset> {
        ensure!(
            self.widths.len() >= 2 && self.batch > 0,
            Setting(None),
            "a workload needs inputs, outputs and a batch"
        );
        Network::check_widths(&self.widths)?;
        let (inputs, outputs) = (self.widths[0], self.widths[self.widths.len() - 1]);
        let batch_numbers = self.batch.saturating_mul(self.tangents.saturating_add(1)).saturating_mul(inputs);
        ensure!(
            batch_numbers <= MOST_NUMBERS,
            Setting(None),
            "a batch and its tangents may hold at most {MOST_NUMBERS} numbers"
        );
        let count = self.batch * (MOST_NUMBERS / 8 / batch_numbers).clamp(1, BATCHES).max(outputs.div_ceil(self.batch));
        let x = random((count, inputs), 1);
        let data = match outputs {
            1 => Dataset::values(x.view(), random(count, 2).view())?,
            _ => Dataset::classes(x.view(), (0..count).map(|at| at % outputs))?,
        };
        if self.tangents == 0 { Ok(data) } else { data.with_tangents(random((count, self.tangents, inputs), 3).view()) }
    }

    /// Times each of the three passes on random data for about this long.
    pub fn time(&self, device: &Device, patience: Duration) -> Result<Timings> {
        let data = self.data()?;
        let hidden = self.widths[1..self.widths.len() - 1].iter().copied();
        let trainer =
            Trainer::new(device).hidden(hidden).activation(self.activation).batch(self.batch).learning_rate(1e-3);
        let mut rows: Vec<u32> = (0..data.len() as u32).collect();
        Key(0).shuffle(&mut rows);
        // As for a long run, so that `auto` chooses as it would for one.
        let mut stepper = trainer.epochs(10_000).stepper(data)?;
        let mut tensors = Vec::new();
        Network::random(&self.widths, self.activation, 0)?.add_frozen_to(&mut tensors)?;
        let data = Arc::clone(stepper.data());
        let flops = |pass: &Pass| pass.flops(&tensors) * self.batch as f64;
        let mut batches = rows.chunks_exact(self.batch).cycle();

        let passes = [stepper.objective().network.prediction(), stepper.objective().jets(&data.labelled, false)];
        let [forward, tangent] = passes.map(|pass| -> Result<Timing> {
            let (flops, engine) = (flops(&pass), stepper.descent().runner());
            let id = engine.load(pass, &data.labelled, self.batch, Reuse::Often)?;
            engine.tune()?;
            let mut run = |engine: &mut Runner| {
                engine.run(id, Minibatch::new(&data.labelled, batches.next().expect("endless"), Key(0)))
            };
            let seconds = median_seconds(patience, |times| {
                (0..times).try_for_each(|_| run(engine))?;
                engine.take_terms().map(drop)
            })?;
            Ok(Timing { seconds, flops })
        });
        let seconds = median_seconds(patience, |times| {
            for rows in batches.by_ref().take(times) {
                stepper.add_gradient(rows)?;
                stepper.descent().update(1e-3)?;
            }
            stepper.take_terms().map(drop)
        })?;
        let step = Timing { seconds, flops: flops(&stepper.objective().labelled(&data.labelled)) };

        let profiles = (0..5).map(|_| stepper.profile()).collect::<Result<Vec<_>>>()?;
        let mut stages = profiles[0].clone();
        for (at, stage) in stages.iter_mut().enumerate() {
            stage.seconds = profiles.iter().map(|profile| profile[at].seconds).collect::<Option<_>>().map(median);
        }
        Ok(Timings { device: stepper.device().clone(), forward: forward?, tangent: tangent?, step, stages })
    }
}

/// The FLOP/s of the device's matrix product at the sizes that suit it best.
pub fn peak_speed(device: &Device, patience: Duration) -> Result<f64> {
    let is_card = device.as_gpu().is_some_and(|gpu| !gpu.is_software);
    let (width, rows) = if is_card { (2048, 8192) } else { (256, 192 * device.threads()) };
    let mut tensors = Vec::new();
    let stored = Network::random(&[width, width], Activation::Silu, 0)?.add_frozen_to(&mut tensors)?;
    let mut pass = Pass::default();
    let network = stored.add_buffers(&mut pass);
    network.gather(&mut pass, crate::op::Field::Inputs, Slabs::PRIMAL);
    (0..16).for_each(|_| network.forward(&mut pass, Slabs::PRIMAL));
    let examples = Examples::of(Table::new(random(rows * width, 1).to_vec(), width));
    let (flops, all) = (pass.flops(&tensors) * rows as f64, (0..rows as u32).collect::<Vec<_>>());
    let mut engine = Runner::new(device, &tensors)?;
    let id = engine.load(pass, &examples, rows, Reuse::Often)?;
    engine.tune()?;
    let seconds = median_seconds(patience, |times| {
        (0..times).try_for_each(|_| engine.run(id, Minibatch::new(&examples, &all, Key(0))))?;
        engine.take_terms().map(drop)
    })?;
    Ok(flops / seconds)
}

/// `run` does the work so many times, and waits for it.
fn median_seconds(patience: Duration, mut run: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let mut timed = |times: usize| {
        let start = Instant::now();
        run(times).map(|()| start.elapsed())
    };
    let mut times = 1;
    timed(times)?;
    while timed(times)? < patience / 32 {
        times *= 2;
    }
    let (began, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 3 || began.elapsed() < patience {
        samples.push(timed(times)?.as_secs_f64() / times as f64);
    }
    Ok(median(samples))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
