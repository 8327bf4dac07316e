//! Options that several commands share.

use crate::command::console::Console;
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use std::path::{Path, PathBuf};
use tangentprop::{Attack, Dataset, Device, Labels, Loaded, Part, ReadOptions, Schema, Shape, Task, Transform};

#[derive(Args)]
#[command(next_help_heading = "General", next_display_order = 900)]
pub struct Common {
    /// auto, cpu, gpu, vulkan, metal, dx12, software, or part of a name from `devices`
    ///
    /// `auto` takes the best hardware GPU, or the CPU where there is none or the job is too small to repay one.
    /// `gpu` runs the shaders on the best adapter, even a software one.
    #[arg(long, global = true, default_value = "auto")]
    pub device: String,
    /// The most CPU threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The same seed, device and thread count give the same bits
    #[arg(long, global = true, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    /// Print the results as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Print no progress and no notes
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

impl Common {
    pub fn device(&self) -> Result<Device> {
        self.device_named(&self.device)
    }

    pub fn device_named(&self, name: &str) -> Result<Device> {
        let device = Device::named(name)?;
        Ok(match self.threads {
            Some(threads) => device.with_threads(threads.into()),
            None => device,
        })
    }
}

/// How any data file is laid out.
#[derive(Args, Default)]
#[command(next_help_heading = "Reading the data")]
pub struct Layout {
    /// The examples' geometry: 28x28 or 32x32x3, or for signals 150 or 1x150x6
    #[arg(long)]
    pub shape: Option<Shape>,
    /// A table's target columns: names, numbers from 1, first, last, ranges such as 3-7, or none [default: last]
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    pub target_column: Vec<String>,
    /// How a table's derivative columns are named, such as 'd{y}_d{x}'; or the columns themselves, target by target
    #[arg(long, value_name = "PATTERN|COLUMN,…")]
    pub dydx_columns: Option<String>,
    /// A table's columns to leave out
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Leave out a table's rows that have missing cells
    #[arg(long)]
    pub drop_incomplete: bool,
    /// The encoding of text that is not in UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// Take the numbers as they are, even on another scale than the model's or with a value far from all the others
    #[arg(long)]
    pub any_scale: bool,
}

impl Layout {
    pub fn options(&self, labels: Labels) -> ReadOptions {
        ReadOptions {
            shape: self.shape,
            target_columns: self.target_column.clone(),
            dydx_columns: self.dydx_columns.clone(),
            ignore: self.ignore.clone(),
            drop_incomplete: self.drop_incomplete,
            encoding: self.encoding.clone(),
            any_scale: self.any_scale,
            labels,
            ..ReadOptions::default()
        }
    }

    /// For a file that must fit a model or a training set.
    pub fn like(&self, schema: &Schema, labels: Labels, part: Part) -> ReadOptions {
        ReadOptions { like: Some(schema.clone()), part, ..self.options(labels) }
    }
}

/// Files that say more about DATA's examples.
#[derive(Args, Default)]
#[command(next_help_heading = "Reading the data")]
pub struct Companions {
    /// Classes or values, N or N×K, where DATA has none
    #[arg(long, value_name = "FILE")]
    pub targets: Option<PathBuf>,
    /// Directions in the inputs' units: N×L×D, N×D for one each, or 1×L×D for all
    #[arg(long, value_name = "FILE")]
    pub tangents: Option<PathBuf>,
    /// The target derivative along each tangent, N×L×K; NaN is unknown
    #[arg(long, value_name = "FILE")]
    pub slopes: Option<PathBuf>,
    /// The target derivative along each input axis, N×D or N×K×D; NaN is unknown
    #[arg(long, value_name = "FILE")]
    pub dydx: Option<PathBuf>,
    /// Transformed examples s(x, ξ), N×L×D, which give the tangents (s − x)/ξ
    #[arg(long, value_name = "FILE", requires = "step")]
    pub transformed: Option<PathBuf>,
    /// The ξ of --transformed
    #[arg(long, value_name = "XI", requires = "transformed", allow_negative_numbers = true)]
    pub step: Option<f64>,
}

impl Companions {
    pub fn added_to(&self, options: ReadOptions) -> ReadOptions {
        let [targets, tangents, slopes, dydx, transformed] =
            [&self.targets, &self.tangents, &self.slopes, &self.dydx, &self.transformed].map(Clone::clone);
        ReadOptions { targets, tangents, slopes, dydx, transformed, step: self.step, ..options }
    }
}

/// Where the examples' weights are. Only `train` uses weights.
#[derive(Args)]
#[command(next_help_heading = "Reading the data")]
pub struct Weighting {
    /// How much each example counts: N numbers, 0 or more, of which only the ratios matter
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// The column of DATA that holds the weights, or of --weights if that is given
    #[arg(long, value_name = "COLUMN")]
    pub weight_column: Option<String>,
}

impl Weighting {
    pub fn added_to(&self, options: ReadOptions) -> ReadOptions {
        ReadOptions { weights: self.weights.clone(), weight_column: self.weight_column.clone(), ..options }
    }

    /// For the test, validation and unlabelled sets, which may have DATA's weight column too.
    pub fn column_added_to(&self, options: ReadOptions) -> ReadOptions {
        ReadOptions { weight_column: self.weight_column.clone().filter(|_| self.weights.is_none()), ..options }
    }

    /// Refuses a column that the training set lacks, which `read` allows in an array or when there is a model to fit.
    pub fn check(&self, training: &Dataset, path: &Path) -> Result<()> {
        match (&self.weight_column, training.weights()) {
            (Some(column), None) => bail!(
                "{} has no column `{column}` for the weights; correct --weight-column, or give their file as --weights",
                path.display()
            ),
            _ => Ok(()),
        }
    }
}

/// Reads a file, and says how.
pub fn read(path: &Path, options: &ReadOptions, console: &Console) -> Result<Loaded> {
    let loaded = tangentprop::read(path, options)?;
    console.note(format!("{}: {}", path.display(), loaded.data));
    loaded.notes.iter().for_each(|note| console.note(format!("  {note}")));
    Ok(loaded)
}

/// Refuses an option for tables that is unused in every one of a command's files.
pub fn refuse_unused<'a>(unused_in_each: impl IntoIterator<Item = &'a Vec<&'static str>>) -> Result<()> {
    let lists: Vec<_> = unused_in_each.into_iter().collect();
    match lists[0].iter().find(|option| lists.iter().all(|unused| unused.contains(option))) {
        Some(&"--dydx-columns") => bail!("--dydx-columns names no column of a table here; correct it, or leave it out"),
        Some(option) => bail!("{option} is for tables, and would have no effect here; leave it out"),
        None => Ok(()),
    }
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum TaskName {
    Classify,
    Regress,
}

impl From<TaskName> for Task {
    fn from(name: TaskName) -> Self {
        match name {
            TaskName::Classify => Self::Classify,
            TaskName::Regress => Self::Regress,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Normalize {
    /// Images and signals to [0, 1]; other columns and values to mean 0 and variance 1
    Auto,
    /// Use the numbers as they are
    None,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AttackName {
    /// One step along the sign of the gradient
    Fgsm,
    /// Several, from a random start
    Pgd,
}

impl AttackName {
    pub fn at(self, epsilon: f32, steps: usize) -> Attack {
        match self {
            Self::Fgsm => Attack::Fgsm { epsilon },
            Self::Pgd => Attack::Pgd { epsilon, steps },
        }
    }
}

/// The transformations in every use of one option.
pub fn transforms(lists: &[String]) -> Result<Vec<Transform>> {
    Ok(Transform::parse_list(&lists.join(","))?)
}
