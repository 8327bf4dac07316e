//! `neighbors`: the nearest examples by tangent distance.

use crate::command::console::{Console, Report, figure, percent};
use crate::command::eval::add_scores;
use crate::command::npy;
use crate::command::options::*;
use crate::command::outputs::{Outputs, format_of};
use anyhow::{Result, bail, ensure};
use clap::builder::Resettable;
use clap::{Args, ValueEnum};
use serde_json::json;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use tangentprop::{Dataset, Distance, Encoder, Index, Labels, Part, ReadOptions, Search, Task};
use zip::write::{SimpleFileOptions, ZipWriter};

/// Find each query's nearest examples by tangent distance, exactly, and classify it by their vote
#[derive(Args)]
#[command(after_help = "Example: tangentprop neighbors train.npz test.npz --invariant image -k 3 -o near.npz")]
// The step may serve the queries alone.
#[command(mut_arg("step", |step| step.requires(Resettable::Reset)))]
pub struct Neighbors {
    /// The examples to search among
    examples: PathBuf,
    /// The examples to find neighbours for; if both files have targets, the neighbours' verdict is scored
    queries: PathBuf,
    /// A .npz file for `index` and `distance`, each Q×k, nearest first
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many neighbours each query gets
    #[arg(short, default_value_t = 1)]
    k: usize,
    /// Whose tangent planes count [default: two-sided, unless another is clearly better by leave-one-out on the
    /// examples]
    #[arg(long)]
    distance: Option<DistanceName>,
    /// Whose plane a one-sided distance uses [default: example]
    #[arg(long)]
    side: Option<Side>,
    /// Built-in tangents, such as `image` or `shift,rotate`; they add to any in the files
    #[arg(long, value_name = "NAME,…")]
    invariant: Vec<String>,
    /// Add the leading singular vectors of this encoder's Jacobian as tangents
    #[arg(long)]
    encoder: Option<PathBuf>,
    /// How many of those
    #[arg(long, value_name = "L", default_value_t = 5, requires = "encoder")]
    encoder_tangents: usize,
    /// Blur images and signals first, by a Gaussian of this many pixels [default: 0.14 √side for images with
    /// built-in spatial tangents, unless 0 is clearly better by leave-one-out; else 0]
    #[arg(long, value_name = "SIGMA")]
    smooth: Option<f64>,
    /// Whether distances are between normalised inputs
    #[arg(long, default_value = "auto")]
    normalize: Normalize,
    /// Compare every pair at full size, which gives the same answers more slowly
    #[arg(long)]
    no_pruning: bool,
    /// What the targets are, where they leave it open
    #[arg(long)]
    task: Option<TaskName>,
    /// Search only the first N examples of each class; `index` then counts among those
    #[arg(long, value_name = "N")]
    per_class: Option<usize>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    companions: Companions,
    /// The queries' classes or values, where QUERIES has none
    #[arg(long, value_name = "FILE", help_heading = "Reading the data")]
    query_targets: Option<PathBuf>,
    /// The queries' tangents, as --tangents gives the examples'
    #[arg(long, value_name = "FILE", help_heading = "Reading the data")]
    query_tangents: Option<PathBuf>,
    /// The transformed queries, as --transformed gives the examples
    #[arg(long, value_name = "FILE", requires = "step", help_heading = "Reading the data")]
    query_transformed: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DistanceName {
    /// Nobody's
    Euclidean,
    /// The example's or the query's
    OneSided,
    /// Both
    TwoSided,
}

#[derive(Clone, Copy, ValueEnum)]
enum Side {
    Example,
    Query,
}

impl Neighbors {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        self.output.as_deref().map(|path| format_of(path, &["npz"])).transpose()?;
        let (outputs, device, given) = (Outputs::new(&self.output)?, common.device()?, self.distance()?);
        let distance = given.unwrap_or_default();
        if let Some((option, why)) = self.idle_options(distance).next() {
            bail!("{option} would have no effect, since {why}; leave it out");
        }
        let search = Search::new(&device)
            .distance(given)
            .smooth(self.smooth)
            .invariant_to(transforms(&self.invariant)?)
            .normalize(self.normalize == Normalize::Auto)
            .prune(!self.no_pruning);
        let encoder = self.encoder.as_ref().map(Encoder::load).transpose()?.map(|encoder| encoder.on(&device));
        let [examples, queries] = self.read(encoder.as_ref(), &outputs, console)?;
        search.check(&examples, &queries, self.k)?;
        let ready = |data: Dataset, name: &str, needs_tangents: bool| {
            if let Some(encoder) = encoder.as_ref().filter(|_| needs_tangents) {
                let learned = encoder.tangents(&data, self.encoder_tangents)?;
                return data.with_tangents(learned.view());
            }
            if needs_tangents && self.invariant.is_empty() && data.tangent_count() == 0 {
                console.note(format!("the {name} have no tangents, so they count as points; see --invariant"));
            }
            Ok(data)
        };
        let examples = ready(examples, "examples", distance.uses_example_tangents())?;
        let queries = ready(queries, "queries", distance.uses_query_tangents())?;

