//! Times each feature on a small and a large input.
//!
//! `cargo bench -- WORD` runs those with WORD in their names, `--profile` lists each step's kernels, and
//! `--device=NAME` picks the device.

#[path = "../tests/committee/mod.rs"]
mod committee;

use ndarray::{Array, Dimension, ShapeBuilder};
use std::fmt::Write;
use std::hint::black_box;
use std::time::{Duration, Instant};
use tangentprop::*;

const PATIENCE: Duration = Duration::from_millis(400);
/// Steps that are queued before waiting for the device.
const STEPS: usize = 8;

struct Bench {
    device: Device,
    words: Vec<String>,
    profile: bool,
}

/// The examples' side, their number, the hidden widths and the batch.
struct Size(&'static str, usize, usize, [usize; 2], usize);

impl Bench {
    fn wants(&self, name: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| name.contains(word))
    }

    /// Prints the median time of work on this many examples.
    fn time<T>(&self, name: &str, examples: usize, mut work: impl FnMut() -> Result<T>) -> Result<()> {
        if !self.wants(name) {
            return Ok(());
        }
        let (began, mut times) = (Instant::now(), Vec::new());
        while times.len() < 3 || began.elapsed() < PATIENCE {
            let start = Instant::now();
            black_box(work()?);
            times.push(start.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        let seconds = times[times.len() / 2];
        println!("{name:<44} {:>12.3} {:>14.3}", seconds * 1e3, seconds * 1e6 / examples as f64);
        Ok(())
    }

    fn steps(&self, name: &str, trainer: Trainer, data: &Dataset) -> Result<()> {
        if !self.wants(name) {
            return Ok(());
        }
        let mut stepper = trainer.stepper(data)?;
        let rows: Vec<usize> = (0..data.len()).collect();
        let mut batches = rows.chunks_exact(stepper.recipe().batch).cycle();
        self.time(name, STEPS * stepper.recipe().batch, || {
            batches.by_ref().take(STEPS).try_for_each(|rows| stepper.step(Batch::Rows(rows), 1e-3))?;
            stepper.take_terms()
        })?;
        for stage in if self.profile { stepper.profile()? } else { Vec::new() } {
            println!(
                "    {:<40} {:>12}",
                stage.name,
                stage.seconds.map_or("-".into(), |time| format!("{:.3}", time * 1e3))
            );
        }
        Ok(())
    }

    fn methods(&self, Size(size, _, count, hidden, batch): &Size, images: &Dataset) -> Result<()> {
        let trainer = || Trainer::new(&self.device).hidden(*hidden).batch(*batch);
        let invariant = || trainer().invariant_to(Transform::IMAGE);
        let encoder = Autoencoder { hidden: hidden.into(), epochs: Some(1), ..Autoencoder::default() };
        self.time(&format!("autoencoder epoch, {size}"), *count, || encoder.fit(images, &self.device))?;
        let encoder = encoder.fit(images, &self.device)?;
        let few = images.per_class(10)?;
        self.time(&format!("5 learned tangents, {size}"), few.len(), || encoder.tangents(&few, 5))?;
        for (name, trainer) in [
            ("plain", trainer()),
            ("exact tangents", invariant()),
            ("sampled tangents", invariant().sample_tangents(1)),
            ("augmentation", trainer().augment(Transform::IMAGE).augment([Transform::ELASTIC])),
            ("both", invariant().augment(Transform::IMAGE).augment([Transform::ELASTIC])),
            ("double backprop", trainer().double_backprop(1.0)),
            ("exact Jacobian", trainer().jacobian_penalty(0.1)),
            ("sampled Jacobian", trainer().jacobian_penalty(0.1).sample_jacobian(true)),
            ("FGSM", trainer().adversarial(Attack::Fgsm { epsilon: 0.1 })),
            ("PGD", trainer().adversarial(Attack::Pgd { epsilon: 0.1, steps: 7 })),
            ("unlabelled", invariant().unlabelled(images).unlabelled_batch(*batch)),
            ("learned tangent", trainer().encoder(&encoder)),
        ] {
            self.steps(&format!("{STEPS} steps, {name}, {size}"), trainer, images)?;
        }
        Ok(())
    }

    fn surrogates(&self, &Size(size, side, count, hidden, batch): &Size) -> Result<()> {
        let inputs = if side < 20 { 8 } else { 1000 };
        let (x, trainer) = (random((count, inputs)), || Trainer::new(&self.device).hidden(hidden).batch(batch));
        let data = Dataset::values(x.view(), random(count).view())?;
        self.steps(&format!("{STEPS} steps, {inputs} inputs, no slopes, {size}"), trainer(), &data)?;
        self.steps(
            &format!("{STEPS} steps, {inputs} inputs, dydx, {size}"),
            trainer(),
            &data.clone().with_dydx(x.view())?,
        )?;

        let model = trainer().epochs(1).fit(&data)?;
        self.predictions(size, &model, &data)?;
        if inputs == 8 {
            let committee = committee::model(&committee::TYPICAL, &data).on(&self.device);
            self.predictions("committee", &committee, &data)?;
        }
        Ok(())
    }

    fn predictions(&self, size: &str, model: &Model, data: &Dataset) -> Result<()> {
        let (count, x) = (data.len(), data.inputs().mapv(|value| value as f32));
        self.time(&format!("predict, {size}"), count, || model.predict(data))?;
        self.time(&format!("Jacobians, {size}"), count, || model.jacobian(data))?;
        let (mut single, mut double, wide) = (model.evaluator::<f32>()?, model.evaluator::<f64>()?, data.inputs());
        self.time(&format!("one row with its Jacobian, f32, {size}"), count, || {
            x.rows().into_iter().try_for_each(|row| single.with_jacobian(row.as_slice().unwrap()).map(drop))
        })?;
        self.time(&format!("one row with its Jacobian, f64, {size}"), count, || {
            wide.rows().into_iter().try_for_each(|row| double.with_jacobian(row.as_slice().unwrap()).map(drop))
        })?;
        // About 32,000 numbers, or else one example.
        let few = data.select(&Vec::from_iter(0..(32_000 / x.ncols().pow(2)).clamp(1, count)))?;
        self.time(&format!("Hessians, {size}"), few.len(), || model.hessian(&few))?;
        self.time(&format!("one row with its Hessian, f64, {size}"), few.len(), || {
            let mut rows = wide.rows().into_iter().take(few.len());
            rows.try_for_each(|row| double.with_hessian(row.as_slice().unwrap()).map(drop))
        })
    }

    fn transformations(&self, size: &str, images: &Dataset) -> Result<()> {
        let maker = Transformations::of(images, &self.device);
        self.time(&format!("image tangents, {size}"), images.len(), || maker.tangents(&Transform::IMAGE))?;
        self.time(&format!("augmented images, {size}"), images.len(), || maker.augment(&Transform::IMAGE))
    }

    fn neighbors(&self, size: &str, images: &Dataset) -> Result<()> {
        let queries = Transformations::of(&images.per_class(20)?, &self.device).augment(&Transform::IMAGE)?;
        let queries = Dataset::unlabelled(queries.view())?.with_shape(images.shape().expect("images"))?;
        for distance in [Distance::Euclidean, Distance::ToExamplePlane, Distance::TwoSided] {
            let (name, search) =
                (format!("neighbours, {distance:?}, {size}"), Search::new(&self.device).distance(distance));
            if self.wants(&name) {
                let (search, one) = (search.invariant_to(Transform::IMAGE), queries.select(&[0])?);
                self.time(&format!("{name}, index"), images.len(), || search.index(images))?;
                let index = search.index(images)?;
                self.time(&name, queries.len(), || index.nearest(&queries, 1))?;
                self.time(&format!("{name}, one"), 1, || index.nearest(&one, 1))?;
            }
        }
        Ok(())
    }

    fn readers(&self, &Size(size, side, count, ..): &Size) -> Result<(), Box<dyn std::error::Error>> {
        let (folder, values) = (tempfile::tempdir()?, random(count * side * side).to_vec());
        let axes = [0x803, count, side, side].map(|number| (number as u32).to_be_bytes()).concat();
        let idx = [axes, values.iter().map(|value| (255.0 * value) as u8).collect()].concat();
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({count}, {side}, {side})}}");
        let npy = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), bytemuck::cast_slice(&values)]
            .concat();
        let mut csv = String::new();
        for (value, at) in values.iter().zip(1..) {
            write!(csv, "{value}{}", if at % (side * side) == 0 { '\n' } else { ',' })?;
        }
        for (format, bytes) in [("idx", idx), ("npy", npy), ("csv", csv.into_bytes())] {
            let target_columns = if format == "csv" { vec!["none".into()] } else { Vec::new() };
            let (path, options) = (
                folder.path().join(format!("x.{format}")),
                ReadOptions { labels: Labels::Ignored, target_columns, ..Default::default() },
            );
            std::fs::write(&path, bytes)?;
            self.time(&format!("read {format}, {size}"), count, || read(&path, &options))?;
        }
        Ok(())
    }
}

