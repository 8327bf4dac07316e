//! Multichannel signals with few labels, where timing, tempo, gain and offset all vary.
//!
//! `cargo run --release --example signals`

use ndarray::Array3;
use tangentprop::{Dataset, Device, Result, Trainer, Transform};

const SAMPLES: usize = 100;
const CHANNELS: usize = 3;
const GESTURES: usize = 6;

/// A number in [−1, 1) that follows from two others.
fn random(one: usize, other: usize) -> f64 {
    let bits = ((one as u64) << 32 | other as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64 / 2f64.powi(52) - 1.0
}

/// Every gesture is the same few pulses on each channel, and differs a little in their heights.
fn gesture(kind: usize, channel: usize, time: f64) -> f64 {
    let pulse = |at: usize| {
        let height = random(1_000_000, 10 * channel + at) + 0.3 * random(1_000_001 + kind, 10 * channel + at);
        height * (-((time - 14.0 * (at as f64 - 2.0)) / 6.0).powi(2)).exp()
    };
    (0..5).map(pulse).sum()
}

fn recordings(numbers: std::ops::Range<usize>) -> Result<Dataset> {
    let x = Array3::from_shape_fn((numbers.len(), SAMPLES, CHANNELS), |(row, sample, channel)| {
        let number = numbers.start + row;
        let [delay, tempo, gain, offset] = [0, 1, 2, 3].map(|at| random(number, at));
        let time = (sample as f64 - 49.5 + 5.0 * delay) * (1.0 + 0.15 * tempo);
        let noise = 0.05 * random(number, 4 + sample * CHANNELS + channel);
        (1.0 + 0.3 * gain) * gesture(number % GESTURES, channel, time) + 0.3 * offset + noise
    });
    Dataset::classes(x.view(), numbers.map(|number| number % GESTURES))
}

fn main() -> Result<()> {
    let (few, test) = (recordings(0..3 * GESTURES)?, recordings(1000..4000)?);
    println!("{few}");
    let trainer = || Trainer::new(&Device::auto());
    for (name, trainer) in [
        ("plain", trainer()),
        ("invariant to `signal`", trainer().invariant_to(Transform::SIGNAL)),
        ("and augmented by it", trainer().invariant_to(Transform::SIGNAL).augment(Transform::SIGNAL)),
    ] {
        println!("{name:<22} error {:.1}%", 100.0 * trainer.fit(&few)?.evaluate(&test)?.error.unwrap_or(f64::NAN));
    }
    Ok(())
}
