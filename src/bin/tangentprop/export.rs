//! `export`: writes a model as ONNX, for use in other runtimes.

use crate::console::{Console, Report};
use crate::outputs::{Outputs, format_of};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;
use tangentprop::{Device, Model, Schema, write_whole};

/// Write a model as ONNX, with its normalisation included
#[derive(Args)]
#[command(after_help = "Example: tangentprop export model.safetensors -o model.onnx --jacobian")]
pub struct Export {
    /// A model that `train` saved
    model: PathBuf,
    /// The ONNX file to write
    #[arg(short, long, value_name = "FILE.onnx")]
    output: PathBuf,
    /// Add a second output: the N×K×D Jacobian of the logits or values with respect to the inputs
    #[arg(long)]
    jacobian: bool,
}

impl Export {
    pub fn run(&self, console: &Console) -> Result<Report> {
        format_of(&self.output, &["onnx"])?;
        Outputs::new([&self.output])?.refuse_to_overwrite([&self.model])?;
        let model = Model::load(&self.model)?;
        let bytes = model.to_onnx(self.jacobian)?;
        write_whole(&self.output, |file| file.write_all(&bytes))?;

        let Schema { inputs, outputs, .. } = model.schema();
        let precision = if model.needs_f64() { "double" } else { "float" };
        let jacobian = if self.jacobian { format!(" and jacobian, N×{outputs}×{inputs}") } else { String::new() };
        console.note(format!("from x, N×{inputs}, to y, N×{outputs}{jacobian}, in {precision}s"));
        console.note(format!("saved {}", self.output.display()));
        let mut report = Report::on(&Device::cpu());
        report.field("precision", precision);
        Ok(report)
    }
}