/// Numbers in [0, 1).
fn random<D: Dimension>(shape: impl ShapeBuilder<Dim = D>) -> Array<f32, D> {
    let mut state = 1u32;
    Array::from_shape_simple_fn(shape, || {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (state >> 8) as f32 / 16_777_216.0
    })
}

/// Images of a few blobs each, which like real ones vary in few ways.
fn blobs(count: usize, side: usize) -> Result<Dataset> {
    let centres = random((count, 3, 2)) * side as f32;
    let images = Array::from_shape_fn((count, side, side), |(at, y, x)| {
        let apart = |blob| (centres[[at, blob, 0]] - y as f32).hypot(centres[[at, blob, 1]] - x as f32);
        (0..3).map(|blob| (-(8.0 * apart(blob) / side as f32).powi(2)).exp()).sum::<f32>()
    });
    Dataset::classes(images.view(), (0..count).map(|at| at % 10))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let device = Device::named(flags.iter().find_map(|flag| flag.strip_prefix("--device=")).unwrap_or("cpu"))?;
    println!("{:<44} {:>12} {:>14}", device.to_string(), "ms", "µs an example");
    let bench = Bench { device, words, profile: flags.iter().any(|flag| flag == "--profile") };
    for size in [Size("small", 12, 500, [64, 64], 32), Size("large", 28, 20_000, [512, 512], 256)] {
        let images = blobs(size.2, size.1)?;
        bench.methods(&size, &images)?;
        bench.surrogates(&size)?;
        bench.transformations(size.0, &images)?;
        bench.neighbors(size.0, &images)?;
        bench.readers(&size)?;
    }
    Ok(())
}
