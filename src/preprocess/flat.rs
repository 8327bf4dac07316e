//! Chooses scales for constant or unknown columns, which have no spread to normalise by. The scales come from the
//! target derivatives, so that they change with the user's units.

use super::slopes::root_mean_squares;
use super::{Scaling, integrate};
use crate::Dataset;

/// A target is flat (constant apart from rounding) if it varies by less than this fraction of what its slopes imply.
const FLAT: f64 = 1e-4;
/// A tangent entry smaller than this fraction of a constant input's scale is treated as rounding error.
const ROUNDING: f64 = 1e-9;

/// For each output, the change that its slopes imply over one normalised unit of the inputs.
pub(super) fn implied_changes(inputs: &Scaling, data: &Dataset) -> Vec<f64> {
    let (width, outputs, count) = (data.input_count(), data.output_count(), data.tangent_count());
    // Constant inputs are left out, because their scales do not reflect how much the inputs vary.
    let is_by_column = inputs.scale.len() == width;
    let columns = || inputs.scales().zip(inputs.constant().map(|is| is && is_by_column)).take(width);
    let mut changes = vec![0.0f64; outputs];
    if let Some(dydx) = &data.dydx {
        let steps: Vec<f64> = columns().map(|(scale, is_constant)| if is_constant { 0.0 } else { scale }).collect();
        changes = root_mean_squares(dydx, &steps.repeat(outputs), outputs, |at| at / width);
        changes.iter_mut().for_each(|change| *change *= (width as f64).sqrt());
    }
    if let (Some(slopes), Some(tangents)) = (&data.slopes, &data.tangents) {
        let factors: Vec<f64> = columns().map(|(scale, is_constant)| f64::from(!is_constant) / scale).collect();
        let lengths = root_mean_squares(&tangents.values, &factors.repeat(count), count, |at| at / width);
        let per_length = |&length: &f64| vec![if length > 0.0 { length.recip() } else { 0.0 }; outputs];
        let factors: Vec<f64> = lengths.iter().flat_map(per_length).collect();
        let along = root_mean_squares(slopes, &factors, outputs, |at| at % outputs);
        changes.iter_mut().zip(along).for_each(|(change, along)| *change = change.max(along / (width as f64).sqrt()));
    }
    changes
}

/// Sets the scale of each target that is flat, or mostly unknown, from its slopes.
pub(super) fn scale_targets(targets: &mut Scaling, inputs: &Scaling, data: &Dataset) {
    let (outputs, changes) = (data.output_count(), implied_changes(inputs, data));
    let is_sparse: Vec<bool> = data.unknown_counts().into_iter().map(|unknown| 2 * unknown > data.len()).collect();
    let dydx = data.dydx.as_ref().filter(|_| is_sparse.contains(&true));
    let integrated = dydx.map(|dydx| integrate::deviations(dydx, data, inputs));
    let constant: Vec<bool> = targets.constant().take(outputs).collect();
    for (at, (scale, offset)) in targets.scale.iter_mut().zip(&targets.offset).enumerate() {
        let (change, is_constant) = (changes[at], constant[at]);
        if change > 0.0 && is_sparse[at] {
            // The few known values may all lie in one place, such as a boundary.
            let integrated = integrated.as_ref().map(|all| all[at]).filter(|&deviation| deviation > FLAT * change);
            *scale = integrated.unwrap_or(change).max(if is_constant { 0.0 } else { *scale });
        } else if change > 0.0 && (is_constant || *scale < FLAT * change) {
            *scale = change;
        } else if is_constant && *offset != 0.0 {
            // With a small scale, the network's error barely affects the predicted constant.
            *scale = FLAT * offset.abs();
        }
    }
}

/// Sets the scale of each constant input that has slopes to the step that changes the targets by one normalised unit.
pub(super) fn scale_inputs(inputs: &mut Scaling, targets: &Scaling, data: &Dataset) {
    let (width, outputs) = (data.input_count(), data.output_count());
    let constant: Vec<usize> = (0..width).zip(inputs.constant()).filter(|&(_, is)| is).map(|(at, _)| at).collect();
    if constant.is_empty() || inputs.scale.len() != width {
        return;
    }
    let per_target: Vec<f64> = targets.scales().take(outputs).map(f64::recip).collect();
    let mut steps = vec![f64::INFINITY; width];
    if let (Some(slopes), Some(tangents)) = (&data.slopes, &data.tangents) {
        let steepness = root_mean_squares(slopes, &per_target, 1, |_| 0)[0];
        let moves = root_mean_squares(&tangents.values, &vec![1.0; width], width, |at| at);
        for &at in constant.iter().filter(|&&at| moves[at] > ROUNDING * inputs.scale[at]) {
            steps[at] = moves[at] / steepness;
        }
    }
    if let Some(dydx) = &data.dydx {
        let factors: Vec<f64> = per_target.iter().flat_map(|&factor| vec![factor; width]).collect();
        let steepness = root_mean_squares(dydx, &factors, width, |at| at % width);
        constant.iter().filter(|&&at| steepness[at] > 0.0).for_each(|&at| steps[at] = steepness[at].recip());
    }
    constant.into_iter().filter(|&at| steps[at].is_finite()).for_each(|at| inputs.scale[at] = steps[at]);
}
