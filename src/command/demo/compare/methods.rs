//! The methods to compare, one per row of the table. Any setting not given here has the library's default.

use super::trial::{EPSILON, Trial};
use crate::command::autoencode::advance_to_end;
use crate::command::demo::mnist::{PIXELS, SHAPE};
use anyhow::Result;
use std::time::Instant;
use tangentprop::{Attack, Autoencoder, Distance, Search, Transform};

pub fn with_labels_alone(trial: &mut Trial) -> Result<()> {
    let plain = || trial.lab.trainer();
    let invariant = || plain().invariant_to(Transform::IMAGE);
    let methods = [
        ("plain", plain()),
        // The control for the next two rows, which smooth their inputs by default.
        ("smoothing alone", invariant().lambda(0.0)),
        ("tangent penalty, exact", invariant().sample_tangents(0)),
        ("tangent penalty, sampled", invariant().sample_tangents(1)),
        ("augmentation", plain().augment(Transform::IMAGE)),
        ("augmentation + penalty", invariant().augment(Transform::IMAGE)),
        ("double backprop", plain().double_backprop(100.0)),
        ("Jacobian penalty", plain().jacobian_penalty(0.1)),
        ("FGSM training", plain().adversarial(Attack::Fgsm { epsilon: EPSILON })),
        ("PGD training", plain().adversarial(Attack::Pgd { epsilon: EPSILON, steps: 7 })),
    ];
    methods.into_iter().try_for_each(|(name, trainer)| trial.network(name, trainer).map(drop))
}

pub fn with_unlabelled(trial: &mut Trial) -> Result<()> {
    let lab = trial.lab;
    let trainer = lab.trainer().unlabelled(trial.unlabelled.clone());
    trial.network(
        "unlabelled recipe *",
        trainer.clone().invariant_to(Transform::IMAGE).invariant_to([Transform::NOISE]),
    )?;

    let (began, settings) =
        (Instant::now(), Autoencoder { epochs: lab.epochs(), seed: lab.seed, ..Default::default() });
    let mut training = settings.start(&trial.unlabelled, &lab.device)?;
    advance_to_end(&mut training, lab.console, |_| Ok(()))?;
    let encoder = training.finish()?;
    let (seconds, trainer) = (began.elapsed().as_secs_f64(), trainer.encoder(&encoder));
    let learned = trial.network_after(seconds, "manifold tangent classifier *", trainer.clone())?;
    // This noise has length 1, like the learned tangents. A network changes far less along a random direction, so a
    // fair control needs a larger λ.
    let random = [Transform::Noise((PIXELS as f32).sqrt().recip())];
    let control = trainer.encoder_tangents(0).invariant_to(random).lambda(30.0 * learned.lambda);
    trial.network_after(seconds, "the same, random directions *", control).map(drop)
}

pub fn neighbors(trial: &mut Trial) -> Result<()> {
    let search = Search::new(&trial.lab.device);
    // The usual blur, named so that the two tangent rows differ in their distance alone.
    let invariant = search.clone().invariant_to(Transform::IMAGE).smooth(0.14 * (SHAPE.width as f64).sqrt());
    trial.search("neighbour, Euclidean", search.distance(Distance::Euclidean))?;
    trial.search("neighbour, one-sided tangent", invariant.clone().distance(Distance::ToExamplePlane))?;
    trial.search("neighbour, two-sided tangent", invariant.distance(Distance::TwoSided))
}
