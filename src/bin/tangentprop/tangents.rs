//! `tangents`: the directions that training would penalise.

use crate::console::{Console, Report};
use crate::npy;
use crate::options::*;
use crate::outputs::{Outputs, format_of};
use anyhow::Result;
use clap::{ArgGroup, Args};
use ndarray::{Array3, Axis};
use std::path::PathBuf;
use tangentprop::{Dataset, Device, Encoder, Labels, ReadOptions, Transformations};

/// Write each example's built-in or learned tangents, in its own units
#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).multiple(true))]
#[command(after_help = "Example: tangentprop tangents digits.npz --invariant image -o tangents.npy")]
pub struct Tangents {
    /// The examples
    data: PathBuf,
    /// A .npy file for the N×L×D array
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Built-in tangents, in this order, such as `image` or `shift=2,rotate`
    #[arg(long, value_name = "NAME[=SIZE],…", group = "source")]
    invariant: Vec<String>,
    /// Follow them with the leading singular vectors of this encoder's Jacobian
    #[arg(long, group = "source")]
    encoder: Option<PathBuf>,
    /// How many of those
    #[arg(long, value_name = "L", default_value_t = 5, requires = "encoder")]
    encoder_tangents: usize,
    /// Blur images and signals first, by a Gaussian of this many pixels
    #[arg(long, value_name = "SIGMA", default_value_t = 0.0)]
    smooth: f64,
    /// Whether sizes are meant for normalised inputs
    #[arg(long, default_value = "auto")]
    normalize: Normalize,
    #[command(flatten)]
    layout: Layout,
}

impl Tangents {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        format_of(&self.output, &["npy"])?;
        let (outputs, device) = (Outputs::new([&self.output])?, common.device()?);
        let encoder = self.encoder.as_ref().map(Encoder::load).transpose()?.map(|encoder| encoder.on(&device));
        let like = encoder.as_ref().map(|encoder| encoder.schema().clone());
        let loaded = read(&self.data, &ReadOptions { like, ..self.layout.options(Labels::Ignored) }, console)?;
        outputs.spare(loaded.files.iter().chain(&self.encoder))?;

        let tangents = self.make(&loaded.data, encoder.as_ref(), &device, common.seed)?;
        npy::save(&self.output, tangents.shape(), tangents.as_standard_layout().as_slice().expect("row by row"))?;
        console.note(format!("ran on {device}\nsaved {}", self.output.display()));
        let mut report = Report::on(&device);
        report.field("shape", tangents.shape());
        Ok(report)
    }

    fn make(&self, data: &Dataset, encoder: Option<&Encoder>, device: &Device, seed: u64) -> Result<Array3<f32>> {
        let maker = Transformations::of(data, device)
            .normalize(self.normalize == Normalize::Auto)
            .smooth(self.smooth)
            .seed(seed);
        let built_in = || Ok::<_, anyhow::Error>(maker.tangents(&transforms(&self.invariant)?)?);
        let Some(encoder) = encoder else { return built_in() };
        let first = (!self.invariant.is_empty()).then(built_in).transpose()?;
        let learned = encoder.tangents(data, self.encoder_tangents)?;
        Ok(match first {
            Some(first) => ndarray::concatenate(Axis(1), &[first.view(), learned.view()])?,
            None => learned,
        })
    }
}
