//! Whether an exported model can take and give the user's units in f32.

use super::{Model, ModelDefinition};

/// A column whose offset is this many times its scale keeps only four digits of its variation in f32.
const MOST_OFFSET: f64 = 1000.0;

impl Model {
    /// Whether f32 is too imprecise for some input or output, such as a column of 1e9 ± 1.
    pub fn needs_f64(&self) -> bool {
        let ModelDefinition { preprocessing, schema, .. } = &self.definition;
        let is_lost = |(offset, scale): (f64, f64)| offset.abs() > MOST_OFFSET * scale || !(scale as f32).is_normal();
        // A column that was constant in training has zero weights, so its precision does not matter.
        let matters = |input: usize| {
            let mut first_layers = self.definition.members().map(|(_, network)| &network.layers[0]);
            first_layers.any(|layer| layer.weights[input..].iter().step_by(schema.inputs).any(|&weight| weight != 0.0))
        };
        let factors = preprocessing.jacobian_factors(schema.outputs, schema.inputs);
        preprocessing.inputs.columns().zip(0..schema.inputs).any(|(column, input)| is_lost(column) && matters(input))
            || preprocessing.targets.columns().take(schema.outputs).any(is_lost)
            || factors.into_iter().any(|factor| !(factor as f32).is_normal())
    }
}
