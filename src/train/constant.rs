//! Sets the additive constant of outputs whose values are mostly unknown. Slopes say nothing about it, and the
//! optimiser approaches it slowly, since few batches have a value.

use super::PreparedData;
use crate::network::Network;
use crate::op::{Field, UNKNOWN};
use crate::runner::Inference;
use crate::{Device, Result};

/// Moves each such output's bias to where it minimises E. An output with no known value gets the mean 0 over the
/// training examples, unless it `is_inherited` from an earlier model.
pub(crate) fn fit_constants(
    network: &mut Network,
    data: &PreparedData,
    is_inherited: bool,
    device: &Device,
) -> Result<()> {
    let (rows, width) = (&data.training_rows, data.schema.outputs);
    let target =
        |row: u32, output: usize| Some(data.labelled[Field::Targets].row(row)[output]).filter(|&t| t != UNKNOWN);
    let known = |output: usize| rows.iter().filter(|&&row| target(row, output).is_some()).count();
    let sparse: Vec<usize> = (0..width).filter(|&output| 2 * known(output) < rows.len()).collect();
    if sparse.is_empty() {
        return Ok(());
    }
    let examples = data.inputs_and_targets(rows)?;
    let outputs = Inference::outputs_of(network, &examples, device)?;
    let bias = &mut network.layers.last_mut().expect("a network has layers").bias;
    for output in sparse {
        let unknown = (known(output) == 0 && !is_inherited).then_some(0.0);
        let (mut residuals, mut total) = (0.0, 0.0);
        for ((&row, found), weight) in rows.iter().zip(outputs.chunks_exact(width)).zip(examples.weights()) {
            if let Some(wanted) = target(row, output).or(unknown) {
                residuals += weight * f64::from(wanted - found[output]);
                total += weight;
            }
        }
        if total > 0.0 {
            bias[output] += (residuals / total) as f32;
        }
    }
    Ok(())
}