        let (index, mut report) = (search.index_for(examples, &queries)?, Report::default());
        self.tell_choice(&index, &mut report, console);
        if index.smoothing() > 0.0 {
            console.note(format!("smoothed by σ = {} pixels", figure(index.smoothing())));
        }
        let (mut progress, total) = (console.progress((0, queries.len())), queries.len());
        let found = index.nearest_with(&queries, self.k, |done| {
            progress.show(done, || format!("query {done}/{total}"));
            ControlFlow::Continue(())
        })?;
        drop(progress);
        console.note(format!("ran on {device}"));
        if let Some(path) = &self.output {
            tangentprop::write_whole(path, |out| write_archive(out, &found))?;
            console.note(format!("saved {}", path.display()));
        }
        report.field("device", device.to_string());
        if index.schema().task.is_some() && queries.schema().task.is_some() {
            add_scores(&mut report, "", &index.score(&found, &queries)?, index.schema());
        } else if self.output.is_none() {
            list(&mut report, &index, &found)?;
        }
        Ok(report)
    }

    fn distance(&self) -> Result<Option<Distance>> {
        Ok(Some(match (self.distance, self.side) {
            (Some(DistanceName::OneSided), Some(Side::Query)) => Distance::ToQueryPlane,
            (Some(DistanceName::OneSided), _) => Distance::ToExamplePlane,
            (_, Some(_)) => bail!("--side needs --distance one-sided"),
            (Some(DistanceName::Euclidean), None) => Distance::Euclidean,
            (Some(DistanceName::TwoSided), None) => Distance::TwoSided,
            (None, None) => return Ok(None),
        }))
    }

    /// Says what the index tried and kept, if it had a choice, and how to ask for the same outright.
    fn tell_choice(&self, index: &Index, report: &mut Report, console: &Console) {
        let Some(first) = index.trials().first() else { return };
        let has_classes = index.schema().task == Some(Task::Classify);
        let measure = if has_classes { "error" } else { "RMSE" };
        console.note(format!("leave-one-out {measure} of {} examples among {}:", first.held_out, first.searched));
        let mut tried = Vec::new();
        for trial in index.trials() {
            let is_kept = (trial.distance, trial.smoothing) == (index.distance(), index.smoothing());
            let error = trial.error.map_or("planes meet".into(), if has_classes { percent } else { figure });
            let options = format!("{} --smooth {}", distance_options(trial.distance), figure(trial.smoothing));
            console.note(format!("  {options:<52} {error:>11}{}", if is_kept { "  kept" } else { "" }));
            let options = exact_options(trial.distance, trial.smoothing);
            tried.push(json!({"options": options, measure.to_lowercase(): trial.error, "kept": is_kept}));
        }
        let options = exact_options(index.distance(), index.smoothing());
        let idle: Vec<&str> = self.idle_options(index.distance()).map(|(option, _)| option).collect();
        let leave_out = if idle.is_empty() { String::new() } else { format!(" and leave out {}", idle.join(", ")) };
        console.note(format!("to repeat this without the trials, give {options}{leave_out}"));
        let (held_out, searched) = (first.held_out, first.searched);
        report.field(
            "choice",
            json!({"options": options, "leave_out": idle, "held_out": held_out, "searched": searched, "tried": tried}),
        );
    }

    /// The options for tangents and slopes that were given and that this distance would not use, each with the reason.
    fn idle_options(&self, distance: Distance) -> impl Iterator<Item = (&'static str, &'static str)> {
        let Companions { tangents, slopes, dydx, transformed, step, .. } = &self.companions;
        let (examples, queries) = (distance.uses_example_tangents(), distance.uses_query_tangents());
        let [any, of_examples, of_queries] = [
            (examples || queries, "--distance euclidean uses no tangents"),
            (examples, "this --distance does not use the examples' tangents"),
            (queries, "this --distance does not use the queries' tangents"),
        ];
        let no_slopes = (false, "a search uses no slopes");
        let differences = (
            examples && transformed.is_some() || queries && self.query_transformed.is_some(),
            "nothing is --transformed",
        );
        [
            ("--invariant", !self.invariant.is_empty(), any),
            ("--encoder", self.encoder.is_some(), any),
            ("--tangents", tangents.is_some(), of_examples),
            ("--transformed", transformed.is_some(), of_examples),
            ("--query-tangents", self.query_tangents.is_some(), of_queries),
            ("--query-transformed", self.query_transformed.is_some(), of_queries),
            ("--step", step.is_some(), differences),
            ("--slopes", slopes.is_some(), no_slopes),
            ("--dydx", dydx.is_some(), no_slopes),
        ]
        .into_iter()
        .filter_map(|(option, is_given, (is_used, why))| (is_given && !is_used).then_some((option, why)))
    }

