//! Scoring a network's outputs for held-out examples.

use super::{PreparedData, Validation};
use crate::Task;
use crate::math::real::softmax;
use crate::model::best_output;
use crate::op::{Examples, Field};

/// `outputs` has K numbers for each example.
pub(crate) fn score(outputs: &[f32], examples: &Examples, data: &PreparedData) -> Validation {
    let targets = &examples[Field::Targets].values;
    let count = (outputs.len() / data.schema.outputs) as f64;
    let mut loss = 0.0;
    if data.schema.task == Some(Task::Regress) {
        let mut squares = 0.0;
        for ((&output, &target), scale) in outputs.iter().zip(targets).zip(data.preprocessing.targets.scales()) {
            let residual = f64::from(output) - f64::from(target);
            loss += 0.5 * residual.powi(2);
            squares += (scale * residual).powi(2);
        }
        return Validation { error: None, loss: loss / count, rmse: Some((squares / outputs.len() as f64).sqrt()) };
    }
    let (mut errors, mut logits) = (0.0, Vec::new());
    for (row, &class) in outputs.chunks_exact(data.schema.outputs).zip(targets) {
        logits.clear();
        logits.extend(row.iter().map(|&logit| f64::from(logit)));
        errors += f64::from(best_output(logits.iter().copied()) != class as usize);
        loss += logits.get(class as usize).copied().map_or(0.0, |own| softmax(&mut logits) - own);
    }
    Validation { error: Some(errors / count), loss: loss / count, rmse: None }
}
