//! `export`: writes a model as ONNX or as source code, for use in other programs.

use crate::command::console::{Console, Report};
use crate::command::outputs::{Outputs, format_of};
use anyhow::Result;
use clap::Args;
use std::path::{Path, PathBuf};
use tangentprop::{Device, Model, Schema, write_whole};

/// Write a model as ONNX, a C header or a WGSL function, with its normalisation included
#[derive(Args)]
#[command(after_help = "Examples:
  tangentprop export wing.safetensors -o wing.onnx --jacobian
  tangentprop export wing.safetensors -o wing.h
  tangentprop export wing.safetensors -o wing.wgsl

The function in wing.h or wing.wgsl is wing_predict. The comment at the top of the file shows how to call it.")]
pub struct Export {
    /// A model that `train` saved
    model: PathBuf,
    /// The file to write: .onnx, .h for C, C++ and Fortran, or .wgsl for shaders
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add a second output to an ONNX file: the N×K×D Jacobian of the logits or values with respect to the inputs.
    /// C and WGSL always have it
    #[arg(long)]
    jacobian: bool,
}

/// Exports a model in the format that the path's suffix names, and gives that format and the precision of its numbers.
/// It replaces only a file of the same kind.
pub fn write(model: &Model, path: &Path, jacobian: bool) -> Result<(&'static str, &'static str)> {
    let (format, name) =
        (format_of(path, &["onnx", "h", "wgsl"])?, path.file_stem().unwrap_or_default().to_string_lossy());
    Outputs::new([path])?;
    let (bytes, precision) = match format {
        "h" => (model.to_c(&name)?.into_bytes(), "double"),
        "wgsl" => (model.to_wgsl(&name)?.into_bytes(), "float"),
        _ => (model.to_onnx(jacobian)?, if model.needs_f64() { "double" } else { "float" }),
    };
    write_whole(path, |file| file.write_all(&bytes))?;
    Ok((format, precision))
}

impl Export {
    pub fn run(&self, console: &Console) -> Result<Report> {
        Outputs::new([&self.output])?.refuse_to_overwrite([&self.model])?;
        let model = Model::load(&self.model)?;
        let (format, precision) = write(&model, &self.output, self.jacobian)?;

        let Schema { inputs, outputs, .. } = model.schema();
        let (rows, has_jacobian) = if format == "onnx" { ("N×", self.jacobian) } else { ("", true) };
        let jacobian = if has_jacobian { format!(" and jacobian, {rows}{outputs}×{inputs}") } else { String::new() };
        console.note(format!("from x, {rows}{inputs}, to y, {rows}{outputs}{jacobian}, in {precision}s"));
        console.note(format!("saved {}", self.output.display()));
        let mut report = Report::on(&Device::cpu());
        report.field("precision", precision);
        Ok(report)
    }
}
