//! Learned tangents.

use crate::fixtures::*;
use ndarray::{Array1, Array2, Array3, Axis, s};
use std::ops::ControlFlow;
use tangentprop::*;

/// Points on a curved surface in 20 dimensions, and its two true tangents at each.
fn surface(count: usize) -> (Array2<f64>, Array3<f64>) {
    let (places, frequencies, phases) = (random((count, 2), 1), 1.5 * random((2, 20), 2), 3.0 * random(20, 3));
    let angles = places.dot(&frequencies) + phases;
    (angles.sin(), angles.cos().insert_axis(Axis(1)) * &frequencies)
}

/// The same for a sphere, laid at an angle in the same space.
fn sphere(count: usize) -> (Array2<f64>, Array3<f64>) {
    let (angles, embedding) = (random((count, 2), 1), random((3, 20), 2));
    let (height, turn) = (angles.column(0), std::f64::consts::PI * &angles.column(1));
    let radius = (1.0 - height.pow2()).sqrt();
    let embed = |parts: [Array1<f64>; 3]| {
        ndarray::stack(Axis(1), &parts.each_ref().map(|part| part.view())).unwrap().dot(&embedding)
    };
    let east = embed([-turn.sin(), turn.cos(), 0.0 * &turn]);
    let north = embed([-turn.cos() * height, -turn.sin() * height, radius.clone()]);
    (embed([&radius * turn.cos(), &radius * turn.sin(), height.to_owned()]), ndarray::stack![Axis(1), east, north])
}

/// The share of the true tangents' squared length that lies in the learned plane.
fn captured(settings: Autoencoder, (points, planes): (Array2<f64>, Array3<f64>)) -> f64 {
    let encoder = settings.fit(points.view(), &Device::cpu()).unwrap();
    let learned = encoder.tangents(points.slice(s![..200, ..]), 2).unwrap().mapv(f64::from);
    let unit = |vector: Array1<f64>| &vector / vector.dot(&vector).sqrt();
    let shares = learned.outer_iter().zip(planes.outer_iter()).map(|(learned, plane)| {
        let first = unit(learned.row(0).to_owned());
        let second = unit(&learned.row(1) - &first * first.dot(&learned.row(1)));
        (plane.dot(&first).pow2().sum() + plane.dot(&second).pow2().sum()) / plane.pow2().sum()
    });
    shares.sum::<f64>() / 200.0
}

/// A random plane would capture a tenth, and the best flat one about two thirds.
#[test]
fn learned_tangents_span_the_true_tangent_plane() {
    let of_sphere = captured(Autoencoder::default(), sphere(2000));
    let longer =
        Autoencoder { epochs: Some(400), learning_rate: Some(0.03), contraction: vec![0.1, 0.2], ..Default::default() };
    let of_waves = captured(longer, surface(2000));
    assert!(of_sphere > 0.98 && of_waves > 0.9, "{of_sphere} {of_waves}");
}

#[test]
fn learned_tangents_are_the_leading_singular_vectors_on_both_back_ends() {
    let points = surface(300).0;
    let settings = Autoencoder { hidden: vec![30, 12], epochs: Some(30), normalize: false, ..Default::default() };
    let encoder = settings.fit(points.view(), &Device::cpu()).unwrap();
    let code = |by: f64| encoder.encode((by * Array2::eye(20) + points.row(0)).view()).unwrap().mapv(f64::from);
    let transposed = (code(0.01) - code(-0.01)) / 0.02;
    let mut gram = transposed.dot(&transposed.t());
    let found = [Device::cpu(), gpu()]
        .map(|device| encoder.clone().on(&device).tangents(points.slice(s![..1, ..]), 2).unwrap());
    for rank in 0..2 {
        let mut leading = random(20, 4);
        for _ in 0..2000 {
            leading = gram.dot(&leading);
            leading /= leading.dot(&leading).sqrt();
        }
        for found in &found {
            assert_close([&(found.slice(s![0, rank, ..]).mapv(f64::from) * &leading).sum().abs()], [&1.0], 1e-2);
        }
        let column = leading.insert_axis(Axis(1));
        gram = &gram - gram.dot(&column).dot(&column.t());
    }
}

#[test]
fn a_classifier_starts_from_its_encoder_and_is_flattened_along_its_tangents() {
    let points = surface(300).0;
    let settings = Autoencoder { hidden: vec![30], epochs: Some(50), ..Default::default() };
    let encoder = settings.fit(points.view(), &Device::cpu()).unwrap();
    let data = Dataset::classes(points.view(), points.column(0).iter().map(|&value| value > points[[0, 0]])).unwrap();
    let probed = data.clone().with_tangents(encoder.tangents(&data, 2).unwrap().view()).unwrap();
    let omega = |lambda: f64, singular: Option<usize>| {
        let trainer =
            Trainer::new(&Device::cpu()).encoder(&encoder).encoder_tangents(singular).lambda(lambda).epochs(40);
        let model = trainer.fit(&data).unwrap();
        assert_eq!((model.activation(), model.layers().next().unwrap().0.dim()), (Activation::Sigmoid, (30, 20)));
        model.sensitivity(&probed, &[]).unwrap().iter().sum::<f64>()
    };
    let free = omega(0.0, None);
    assert!(omega(10.0, None) < 0.5 * free && omega(10.0, Some(2)) < 0.5 * free);
}

#[test]
fn an_encoder_resumed_after_any_epoch_has_the_bits_of_an_unbroken_one() {
    let (settings, data) = (Autoencoder::default().hidden([6, 4, 3]).epochs(2).batch(7), random((20, 5), 1));
    let file = tempfile::NamedTempFile::new().unwrap();
    let start = || settings.start(data.view(), &Device::cpu()).unwrap();
    let codes = |mut training: EncoderTraining| {
        while !training.is_finished() {
            training.advance().unwrap();
        }
        (training.terms(), training.finish().unwrap().encode(data.view()).unwrap())
    };
    let mut first = start();
    while !first.is_finished() {
        first.advance().unwrap();
        first.save_checkpoint(&file).unwrap();
        let mut resumed = start();
        resumed.resume(&file).unwrap();
        assert_eq!(resumed.progress(), first.progress());
        assert_eq!(codes(resumed), codes(start()));
    }
    let refusal = |settings: Autoencoder, seed| {
        settings.start(random((20, 5), seed).view(), &Device::cpu()).unwrap().resume(&file).unwrap_err().to_string()
    };
    assert!(refusal(settings.clone(), 2).contains("other data"));
    assert!(refusal(settings.clone().seed(1), 1).contains("other settings"));
}

#[test]
fn breaking_keeps_the_layers_that_were_begun() {
    let stop = |epoch: &LayerEpoch| if epoch.layer == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let data = random((20, 5), 1);
    let encoder = Autoencoder::default().hidden([6, 4, 3]).epochs(2).fit_with(data.view(), &Device::cpu(), stop);
    assert_eq!(encoder.unwrap().encode(data.view()).unwrap().dim(), (20, 4));
}
