//! `autoencode`: trains an encoder on unlabelled examples.

use crate::command::checkpoints::{Checkpoints, Saving};
use crate::command::console::{Console, Report, terms_text};
use crate::command::kind::Kind;
use crate::command::options::{Common, Layout, Normalize, read, refuse_unused};
use crate::command::outputs::Outputs;
use crate::command::train_options::widths;
use anyhow::{Result, ensure};
use clap::Args;
use std::path::PathBuf;
use tangentprop::{Autoencoder, EncoderTraining, Labels, LayerEpoch};

/// How many layers an encoder has without `--hidden`.
const USUAL_LAYERS: usize = 2;

/// Learn tangents from unlabelled examples, with stacked contractive autoencoders
#[derive(Args)]
#[command(after_help = "Example:
  tangentprop autoencode many.npy -o encoder.safetensors
  tangentprop train few.npz --encoder encoder.safetensors --unlabelled many.npy")]
pub struct Autoencode {
    /// The examples; any targets are ignored
    data: PathBuf,
    /// Where to save the encoder
    #[arg(short, long, value_name = "ENCODER")]
    output: PathBuf,
    /// Each layer's width [default: 1000,500, or fewer for under 200 inputs]
    #[arg(long, value_name = "N,…")]
    hidden: Option<String>,
    /// Each layer's weight on ‖∂h/∂x‖²; the last serves any further layers [default: 0.5,1]
    #[arg(long, value_name = "X,…", value_delimiter = ',', visible_alias = "lambda")]
    contraction: Option<Vec<f64>>,
    /// For each layer [default: 12, or more for a small set]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The number of examples in a step
    #[arg(long, value_name = "N", default_value_t = Autoencoder::default().batch)]
    batch: usize,
    /// Adam's rate at the start of each layer [default: 0.01, or less for a wide layer with squared error]
    #[arg(long, value_name = "X")]
    lr: Option<f64>,
    /// How inputs are scaled
    #[arg(long, default_value = "auto")]
    normalize: Normalize,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    saving: Saving,
}

impl Autoencode {
    pub fn run(&self, common: &Common, console: &Console) -> Result<Report> {
        let outputs = Outputs::default()
            .and(&self.output, Some(Kind::Encoder))?
            .and(&self.saving.path_for(&self.output), None)?;
        let mut checkpoints = Checkpoints::new(&self.saving, &self.output)?;
        let (device, usual) = (common.device()?, Autoencoder::default());
        let settings = Autoencoder {
            hidden: self.hidden.as_deref().map_or(Ok(usual.hidden), widths)?,
            contraction: self.contraction.clone().unwrap_or(usual.contraction),
            epochs: self.epochs,
            batch: self.batch,
            learning_rate: self.lr,
            normalize: self.normalize == Normalize::Auto,
            seed: common.seed,
        };
        let layers = if settings.hidden.is_empty() { USUAL_LAYERS } else { settings.hidden.len() };
        let weights = self.contraction.as_ref().map_or(0, Vec::len);
        ensure!(weights <= layers, "--contraction has {weights} weights, but the encoder's layers number {layers}");
        let loaded = read(&self.data, &self.layout.options(Labels::Ignored), console)?;
        refuse_unused([&loaded.unused_options])?;
        outputs.refuse_to_overwrite(&loaded.files)?;

        let mut training = settings.start(loaded.data, &device)?;
        checkpoints.begin(|path| training.resume(path))?;
        checkpoints.announce(training.progress(), console);
        advance_to_end(&mut training, console, |training| checkpoints.save_if_due(training))?;
        checkpoints.end(&mut training, false)?;
        let terms = training.terms();
        training.finish()?.save(&self.output)?;
        checkpoints.remove();
        console.note(format!("ran on {device}\nsaved {}", self.output.display()));
        let mut report = Report::on(&device);
        (1..).zip(&terms).for_each(|(layer, &terms)| report.line(format!("layer {layer}: {}", terms_text(terms))));
        report.field("layers", terms);
        Ok(report)
    }
}

/// Runs to the end with a progress bar, and calls `between_steps` several times a second.
pub fn advance_to_end(
    training: &mut EncoderTraining,
    console: &Console,
    mut between_steps: impl FnMut(&mut EncoderTraining) -> Result<()>,
) -> Result<()> {
    let (mut progress, mut last) = (console.progress(training.progress()), None);
    while !training.is_finished() {
        last = training.advance()?.or(last);
        progress.show(training.progress().0, || {
            last.map_or_else(String::new, |LayerEpoch { layer, layers, number, epochs, terms, .. }| {
                format!("layer {layer}/{layers}  epoch {number}/{epochs}  {}", terms_text(terms))
            })
        });
        between_steps(training)?;
    }
    Ok(())
}
