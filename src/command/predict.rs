//! `predict`: writes a model's predicted classes, values or probabilities, and optionally their derivatives.

use crate::command::console::{Console, Report};
use crate::command::npy;
use crate::command::options::{Common, Layout, read, refuse_unused};
use crate::command::outputs::{Outputs, format_of};
use anyhow::{Result, ensure};
use clap::Args;
use ndarray::Array2;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::PathBuf;
use tangentprop::{Dataset, Error, Labels, Loaded, Model, Part, Predictions, Schema, Task, write_whole};

/// Run a model on new examples
#[derive(Args)]
#[command(after_help = "Examples:
  tangentprop predict model.safetensors more.npz -o classes.csv
  tangentprop predict model.safetensors designs.csv --dydx-columns 'd{y}_d{x}'

For this command, --dydx-columns adds the model's derivatives to the CSV, in columns with the given names.
--drop-incomplete adds a column `row` with each example's row number, counted from 1. For pictures, the
first column, `file`, names each picture.")]
pub struct Predict {
    /// A model that `train` saved
    model: PathBuf,
    /// The examples to predict for. Columns are matched by name if they have names, and any targets are ignored
    data: PathBuf,
    /// The .csv or .npy file to write [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the model's raw N×K outputs: logits or values
    #[arg(long, conflicts_with = "probabilities")]
    raw: bool,
    /// Write each class's probability
    #[arg(long)]
    probabilities: bool,
    /// Also write each value's standard deviation, N×K; ±1.96 of it is a 95% band. A CSV gets a column beside each
    /// value, and then needs no FILE
    #[arg(long, value_name = "FILE.npy", num_args = 0..=1)]
    std: Option<Option<PathBuf>>,
    /// Also write the N×K×D Jacobian of the logits or values with respect to the inputs
    #[arg(long, value_name = "FILE.npy")]
    jacobian: Option<PathBuf>,
    /// Also write their N×K×D×D second derivatives
    #[arg(long, value_name = "FILE.npy")]
    hessian: Option<PathBuf>,
    #[command(flatten)]
    layout: Layout,
}

/// The predictions to write for a run of consecutive examples.
enum Answers {
    Classes(Vec<usize>),
    Numbers(Array2<f64>),
}

impl Answers {
    fn len(&self) -> usize {
        match self {
            Self::Classes(classes) => classes.len(),
            Self::Numbers(numbers) => numbers.nrows(),
        }
    }
}

impl Predict {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let format = self.output.as_ref().map_or(Ok("csv"), |path| format_of(path, &["csv", "npy"]))?;
        let arrays = || self.jacobian.iter().chain(&self.hessian).chain(self.std.iter().flatten());
        arrays().try_for_each(|path| format_of(path, &["npy"]).map(drop))?;
        ensure!(
            format == "csv" || self.std != Some(None),
            "--std needs a file of its own, or a .csv to add columns to"
        );
        ensure!(
            self.output.is_some() || !common.json,
            "--json takes standard output; name a file for the predictions (-o)"
        );
        ensure!(
            format == "csv" || self.layout.dydx_columns.is_none(),
            "derivative columns need a .csv; or use --jacobian"
        );
        let outputs = Outputs::new(self.output.iter().chain(arrays()))?;
        let device = common.device()?;
        let model = Model::load(&self.model)?.on(&device);
        let (schema, classifies) = (model.schema(), model.schema().task == Some(Task::Classify));
        ensure!(classifies || !self.probabilities, "this model gives values, which have no probabilities");
        let derivative_names =
            self.layout.dydx_columns.as_deref().map_or(Ok(Vec::new()), |text| derivative_names(text, schema))?;
        let mut loaded = read(&self.data, &self.layout.like(schema, Labels::Ignored, Part::Test), console)?;
        loaded.unused_options.retain(|&option| option != "--dydx-columns");
        refuse_unused([&loaded.unused_options])?;
        outputs.refuse_to_overwrite(loaded.files.iter().chain([&self.model]))?;

