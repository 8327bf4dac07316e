//! Estimating the share of the unlabelled examples that each class has.
//!
//! The labels' own shares are the first guess. Forcing wrong shares on the unlabelled examples does great harm, so a
//! quick pilot run on the labels alone gives a second estimate, which counts as far as it differs by more than its
//! noise.

use crate::train::{HeldOut, Start, TrainingData};
use crate::{Dataset, Device, Model, Result, Settings, Training};

const PILOT_STEPS: usize = 600;
const PILOT_BATCH: usize = 64;
/// The pilot sees at most this many examples of each set.
const MOST_EXAMPLES: usize = 10_000;
/// With n labels for each class, the log of a share that the pilot predicts is off by up to about this over √n.
const NOISE: f64 = 1.0;
/// A class is lacking if the pilot finds less than this much of its share of the labels.
const SCARCE: f64 = 0.3;

pub(super) struct ClassShares {
    pub of_each: Vec<f32>,
    pub lack_a_class: bool,
}

/// Starts the pilot run: the user's network, trained briefly on the labels with one sampled tangent.
pub(super) fn start_pilot(given: &Settings, data: &TrainingData, start: &Start, device: &Device) -> Result<Training> {
    let labelled = sample(&data.labelled)?;
    let invariant = given.invariant.iter().flatten().copied();
    let settings = Settings {
        hidden: given.hidden.clone(),
        invariant: Some(invariant.filter(|transform| !transform.is_noise()).collect()),
        activation: given.activation,
        normalize: given.normalize,
        seed: given.seed,
        encoder_tangents: start.encoder().map(|_| 0),
        epochs: Some(PILOT_STEPS.div_ceil(labelled.len().div_ceil(PILOT_BATCH))),
        batch: Some(PILOT_BATCH),
        sample_tangents: Some(1),
        folds: Some(0),
        ..Settings::default()
    };
    let data = TrainingData::new(labelled, None, HeldOut::Nothing, start, 0)?;
    super::Selection::new(settings, data, start.clone(), device)?.finish()
}

impl ClassShares {
    pub fn estimate(pilot: &Model, labelled: &Dataset, unlabelled: &Dataset) -> Result<Self> {
        let classes = pilot.schema().outputs;
        pilot.schema().check_inputs(unlabelled, "the unlabelled set")?;
        let given = shares(labelled.labels().unwrap_or_default().iter().map(|&class| class as usize), classes);
        let seen = shares(pilot.predict(sample(unlabelled)?)?.classes()?.into_iter(), classes);
        let noise = NOISE * (classes as f64 / labelled.len() as f64).sqrt();
        let of_each = reconcile(&given, &seen, noise);
        let lack_a_class = of_each.iter().zip(given).any(|(&share, given)| f64::from(share) < SCARCE * given);
        Ok(Self { of_each, lack_a_class })
    }
}

fn sample(data: &Dataset) -> Result<Dataset> {
    data.sample(MOST_EXAMPLES).map(Dataset::with_any_scale)
}

/// A class that never occurs still gets a little.
fn shares(classes: impl Iterator<Item = usize>, count: usize) -> Vec<f64> {
    let mut counts = vec![0.5; count];
    classes.for_each(|class| counts[class] += 1.0);
    normalized(counts)
}

fn normalized(counts: Vec<f64>) -> Vec<f64> {
    let total: f64 = counts.iter().sum();
    counts.into_iter().map(|count| count / total).collect()
}

/// Shrinks the log ratios of `seen` to `given`, as James and Stein would.
fn reconcile(given: &[f64], seen: &[f64], noise: f64) -> Vec<f32> {
    let ratios: Vec<f64> = given.iter().zip(seen).map(|(given, seen)| (seen / given).ln()).collect();
    let spread = ratios.iter().map(|ratio| ratio * ratio).sum::<f64>() / ratios.len() as f64;
    let trust = (1.0 - noise * noise / spread).max(0.0);
    let moved = given.iter().zip(ratios).map(|(given, ratio)| given * (trust * ratio).exp());
    normalized(moved.collect()).into_iter().map(|share| share as f32).collect()
}
