//! `neighbors`: the nearest examples by tangent distance.

use crate::console::{Console, Report, figure};
use crate::eval::add_scores;
use crate::npy;
use crate::options::*;
use crate::outputs::{Outputs, format_of};
use anyhow::{Result, bail, ensure};
use clap::builder::Resettable;
use clap::{Args, ValueEnum};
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
    /// Whose tangent planes count
    #[arg(long, default_value = "two-sided")]
    distance: DistanceName,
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
    /// built-in spatial tangents, and else 0]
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
        let (outputs, device, distance) = (Outputs::new(&self.output)?, common.device()?, self.distance()?);
        self.refuse_idle_tangents(distance)?;
        let mut search = Search::new(&device)
            .distance(distance)
            .invariant_to(transforms(&self.invariant)?)
            .normalize(self.normalize == Normalize::Auto)
            .prune(!self.no_pruning);
        if let Some(sigma) = self.smooth {
            search = search.smooth(sigma);
        }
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

        let index = search.index(examples)?;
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
        let mut report = Report::on(&device);
        if index.schema().task.is_some() && queries.schema().task.is_some() {
            add_scores(&mut report, "", &index.score(&found, &queries)?, index.schema());
        } else if self.output.is_none() {
            list(&mut report, &index, &found)?;
        }
        Ok(report)
    }

    fn distance(&self) -> Result<Distance> {
        Ok(match (self.distance, self.side) {
            (DistanceName::OneSided, Some(Side::Query)) => Distance::ToQueryPlane,
            (DistanceName::OneSided, _) => Distance::ToExamplePlane,
            (_, Some(_)) => bail!("--side needs --distance one-sided"),
            (DistanceName::Euclidean, None) => Distance::Euclidean,
            (DistanceName::TwoSided, None) => Distance::TwoSided,
        })
    }

    /// Refuses tangents and slopes that this distance would not use.
    fn refuse_idle_tangents(&self, distance: Distance) -> Result<()> {
        let Companions { tangents, slopes, dydx, transformed, step, .. } = &self.companions;
        let (examples, queries) = (distance.uses_example_tangents(), distance.uses_query_tangents());
        let [any, of_examples, of_queries] = [
            (examples || queries, "--distance euclidean uses no tangents"),
            (examples, "this --distance does not use the examples' tangents"),
            (queries, "this --distance does not use the queries' tangents"),
        ];
        let no_slopes = (false, "a search uses no slopes");
        let differences = (transformed.is_some() || self.query_transformed.is_some(), "nothing is --transformed");
        for (option, is_given, (is_used, why)) in [
            ("--invariant", !self.invariant.is_empty(), any),
            ("--encoder", self.encoder.is_some(), any),
            ("--tangents", tangents.is_some(), of_examples),
            ("--transformed", transformed.is_some(), of_examples),
            ("--query-tangents", self.query_tangents.is_some(), of_queries),
            ("--query-transformed", self.query_transformed.is_some(), of_queries),
            ("--step", step.is_some(), differences),
            ("--slopes", slopes.is_some(), no_slopes),
            ("--dydx", dydx.is_some(), no_slopes),
        ] {
            ensure!(is_used || !is_given, "{option} would have no effect, since {why}; leave it out");
        }
        Ok(())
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
