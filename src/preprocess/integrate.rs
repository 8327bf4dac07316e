//! Estimates how much the outputs vary from their slopes alone. The slopes' size cannot tell, since a wave is as steep
//! as a ramp that rises much further.

use super::Scaling;
use super::sample::Sample;
use crate::Dataset;
use ndarray::{Array2, Axis};

/// Each output's standard deviation, after integrating `dydx` by the trapezoid rule along a minimum spanning tree of
/// the inputs. An unknown slope counts as 0.
pub(super) fn deviations(dydx: &[f32], data: &Dataset, inputs: &Scaling) -> Vec<f64> {
    let (sample, width, outputs) = (Sample::of(&data.inputs, inputs), data.input_count(), data.output_count());
    let mut values = Array2::<f64>::zeros((sample.len(), outputs));
    for [from, to] in spanning_tree(&sample) {
        let step = sample.step(from, to).zip(inputs.scales()).map(|(step, scale)| step * scale);
        for output in 0..outputs {
            let rise = |point: usize| -> f64 {
                let slopes = dydx[(sample.rows[point] * outputs + output) * width..].iter().zip(step.clone());
                slopes.filter(|(slope, _)| !slope.is_nan()).map(|(&slope, step)| f64::from(slope) * step).sum()
            };
            values[[to, output]] = values[[from, output]] + 0.5 * (rise(from) + rise(to));
        }
    }
    values.std_axis(Axis(0), 0.0).to_vec()
}

/// The edges in the order that Prim's algorithm finds them, so that each starts at a point that has been reached.
fn spanning_tree(sample: &Sample) -> Vec<[usize; 2]> {
    // Each point outside the tree, with its shortest edge from the tree and that edge's squared length.
    let mut outside: Vec<([usize; 2], f64)> = (1..sample.len()).map(|to| ([0, to], f64::INFINITY)).collect();
    let (mut edges, mut newest) = (Vec::new(), 0);
    while !outside.is_empty() {
        for ([from, to], shortest) in &mut outside {
            let length = sample.squared_distance(newest, *to);
            if length < *shortest {
                (*from, *shortest) = (newest, length);
            }
        }
        let nearest = (0..outside.len()).min_by(|&one, &other| outside[one].1.total_cmp(&outside[other].1));
        let (edge, _) = outside.swap_remove(nearest.expect("a point is left"));
        edges.push(edge);
        newest = edge[1];
    }
    edges
}
