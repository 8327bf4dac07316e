//! Learned tangents.

use crate::fixtures::*;
use ndarray::{Array2, Array3, Axis, s};
use tangentprop::*;

/// Points on a curved surface in 20 dimensions, and its two true tangents at each.
fn surface(count: usize) -> (Array2<f64>, Array3<f64>) {
    let (places, frequencies, phases) = (random((count, 2), 1), 1.5 * random((2, 20), 2), 3.0 * random(20, 3));
    let angles = places.dot(&frequencies) + phases;
    (angles.sin(), angles.cos().insert_axis(Axis(1)) * &frequencies)
}

#[test]
fn learned_tangents_span_the_true_tangent_plane() {
    let (points, planes) = surface(2000);
    let settings = Autoencoder {
        hidden: vec![30, 15],
        epochs: Some(1000),
        learning_rate: Some(0.03),
        normalize: false,
        ..Default::default()
    };
    let encoder = settings.fit(points.view(), &Device::cpu()).unwrap();
    let learned = encoder.tangents(points.slice(s![..200, ..]), 2).unwrap().mapv(f64::from);
    let captured = learned.outer_iter().zip(planes.outer_iter()).map(|(learned, plane)| {
        assert_close(&learned.dot(&learned.t()), &Array2::eye(2), 1e-4);
        plane.dot(&learned.t()).pow2().sum() / plane.pow2().sum()
    });
    // A random plane would capture a tenth.
    let mean = captured.sum::<f64>() / 200.0;
    assert!(mean > 0.9, "{mean}");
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