        let data = &loaded.data;
        let std = self.std.as_ref().map(|_| model.std(data)).transpose()?;
        let write = |out: &mut dyn Write| match format {
            "csv" => self.write_table(out, &model, &loaded, std.as_ref(), &derivative_names),
            _ => self.write_array(out, &model, data),
        };
        // These go first, because a closed pipe on standard output would end the command before they were saved.
        if let Some((path, std)) = self.std.iter().flatten().zip(&std).next() {
            write_whole(path, |out| {
                npy::header(out, "f8", std.shape())?;
                out.write_all(bytemuck::cast_slice(std.as_slice().expect("row by row")))
            })?;
        }
        if let Some(path) = &self.jacobian {
            write_whole(path, |out| {
                npy::header(out, "f4", &[data.len(), schema.outputs, schema.inputs])?;
                each_jacobian(&model, data, |_, slopes| {
                    out.write_all(bytemuck::cast_slice(&slopes.iter().map(|&slope| slope as f32).collect::<Vec<_>>()))
                })
            })?;
        }
        if let Some(path) = &self.hessian {
            write_whole(path, |out| write_hessians(out, &model, data))?;
        }
        match &self.output {
            Some(path) => write_whole(path, write)?,
            None => write(&mut io::stdout().lock())?,
        }
        console.note(format!("ran on {device}"));
        let mut report = Report::on(&device);
        report.field("examples", data.len());
        if model.accuracy().is_some() {
            let outside = model.outside(data)?.into_iter().filter(|&is_outside| is_outside).count();
            console.note(format!("{outside} of {} rows lie outside the range of the training inputs", data.len()));
            report.field("outside", outside);
        }
        Ok(report)
    }

    fn writes_classes(&self, schema: &Schema) -> bool {
        schema.task == Some(Task::Classify) && !self.raw && !self.probabilities
    }

    fn answers(&self, schema: &Schema, predictions: &Predictions) -> tangentprop::Result<Answers> {
        Ok(match self.probabilities {
            true => Answers::Numbers(predictions.probabilities()?),
            false if self.writes_classes(schema) => Answers::Classes(predictions.classes()?),
            false => Answers::Numbers(predictions.values().to_owned()),
        })
    }

    /// Calls `write` for each chunk of examples, with the index of its first example and its predictions.
    fn each_part(
        &self,
        model: &Model,
        data: &Dataset,
        mut write: impl FnMut(usize, Answers) -> io::Result<()>,
    ) -> io::Result<()> {
        let take = |first, part: Predictions| write(first, self.answers(model.schema(), &part)?).map_err(wrapped);
        model.for_each_part(data, take).map_err(unwrapped)
    }

    fn write_array(&self, out: &mut dyn Write, model: &Model, data: &Dataset) -> io::Result<()> {
        let schema = model.schema();
        let (code, classes) = npy::encode_classes(&schema.classes);
        match self.writes_classes(schema) {
            true => npy::header(out, &code, &[data.len()]),
            false if schema.outputs == 1 && !self.raw => npy::header(out, "f8", &[data.len()]),
            false => npy::header(out, "f8", &[data.len(), schema.outputs]),
        }?;
        self.each_part(model, data, |_, answers| match answers {
            Answers::Classes(found) => found.into_iter().try_for_each(|class| out.write_all(&classes[class])),
            Answers::Numbers(numbers) => out.write_all(bytemuck::cast_slice(numbers.as_slice().expect("row by row"))),
        })
    }

    fn header(&self, schema: &Schema, loaded: &Loaded) -> Vec<String> {
        let places = [(!loaded.pictures.is_empty(), "file"), (loaded.rows.is_some(), "row")];
        let mut header: Vec<String> = places.iter().filter(|place| place.0).map(|place| place.1.into()).collect();
        match self.writes_classes(schema) {
            true => header.push(schema.target_names.first().map_or("class", String::as_str).into()),
            false if self.std.is_some() => {
                header.extend(output_names(schema).into_iter().flat_map(|name| [name.clone(), name + "_std"]));
            }
            false => header.extend(output_names(schema)),
        }
        header
    }

    fn write_table(
        &self,
        out: &mut dyn Write,
        model: &Model,
        loaded: &Loaded,
        std: Option<&Array2<f64>>,
        derivative_names: &[String],
    ) -> io::Result<()> {
        let (Loaded { data, rows, pictures, .. }, schema) = (loaded, model.schema());
        // Unwrap the CSV writer's error, so that a closed pipe can still be recognised.
        let plain = |error: csv::Error| {
            if let csv::ErrorKind::Io(cause) = error.into_kind() { cause } else { io::Error::other("CSV") }
        };
        let mut table = csv::Writer::from_writer(out);
        let mut write_row = |first: usize, answers: &Answers, at: usize, slopes: &[f64]| {
            let row = first + at;
            // Write the header only with the first row, so that nothing is printed if the model refuses the data.
            if row == 0 {
                table
                    .write_record(self.header(schema, loaded).iter().chain(derivative_names).map(escape_formula))
                    .map_err(plain)?;
            }
            let cells: Vec<Vec<u8>> = match answers {
                Answers::Classes(classes) => vec![escape_formula(&schema.classes[classes[at]])],
                Answers::Numbers(numbers) => {
                    let with_std = |(output, value)| std::iter::once(value).chain(std.map(|std| &std[[row, output]]));
                    numbers.row(at).iter().enumerate().flat_map(with_std).map(number).collect()
                }
            };
            let place = rows.iter().map(|rows| (rows[row] + 1).to_string().into_bytes());
            let places = pictures.get(row).map(escape_formula).into_iter().chain(place);
            table.write_record(places.chain(cells).chain(slopes.iter().map(number))).map_err(plain)
        };
        if self.layout.dydx_columns.is_none() {
            self.each_part(model, data, |first, answers| {
                (0..answers.len()).try_for_each(|at| write_row(first, &answers, at, &[]))
            })?;
        } else {
            // Jacobians need a separate pass, so the predictions are buffered until then.
            let mut parts = Vec::new();
            self.each_part(model, data, |first, answers| {
                parts.push((first, answers));
                Ok(())
            })?;
            each_jacobian(model, data, |row, slopes| {
                let (first, answers) = &parts[parts.partition_point(|(first, _)| *first <= row) - 1];
                write_row(*first, answers, row - first, slopes)
            })?;
        }
        table.flush()
    }
}

