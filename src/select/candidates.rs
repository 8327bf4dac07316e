//! The recipes that a search compares. A few distinct ones do better than a fine grid, since the labels are few.

use crate::train::{Start, TrainingData, steps_per_epoch};
use crate::{Activation, Dataset, Recipe, Settings, Transform, Validation};

/// Runs on unlabelled examples are long, so their trials stop after this many steps.
pub(super) const UNLABELLED_TRIAL_STEPS: usize = 1000;

/// One recipe of a [`Comparison`](super::Comparison).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// What it is, such as `a weak penalty`.
    pub name: &'static str,
    /// The settings to add to those that were given, to get this recipe.
    pub settings: Settings,
    /// Over all the held-out examples. For classes, the `loss` is the Brier score. It is `None` if a run diverged.
    pub score: Option<Validation>,
    /// Its weight, if it was chosen for a committee.
    pub weight: Option<f64>,
    /// By how many standard errors it must beat the usual recipe.
    pub(crate) margin: f64,
}

/// The usual recipe comes first. No candidate changes a setting that the user gave.
pub(super) fn candidates(given: &Settings, usual: &Recipe, data: &TrainingData, start: &Start) -> Vec<Candidate> {
    let mut list = Vec::new();
    // Tuning asks for the best guess. A default departs from the usual recipe only on evidence, and needs more of it to
    // refine a method than to guard against the method's harm.
    let (guard, refinement) = if usual.tune { (0.0, 0.0) } else { (1.0, 2.0) };
    let mut add = |name, margin, settings| list.push(Candidate { name, settings, score: None, weight: None, margin });
    let lambda = |factor: f64| given.lambda.is_none().then(|| rounded(factor * usual.lambda));
    let none = Settings::default;
    add(
        "the usual recipe",
        0.0,
        Settings { lambda: lambda(1.0).filter(|_| usual.labelled_lambda.is_none()), ..none() },
    );

    let uses_more_data = usual.unlabelled_batch > 0 || start.encoder().is_some();
    if given.lambda.is_none() && uses_more_data {
        let entropy = (usual.entropy > 0.0 && given.entropy.is_none()).then(|| rounded(0.1 * usual.entropy));
        // The harm that unlabelled examples can do grows with the steps, so this run is no longer than its trials.
        let unlabelled = data.unlabelled.as_ref().filter(|_| usual.unlabelled_batch > 0 && given.epochs.is_none());
        let per_epoch = |set: &Dataset| {
            steps_per_epoch([data.training_rows.len(), usual.batch], [set.len(), usual.unlabelled_batch])
        };
        let epochs = unlabelled.map(|set| UNLABELLED_TRIAL_STEPS.div_ceil(per_epoch(set)).min(usual.epochs));
        add("a gentler recipe", guard, Settings { lambda: lambda(0.2), entropy, epochs, ..none() });
    }
    // Another activation makes the network a new one, in place of the encoder's.
    let labels_alone = Settings {
        unlabelled_batch: (usual.unlabelled_batch > 0).then_some(0),
        encoder_tangents: start.encoder().map(|_| 0),
        activation: usual.on_encoder.then_some(Activation::default()),
        ..none()
    };
    let has_own_invariance = data.labelled.tangent_count() > 0 && !data.labelled.has_slopes();
    let has_invariance = !usual.invariant.is_empty() || has_own_invariance;
    if given.lambda.is_none() {
        match uses_more_data {
            true => add("the labels alone", guard, labels_alone.clone()),
            false if has_invariance => add("a weak penalty", refinement, Settings { lambda: lambda(0.1), ..none() }),
            false => {}
        }
        // Smoothing is there for the penalty's sake.
        let smooth =
            (data.schema.shape.is_some() && given.smooth.is_none() && !start.fixes_preprocessing()).then_some(0.0);
        if has_invariance {
            add("no penalty", guard, Settings { lambda: Some(0.0), smooth, ..labels_alone });
        }
    }
    if usual.tune && given.augment.is_none() {
        let invariant = given.invariant.iter().flatten().copied();
        let elastic = invariant.clone().any(Transform::is_spatial).then_some(Transform::ELASTIC);
        // Augmented runs are long, and one sampled tangent does as well in them as all the tangents.
        let sample_tangents = given.sample_tangents.is_none().then_some(1);
        for (name, factor) in [("gentle augmentation", 0.4), ("full augmentation", 1.0)] {
            let augment = invariant.clone().chain(elastic).map(|transform| transform.times(factor)).collect();
            add(name, refinement, Settings { augment: Some(augment), sample_tangents, ..none() });
        }
    }
    list.retain(|candidate| {
        candidate.settings.clone().or(given.clone()) == given.clone().or(candidate.settings.clone())
    });
    list
}

/// To two significant figures.
fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().expect("a number")
}
