//! `demo`: self-contained experiments that each write a picture.

mod circle;
mod compare;
mod digits;
mod lab;
mod manifolds;
mod mnist;
mod saturation;
mod surrogate;

use crate::command::console::{Console, Report};
use crate::command::options::Common;
use crate::command::outputs::Outputs;
use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use lab::Lab;
use std::path::PathBuf;

/// Run a built-in experiment and draw a picture of it; no data or download is needed
#[derive(Args)]
#[command(after_help = "Examples:
  tangentprop demo
  tangentprop demo manifolds -o pictures")]
pub struct Demo {
    /// The demo to run
    #[arg(default_value = "digits")]
    name: Name,
    /// The folder to write the picture NAME.png to; it is created if necessary
    #[arg(short, long, value_name = "DIR", default_value = "tangentprop-demo")]
    output: PathBuf,
    /// Run a smoke test, with a tenth of the digits and too few epochs for the errors to be meaningful
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Name {
    /// Train one network with and without the tangent penalty, on 1,000 handwritten digits
    Digits,
    /// Fit ten runs of a simulator with and without their slopes, and draw each fit with its error band
    Surrogate,
    /// Compare every method on those digits in one table; this takes a minute or two
    Compare,
    /// Show how tangents shape a decision boundary in two dimensions
    Manifolds,
    /// Show why the penalty works poorly with ReLU
    Saturation,
    /// Show the tangent distance from a point to a circle
    Circle,
}

impl Demo {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let (device, folder) = (common.device()?, &self.output);
        std::fs::create_dir_all(folder).with_context(|| format!("the folder {} cannot be made", folder.display()))?;
        let name = self.name.to_possible_value().expect("none is hidden");
        let picture = folder.join(name.get_name()).with_extension("png");
        Outputs::new([&picture])?;

        let lab = Lab { device, seed: common.seed, quick: self.quick, console, picture: &picture };
        let mut report = match self.name {
            Name::Digits => digits::run(&lab),
            Name::Surrogate => surrogate::run(&lab),
            Name::Compare => compare::run(&lab),
            Name::Manifolds => manifolds::run(&lab),
            Name::Saturation => saturation::run(&lab),
            Name::Circle => circle::run(&lab),
        }?;
        report.line(format!("\nThe picture is {}", picture.display()));
        report.field("picture", picture.to_string_lossy());
        Ok(report)
    }
}