fn each_jacobian(
    model: &Model,
    data: &Dataset,
    mut write: impl FnMut(usize, &[f64]) -> io::Result<()>,
) -> io::Result<()> {
    let written = model
        .for_each_jacobian(data, |row, jacobian| write(row, jacobian.as_slice().expect("row by row")).map_err(wrapped));
    written.map_err(unwrapped)
}

/// They are f64, since squaring the inputs' units can leave f32's range.
fn write_hessians(out: &mut dyn Write, model: &Model, data: &Dataset) -> io::Result<()> {
    let &Schema { inputs, outputs, .. } = model.schema();
    npy::header(out, "f8", &[data.len(), outputs, inputs, inputs])?;
    let written = model.for_each_hessian(data, |_, hessians| {
        out.write_all(bytemuck::cast_slice(hessians.as_slice().expect("row by row"))).map_err(wrapped)
    });
    written.map_err(unwrapped)
}

/// Wraps a write error so that it can be returned through the model's callback. [`unwrapped`] reverses this.
fn wrapped(cause: io::Error) -> Error {
    Error::Io { path: PathBuf::new(), cause }
}

fn unwrapped(error: Error) -> io::Error {
    if let Error::Io { cause, .. } = error { cause } else { io::Error::other(error) }
}

/// The column names for the K×D derivatives, from the pattern or list in `--dydx-columns`.
fn derivative_names(text: &str, schema: &Schema) -> Result<Vec<String>> {
    let names: Vec<String> = if text.contains("{x}") && (text.contains("{y}") || schema.outputs == 1) {
        let inputs = names_or_numbered(&schema.input_names, "x", schema.inputs);
        let name = |y: &str, x: &str| text.split("{y}").map(|part| part.replace("{x}", x)).collect::<Vec<_>>().join(y);
        output_names(schema).iter().flat_map(|y| inputs.iter().map(move |x| name(y, x))).collect()
    } else {
        text.split(',').filter(|name| !name.contains(['{', '}'])).map(String::from).collect()
    };
    let count = schema.outputs * schema.inputs;
    ensure!(
        names.len() == count,
        "--dydx-columns must name {count} derivatives: by a pattern such as 'd{{y}}_d{{x}}', or as a list"
    );
    Ok(names)
}

/// The name of each of a model's outputs.
pub fn output_names(schema: &Schema) -> Vec<String> {
    names_or_numbered(
        if schema.classes.is_empty() { &schema.target_names } else { &schema.classes },
        "y",
        schema.outputs,
    )
}

pub fn names_or_numbered(names: &[String], letter: &str, count: usize) -> Vec<String> {
    match names {
        [] if count == 1 => vec![letter.into()],
        [] => (1..=count).map(|at| format!("{letter}{at}")).collect(),
        names => names.into(),
    }
}

/// The shortest text that reads back as the same number.
fn number(&value: &f64) -> Vec<u8> {
    if f64::from(value as f32) == value { format!("{:?}", value as f32) } else { format!("{value:?}") }.into_bytes()
}

/// Escapes a CSV cell with a leading apostrophe if a spreadsheet would run it as a formula. The result is bytes, since
/// a file name need not be UTF-8.
fn escape_formula(text: impl AsRef<OsStr>) -> Vec<u8> {
    let bytes = text.as_ref().as_encoded_bytes();
    let is_number = || text.as_ref().to_str().is_some_and(|text| text.parse().is_ok_and(f64::is_finite));
    let is_formula = bytes.len() > 1 && b"=+-@\t\r".contains(&bytes[0]) && !is_number();
    [if is_formula { &b"'"[..] } else { b"" }, bytes].concat()
}
