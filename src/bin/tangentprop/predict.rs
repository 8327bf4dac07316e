//! `predict`: classes, values or probabilities, and their derivatives.

use crate::console::{Console, Report};
use crate::npy;
use crate::options::{Common, Layout, read};
use crate::outputs::{Outputs, format_of};
use anyhow::{Result, ensure};
use clap::Args;
use ndarray::Array2;
use std::io::{self, Write};
use std::path::PathBuf;
use tangentprop::{Dataset, Error, Labels, Loaded, Model, Part, Schema, Task, write_whole};

/// Run a model on new examples
#[derive(Args)]
#[command(after_help = "Examples:
  tangentprop predict model.safetensors more.npz -o classes.csv
  tangentprop predict model.safetensors designs.csv --dydx-columns 'd{y}_d{x}'

Here --dydx-columns adds the model's derivatives to the CSV, under such names, and --drop-incomplete
adds a column `row`, counted from 1.")]
pub struct Predict {
    /// A model that `train` saved
    model: PathBuf,
    /// The examples. Columns are matched by name where there are names, and targets are ignored
    data: PathBuf,
    /// A .csv or .npy file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the N×K logits or values
    #[arg(long, conflicts_with = "probabilities")]
    raw: bool,
    /// Write each class's probability
    #[arg(long)]
    probabilities: bool,
    /// Write the N×K×D derivative of the logits or values
    #[arg(long, value_name = "FILE.npy")]
    jacobian: Option<PathBuf>,
    #[command(flatten)]
    layout: Layout,
}

enum Answers<'a> {
    Classes(Vec<&'a str>),
    Numbers(Array2<f64>),
}

impl Predict {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let format = self.output.as_ref().map_or(Ok("csv"), |path| format_of(path, &["csv", "npy"]))?;
        self.jacobian.iter().try_for_each(|path| format_of(path, &["npy"]).map(drop))?;
        ensure!(
            self.output.is_some() || !common.json,
            "--json takes standard output; name a file for the predictions (-o)"
        );
        ensure!(
            format == "csv" || self.layout.dydx_columns.is_none(),
            "derivative columns need a .csv; or use --jacobian"
        );
        let outputs = Outputs::new(self.output.iter().chain(&self.jacobian))?;
        let device = common.device()?;
        let model = Model::load(&self.model)?.on(&device);
        let (schema, classifies) = (model.schema(), model.schema().task == Some(Task::Classify));
        ensure!(classifies || !self.probabilities, "this model gives values, which have no probabilities");
        let loaded = read(&self.data, &self.layout.like(schema, Labels::Ignored, Part::Test), console)?;
        outputs.spare(loaded.files.iter().chain([&self.model]))?;

        let (data, predictions) = (&loaded.data, model.predict(&loaded.data)?);
        let answers = match self.probabilities {
            true => Answers::Numbers(predictions.probabilities()),
            false if classifies && !self.raw => Answers::Classes(predictions.names()),
            false => Answers::Numbers(predictions.values().to_owned()),
        };
        let write = |out: &mut dyn Write| match (format, &answers) {
            ("csv", _) => self.write_table(out, &model, &loaded, &answers),
            (_, Answers::Classes(names)) => npy::write_classes(out, names, &schema.classes),
            (_, Answers::Numbers(numbers)) => {
                let axes = if numbers.ncols() == 1 && !self.raw { 1 } else { 2 };
                npy::write(out, &numbers.shape()[..axes], numbers.as_slice().expect("row by row"))
            }
        };
        // This goes first, since a closed pipe ends the command.
        if let Some(path) = &self.jacobian {
            write_whole(path, |out| {
                npy::header(out, "f4", &[data.len(), schema.outputs, schema.inputs])?;
                each_jacobian(&model, data, |_, slopes| {
                    out.write_all(bytemuck::cast_slice(&slopes.iter().map(|&slope| slope as f32).collect::<Vec<_>>()))
                })
            })?;
        }
        match &self.output {
            Some(path) => write_whole(path, write)?,
            None => write(&mut io::stdout().lock())?,
        }
        console.note(format!("ran on {device}"));
        let mut report = Report::on(&device);
        report.field("examples", data.len());
        Ok(report)
    }

    fn write_table(&self, out: &mut dyn Write, model: &Model, loaded: &Loaded, answers: &Answers) -> io::Result<()> {
        let Loaded { data, rows, .. } = loaded;
        let (schema, pattern) = (model.schema(), self.layout.dydx_columns.as_deref());
        let mut header = match answers {
            Answers::Classes(_) => vec![schema.target_names.first().map_or("class", String::as_str).into()],
            Answers::Numbers(_) => output_names(schema),
        };
        if rows.is_some() {
            header.insert(0, "row".into());
        }
        if let Some(pattern) = pattern {
            let inputs = names_or_numbered(&schema.input_names, "x", schema.inputs);
            let name =
                |y: &str, x: &str| pattern.split("{y}").map(|part| part.replace("{x}", x)).collect::<Vec<_>>().join(y);
            header.extend(output_names(schema).iter().flat_map(|y| inputs.iter().map(move |x| name(y, x))));
        }
        // The library's own error would hide a closed pipe.
        let plain = |error: csv::Error| {
            if let csv::ErrorKind::Io(cause) = error.into_kind() { cause } else { io::Error::other("CSV") }
        };
        let mut table = csv::Writer::from_writer(out);
        table.write_record(header.iter().map(|name| inert(name))).map_err(plain)?;
        let mut write_row = |row: usize, slopes: &[f64]| {
            let cells: Vec<String> = match answers {
                Answers::Classes(names) => vec![inert(names[row])],
                Answers::Numbers(numbers) => numbers.row(row).iter().map(number).collect(),
            };
            let place = rows.iter().map(|rows| (rows[row] + 1).to_string());
            table.write_record(place.chain(cells).chain(slopes.iter().map(number))).map_err(plain)
        };
        match pattern {
            Some(_) => each_jacobian(model, data, write_row)?,
            None => (0..data.len()).try_for_each(|row| write_row(row, &[]))?,
        }
        table.flush()
    }
}

fn each_jacobian(
    model: &Model,
    data: &Dataset,
    mut write: impl FnMut(usize, &[f64]) -> io::Result<()>,
) -> io::Result<()> {
    let written = model.for_each_jacobian(data, |row, jacobian| {
        write(row, jacobian.as_slice().expect("row by row")).map_err(|cause| Error::Io { path: PathBuf::new(), cause })
    });
    written.map_err(|error| if let Error::Io { cause, .. } = error { cause } else { io::Error::other(error) })
}

/// The name of each of a model's outputs.
pub fn output_names(schema: &Schema) -> Vec<String> {
    names_or_numbered(
        if schema.classes.is_empty() { &schema.target_names } else { &schema.classes },
        "y",
        schema.outputs,
    )
}

fn names_or_numbered(names: &[String], letter: &str, count: usize) -> Vec<String> {
    match names {
        [] if count == 1 => vec![letter.into()],
        [] => (1..=count).map(|at| format!("{letter}{at}")).collect(),
        names => names.into(),
    }
}

/// The shortest text that reads back as the same number.
fn number(&value: &f64) -> String {
    if f64::from(value as f32) == value { format!("{:?}", value as f32) } else { format!("{value:?}") }
}

/// A leading apostrophe keeps a spreadsheet from running text as a formula.
fn inert(text: &str) -> String {
    let is_formula =
        text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite);
    format!("{}{text}", if is_formula { "'" } else { "" })
}
