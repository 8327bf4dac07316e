//! `tangents`: writes or draws the directions along which training would penalise the derivative.

use crate::command::console::{Console, Report};
use crate::command::npy;
use crate::command::options::*;
use crate::command::outputs::{Outputs, format_of};
use crate::command::picture::{self, Heading, MOST_CHANNELS, drawn_examples, tangent_grid, tangent_names};
use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use ndarray::{Array3, Axis};
use std::path::PathBuf;
use tangentprop::{Dataset, Device, Encoder, Labels, ReadOptions, Transformations};

/// The maximum number of an encoder's tangents that are drawn in a picture.
const MOST_DRAWN: usize = 12;

/// Write each example's built-in or learned tangents, in the data's own units
#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).multiple(true))]
#[command(after_help = "Examples:
  tangentprop tangents digits.npz --invariant image -o tangents.npy
  tangentprop tangents digits.npz --encoder encoder.safetensors -o tangents.png")]
pub struct Tangents {
    /// The examples to compute tangents for
    data: PathBuf,
    /// A .npy file for the N×L×D array, or a .png file for a picture of the first few examples
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The built-in transformations whose tangents to write, in order, such as `image` or `shift=2,rotate`
    #[arg(long, value_name = "NAME[=SIZE],…", group = "source")]
    invariant: Vec<String>,
    /// Append learned tangents: the leading singular vectors of this encoder's Jacobian
    #[arg(long, group = "source")]
    encoder: Option<PathBuf>,
    /// The number of learned tangents per example
    #[arg(long, value_name = "L", default_value_t = 5, requires = "encoder")]
    encoder_tangents: usize,
    /// Blur images and signals first, with a Gaussian whose standard deviation is this many pixels
    #[arg(long, value_name = "SIGMA", default_value_t = 0.0)]
    smooth: f64,
    /// Whether the sizes in --invariant refer to normalised inputs; this affects thicken, offset and noise
    #[arg(long, default_value = "auto")]
    normalize: Normalize,
    #[command(flatten)]
    layout: Layout,
}

impl Tangents {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let format = format_of(&self.output, &["npy", "png"])?;
        ensure!(
            !self.invariant.is_empty() || (self.smooth == 0.0 && self.normalize == Normalize::Auto),
            "--smooth and --normalize are for the tangents of --invariant; an encoder has its own preprocessing"
        );
        let (outputs, device) = (Outputs::new([&self.output])?, common.device()?);
        let encoder = self.encoder.as_ref().map(Encoder::load).transpose()?.map(|encoder| encoder.on(&device));
        let like = encoder.as_ref().map(|encoder| encoder.schema().clone());
        let loaded = read(&self.data, &ReadOptions { like, ..self.layout.options(Labels::Ignored) }, console)?;
        refuse_unused([&loaded.unused_options])?;
        outputs.refuse_to_overwrite(loaded.files.iter().chain(&self.encoder))?;

        let tangents = if format == "png" {
            self.draw(&loaded.data, encoder.as_ref(), &device, common.seed, console)?
        } else {
            let learned = encoder.as_ref().map(|encoder| (encoder, self.encoder_tangents));
            let tangents = self.make(&loaded.data, learned, &device, common.seed)?;
            npy::save(&self.output, tangents.shape(), tangents.as_standard_layout().as_slice().expect("row by row"))?;
            tangents
        };
        console.note(format!("ran on {device}\nsaved {}", self.output.display()));
        let mut report = Report::on(&device);
        report.field("shape", tangents.shape());
        Ok(report)
    }

    /// Draws the first few examples with their tangents, and returns those tangents.
    fn draw(
        &self,
        data: &Dataset,
        encoder: Option<&Encoder>,
        device: &Device,
        seed: u64,
        console: &Console,
    ) -> Result<Array3<f32>> {
        let shape = data.shape().or(encoder.and_then(|encoder| encoder.schema().shape)).context(
            "a picture needs images or signals; give the examples' shape (--shape 28x28, or --shape 150 for a signal), or write a .npy file",
        )?;
        let learned = encoder.map(|encoder| (encoder, self.encoder_tangents.min(MOST_DRAWN)));
        if self.encoder_tangents > MOST_DRAWN {
            console.note(format!("drawing the encoder's first {MOST_DRAWN} tangents"));
        }
        if shape.channels > MOST_CHANNELS {
            console.note(format!("drawing the first {MOST_CHANNELS} channels"));
        }
        // Use only the drawn examples. The others would affect just the tangents' sizes, through normalisation, and the
        // picture does not show sizes.
        let first = data.select(&Vec::from_iter(0..drawn_examples(shape).min(data.len())))?;
        let tangents = self.make(&first, learned, device, seed)?;

        let mut names = tangent_names(&transforms(&self.invariant)?, shape);
        names.extend((1..=tangents.dim().1 - names.len()).map(|number| format!("learned {number}")));
        let key = match (shape.height, shape.channels) {
            (1, _) => "Each curve has its own scale; the faint line is zero.",
            (_, 3) => "Each tangent is at full contrast; mid-grey is no change.",
            _ => "Each tangent is at full contrast; red brightens and blue darkens.",
        };
        let grid = tangent_grid(shape, first.inputs().view(), tangents.view(), &names);
        picture::save(&self.output, &[&Heading("Examples and their tangents", key), &grid])?;
        Ok(tangents)
    }

    /// Computes the built-in tangents followed by the learned ones. `learned` is an encoder and how many to take from
    /// it.
    fn make(
        &self,
        data: &Dataset,
        learned: Option<(&Encoder, usize)>,
        device: &Device,
        seed: u64,
    ) -> Result<Array3<f32>> {
        let maker = Transformations::of(data, device)
            .normalize(self.normalize == Normalize::Auto)
            .smooth(self.smooth)
            .seed(seed);
        let built_in = || Ok::<_, anyhow::Error>(maker.tangents(&transforms(&self.invariant)?)?);
        let Some((encoder, count)) = learned else { return built_in() };
        let first = (!self.invariant.is_empty()).then(built_in).transpose()?;
        let learned = encoder.tangents(data, count)?;
        Ok(match first {
            Some(first) => ndarray::concatenate(Axis(1), &[first.view(), learned.view()])?,
            None => learned,
        })
    }
}
