//! Scoring a network's outputs for held-out examples.

use super::{PreparedData, Validation};
use crate::Task;
use crate::math::real::softmax;
use crate::model::best_output;
use crate::op::{Examples, Field, UNKNOWN};

/// `outputs` has K numbers for each example. Each example counts by its weight, and unknown values are left out.
pub(crate) fn score(outputs: &[f32], examples: &Examples, data: &PreparedData) -> Validation {
    let (targets, width, total) = (&examples[Field::Targets], data.schema.outputs, examples.weights().sum::<f64>());
    let rows = outputs.chunks_exact(width).zip(targets.values.chunks_exact(targets.width)).zip(examples.weights());
    let mut loss = 0.0;
    if data.schema.task == Some(Task::Regress) {
        let (mut squares, mut known) = (0.0, 0.0);
        for ((row, targets), weight) in rows {
            let entries = row.iter().zip(targets).zip(data.preprocessing.targets.scales());
            for ((&output, &target), scale) in entries.filter(|&((_, &target), _)| target != UNKNOWN) {
                let residual = f64::from(output) - f64::from(target);
                loss += weight * 0.5 * residual.powi(2);
                squares += weight * (scale * residual).powi(2);
                known += weight;
            }
        }
        return Validation { error: None, loss: loss / total, rmse: (known > 0.0).then(|| (squares / known).sqrt()) };
    }
    let (mut errors, mut logits) = (0.0, Vec::new());
    for ((row, targets), weight) in rows {
        let class = targets[0] as usize;
        logits.clear();
        logits.extend(row.iter().map(|&logit| f64::from(logit)));
        errors += weight * f64::from(best_output(logits.iter().copied()) != class);
        loss += weight * logits.get(class).copied().map_or(0.0, |own| softmax(&mut logits) - own);
    }
    Validation { error: Some(errors / total), loss: loss / total, rmse: None }
}
