//! A molecule's energy and forces, learned through descriptors, with the chain rule given as tangents and slopes.
//!
//! The network sees descriptors d(r) of the positions r. Moving coordinate c moves them along the tangent ∂d/∂r_c, and
//! the energy's slope along that tangent is ∂E/∂r_c, which is minus the force.
//!
//! `cargo run --release --example forces`

use ndarray::{Array1, Array2, Array3, aview1, s};
use tangentprop::{Dataset, Device, Result, Trainer};

/// The atoms of a made-up molecule at rest, in Å.
const AT_REST: [[f64; 3]; 5] =
    [[0.0, 0.0, 0.0], [1.4, 0.0, 0.0], [-0.5, 1.0, 0.2], [-0.5, -0.6, 0.9], [1.9, 0.3, -0.9]];
const COORDINATES: usize = 3 * AT_REST.len();

/// The Morse potential of two atoms in eV, and its derivative by their distance.
fn morse(distance: f64, at_rest: f64) -> (f64, f64) {
    let (depth, decay) = (4.0 / at_rest.powi(2), (-1.5 * (distance - at_rest)).exp());
    (depth * (1.0 - decay).powi(2), 3.0 * depth * (1.0 - decay) * decay)
}

/// Frames in which the atoms are shaken, as a set of Cartesian inputs and as one of inverse distances.
fn frames(numbers: std::ops::Range<usize>) -> Result<[Dataset; 2]> {
    let (count, at_rest) = (numbers.len(), Array1::from(AT_REST.concat()));
    let shake =
        |frame: usize, c: usize| 0.4 * (((numbers.start + frame) as f64 * (c as f64 + 2.0).cbrt().exp()).fract() - 0.5);
    let positions = Array2::from_shape_fn((count, COORDINATES), |(frame, c)| at_rest[c] + shake(frame, c));
    let pairs: Vec<_> = (0..AT_REST.len()).flat_map(|one| (0..one).map(move |other| (one, other))).collect();

    let (mut energies, mut gradients) = (Array1::<f64>::zeros(count), Array2::<f64>::zeros((count, COORDINATES)));
    let mut descriptors = Array2::<f64>::zeros((count, pairs.len()));
    let mut tangents = Array3::<f64>::zeros((count, COORDINATES, pairs.len()));
    let length = |vector: &Array1<f64>| vector.dot(vector).sqrt();
    for (frame, r) in positions.outer_iter().enumerate() {
        for (pair, &(one, other)) in pairs.iter().enumerate() {
            let apart = &r.slice(s![3 * one..3 * one + 3]) - &r.slice(s![3 * other..3 * other + 3]);
            let distance = length(&apart);
            let (energy, slope) = morse(distance, length(&(&aview1(&AT_REST[one]) - &aview1(&AT_REST[other]))));
            energies[frame] += energy;
            descriptors[[frame, pair]] = distance.recip();
            for (atom, sign) in [(one, 1.0), (other, -1.0)] {
                for axis in 0..3 {
                    // The derivative of the distance by this coordinate.
                    let stretch = sign * apart[axis] / distance;
                    gradients[[frame, 3 * atom + axis]] += slope * stretch;
                    tangents[[frame, 3 * atom + axis, pair]] = -stretch / distance.powi(2);
                }
            }
        }
    }
    let cartesian = Dataset::values(positions.view(), energies.view())?.with_dydx(gradients.view())?;
    let described = Dataset::values(descriptors.view(), energies.view())?.with_tangents(tangents.view())?;
    Ok([cartesian, described.with_slopes(gradients.view())?])
}

fn main() -> Result<()> {
    let sets = frames(1..201)?.into_iter().zip(frames(1000..2000)?);
    for (name, (training, test)) in ["Cartesian inputs", "inverse distances"].into_iter().zip(sets) {
        let scores = Trainer::new(&Device::auto()).hidden([64, 64]).epochs(1000).fit(training)?.evaluate(&test)?;
        let [energy, force] = [scores.rmse, scores.slope_rmse[0]].map(|rmse| 1000.0 * rmse.unwrap_or(f64::NAN));
        println!("from 200 frames, {name}: RMSE {energy:.1} meV for energies, {force:.1} meV/Å for forces");
    }
    Ok(())
}