    /// The examples and the queries.
    fn read(&self, encoder: Option<&Encoder>, outputs: &Outputs, console: &Console) -> Result<[Dataset; 2]> {
        let (task, per_class, like) =
            (self.task.map(Task::from), self.per_class, encoder.map(Encoder::schema).cloned());
        let options = ReadOptions { task, per_class, like, ..self.layout.options(Labels::Optional) };
        let step = self.companions.transformed.as_ref().and(self.companions.step);
        let examples = read(&self.examples, &ReadOptions { step, ..self.companions.added_to(options) }, console)?;
        let schema = examples.data.schema();
        for (option, is_given) in [("--task", task.is_some()), ("--query-targets", self.query_targets.is_some())] {
            ensure!(
                schema.task.is_some() || !is_given,
                "{option} would have no effect, since the examples have no targets; give --targets, or leave it out"
            );
        }
        let options = ReadOptions {
            targets: self.query_targets.clone(),
            tangents: self.query_tangents.clone(),
            transformed: self.query_transformed.clone(),
            step: self.query_transformed.as_ref().and(self.companions.step),
            ..self.layout.like(&schema, Labels::Optional, Part::Test)
        };
        let queries = read(&self.queries, &options, console)?;
        refuse_unused([&examples.unused_options, &queries.unused_options])?;
        outputs.refuse_to_overwrite(examples.files.iter().chain(&queries.files).chain(&self.encoder))?;
        Ok([examples.data, queries.data])
    }
}

fn distance_options(distance: Distance) -> &'static str {
    match (distance.uses_example_tangents(), distance.uses_query_tangents()) {
        (true, true) => "--distance two-sided",
        (true, false) => "--distance one-sided --side example",
        (false, true) => "--distance one-sided --side query",
        (false, false) => "--distance euclidean",
    }
}

/// Has every digit of σ, so that a repeat gives the same distances to the bit.
fn exact_options(distance: Distance, smoothing: f64) -> String {
    format!("{} --smooth {smoothing}", distance_options(distance))
}

/// With nothing to score and no file to write, the results are each query's verdict and neighbours.
fn list(report: &mut Report, index: &Index, found: &tangentprop::Neighbors) -> Result<()> {
    let verdicts: Vec<String> = match index.schema().task {
        Some(Task::Classify) => index.vote(found)?.into_iter().map(|class| format!("{class}\t")).collect(),
        Some(Task::Regress) => index
            .average(found)?
            .rows()
            .into_iter()
            .map(|row| row.iter().map(|mean| format!("{mean}\t")).collect())
            .collect(),
        None => vec![String::new(); found.index.nrows()],
    };
    for (verdict, (places, distances)) in verdicts.iter().zip(found.index.rows().into_iter().zip(found.distance.rows()))
    {
        let each = places.iter().zip(distances).map(|(place, &distance)| format!("{place}:{}", figure(distance)));
        report.line(format!("{verdict}{}", each.collect::<Vec<_>>().join(" ")));
    }
    report.field("index", found.index.rows().into_iter().map(|row| row.to_vec()).collect::<Vec<_>>());
    report.field("distance", found.distance.rows().into_iter().map(|row| row.to_vec()).collect::<Vec<_>>());
    Ok(())
}

fn write_archive(out: &mut dyn Write, found: &tangentprop::Neighbors) -> io::Result<()> {
    let (shape, mut archive) = (found.index.shape(), ZipWriter::new_stream(out));
    let is_large = 8 * found.index.len() as u64 >= u64::from(u32::MAX / 2);
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(is_large);
    archive.start_file("index.npy", options)?;
    npy::write(&mut archive, shape, &found.index.iter().map(|&place| place as i64).collect::<Vec<_>>())?;
    archive.start_file("distance.npy", options)?;
    npy::write(&mut archive, shape, found.distance.as_slice().expect("row by row"))?;
    Ok(archive.finish().map(drop)?)
}
