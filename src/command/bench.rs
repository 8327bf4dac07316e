//! `bench`: times a training step for a network of any shape.

use crate::command::console::{Console, Report, figure};
use crate::command::options::Common;
use crate::command::train_options::widths;
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tangentprop::diagnostics::{Stage, Tile, Workload, peak_speed};
use tangentprop::{Activation, write_whole};

/// Time the forward pass, the tangent pass and a whole training step, on random data of any shape
#[derive(Args)]
#[command(after_help = "Example: tangentprop bench --network 8-64-64-1 --batch 256 --tangents 8 --profile")]
pub struct Bench {
    /// The number of inputs, then each layer's width. One output means regression with squared error, and more mean
    /// classification
    #[arg(long, value_name = "WIDTHS", default_value = "784-256-256-10")]
    network: String,
    /// The number of examples per step
    #[arg(long, value_name = "N", default_value_t = 128)]
    batch: usize,
    /// The number of tangents per example
    #[arg(long, value_name = "L", default_value_t = 7)]
    tangents: usize,
    /// The activation function of the hidden layers
    #[arg(long, default_value = "silu")]
    activation: Activation,
    /// How many seconds to spend timing each pass
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// List the step's kernels, with their times if the device can measure them
    #[arg(long)]
    profile: bool,
    /// Use this tile shape, such as 16x16x8x8, for every matrix product on a GPU, and do not fuse the products
    #[arg(long)]
    tile: Option<Tile>,
    /// Write each kernel's WGSL source, as it is passed to the driver, into this folder
    #[arg(long, value_name = "FOLDER")]
    save_kernels: Option<PathBuf>,
}

impl Bench {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let patience =
            Duration::try_from_secs_f64(self.seconds).ok().context("--seconds must be a number, 0 or more")?;
        let device = self.tile.into_iter().fold(common.device()?, tangentprop::Device::with_tile);
        let Self { batch, tangents, activation, .. } = *self;
        console.note(format!("timing {}, batch {batch}, {tangents} tangents, {activation}", self.network));
        let timings =
            Workload { widths: widths(&self.network)?, batch, tangents, activation }.time(&device, patience)?;
        let peak = peak_speed(&timings.device, patience / 2)?;

        let mut report = Report::on(&timings.device);
        report.field("peak_flops", peak);
        report.line(format!("{}: products peak at {} GFLOP/s", timings.device, figure(peak / 1e9)));
        report.line(format!("{:<8} {:>10} {:>12} {:>9} {:>8}", "pass", "ms", "examples/s", "GFLOP/s", "of peak"));
        for (name, timing) in [("forward", timings.forward), ("tangent", timings.tangent), ("step", timings.step)] {
            let (rate, speed) = (batch as f64 / timing.seconds, timing.flops / timing.seconds);
            let [time, gigaflops] = [timing.seconds * 1e3, speed / 1e9].map(figure);
            report.line(format!("{name:<8} {time:>10} {rate:>12.0} {gigaflops:>9} {:>7.0}%", 100.0 * speed / peak));
            let fields = json!({"seconds": timing.seconds, "examples_per_second": rate, "flops": speed, "share_of_peak": speed / peak});
            report.field(name, fields);
        }
        let fields = |Stage { name, operations, examples, seconds, workgroups, bytes, .. }: &Stage| json!({"name": name, "operations": operations, "examples": examples, "seconds": seconds, "workgroups": workgroups, "bytes": bytes});
        report.field("stages", timings.stages.iter().map(fields).collect::<Vec<_>>());
        if self.profile {
            list_stages(&timings.stages, &mut report);
        }
        if let Some(folder) = &self.save_kernels {
            save_kernels(folder, timings.stages.iter().filter_map(|stage| Some((stage.name, stage.wgsl.as_deref()?))))?;
        }
        Ok(report)
    }
}

fn list_stages(stages: &[Stage], report: &mut Report) {
    report.line(format!("\nfor a block of {} examples:", stages[0].examples));
    report.line(format!("{:<16} {:>10} {:>11} {:>9}", "kernel", "µs", "workgroups", "MB moved"));
    for Stage { name, operations, seconds, workgroups, bytes, .. } in stages {
        let [time, workgroups, megabytes] = [
            seconds.map(|seconds| figure(seconds * 1e6)),
            workgroups.map(|count| count.to_string()),
            bytes.map(|bytes| figure(bytes as f64 / 1e6)),
        ]
        .map(|known| known.unwrap_or("-".into()));
        let counted = |run: &[&str]| if run.len() > 1 { format!("{} ×{}", run[0], run.len()) } else { run[0].into() };
        let runs: Vec<String> = operations.chunk_by(PartialEq::eq).map(counted).collect();
        let contents = if operations.len() > 1 { format!("  {}", runs.join(", ")) } else { String::new() };
        report.line(format!("{name:<16} {time:>10} {workgroups:>11} {megabytes:>9}{contents}"));
    }
}

/// Writes each (name, WGSL source) pair to a numbered file in `folder`.
pub fn save_kernels<'a>(folder: &Path, kernels: impl Iterator<Item = (&'a str, &'a str)>) -> Result<()> {
    let kernels: Vec<_> = kernels.collect();
    ensure!(!kernels.is_empty(), "the CPU runs no WGSL; add --device gpu");
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    for (at, (name, text)) in kernels.into_iter().enumerate() {
        write_whole(&folder.join(format!("{at:02}-{name}.wgsl")), |file| file.write_all(text.as_bytes()))?;
    }
    Ok(())
}
