//! An invariance of one's own: which of two shapes three points make, however they are turned.
//!
//! `cargo run --release --example own_transformation`

use ndarray::Array2;
use std::f64::consts::TAU;
use tangentprop::{Dataset, Device, Result, Trainer};

/// s(x, ξ): turns each point by the same angle.
fn turn(points: &[f64], angle: f64, turned: &mut [f64]) {
    let (sine, cosine) = angle.sin_cos();
    for (point, turned) in points.chunks(2).zip(turned.chunks_mut(2)) {
        turned.copy_from_slice(&[cosine * point[0] - sine * point[1], sine * point[0] + cosine * point[1]]);
    }
}

/// Triangles whose third corner is near or far, at angles spread round the circle.
fn triangles(numbers: std::ops::Range<usize>) -> Result<Dataset> {
    let triangle = |number: usize| {
        let [angle, lean] = [0.754_878, 0.569_840].map(|step| (step * number as f64).fract());
        let mut corners = [0.0; 6];
        turn(&[-1.0, 0.0, 1.0, 0.0, 2.0 * lean - 1.0, 0.6 + 0.4 * (number % 2) as f64], TAU * angle, &mut corners);
        corners
    };
    let x = Array2::from(numbers.clone().map(triangle).collect::<Vec<_>>());
    Dataset::classes(x.view(), numbers.map(|number| ["low", "high"][number % 2]))
}

fn main() -> Result<()> {
    let (few, test) = (triangles(0..40)?, triangles(100..2100)?);
    let trainer = || Trainer::new(&Device::auto()).hidden([64, 64]).learning_rate(0.01);
    let turn_at_random = |x: &mut [f64], bits: u64| {
        let before = x.to_owned();
        turn(&before, TAU * bits as f64 / u64::MAX as f64, x);
    };
    for (name, model) in [
        ("plain", trainer().fit(&few)?),
        // The tangent, by finite differences, says that a small turn changes nothing.
        ("tangent penalty", trainer().fit(few.clone().with_transformation(1e-3, turn)?)?),
        // Augmentation says the same of any turn.
        ("augmentation", trainer().augment_with(turn_at_random).fit(&few)?),
    ] {
        println!("{name:<16} error {:.1}%", 100.0 * model.evaluate(&test)?.error.unwrap_or(f64::NAN));
    }
    Ok(())
}
