//! Outputs with their derivatives along tangents, for a loss of the user's own, converted to and from the user's units.

use super::PreparedData;
use crate::Result;
use crate::error::ensure;
use crate::op::{Examples, Field, Table};
use ndarray::{Array1, Array2, Array3, ArrayView3, s};

/// A batch's outputs with their derivatives along its tangents or, in the same shapes, a loss's adjoints.
/// All are in the user's units.
#[derive(Clone, Debug, PartialEq)]
pub struct Jets {
    /// N×K values or logits.
    pub values: Array2<f64>,
    /// N×L×K. The tangents are the data's own (or, with only `dydx`, the input axes), and then the built-in ones.
    pub slopes: Array3<f64>,
}

/// A batch's inputs and tangents, with the factors that turn the network's outputs for them into the user's units.
pub(super) struct JetBatch {
    examples: Examples,
    /// (1 + L) × K: for the values, and then for the slopes along each tangent.
    units: Array2<f64>,
    offsets: Array1<f64>,
}

impl JetBatch {
    /// With `along_axes`, the input axes take the place of the examples' tangents. `built_in` more tangents follow.
    pub fn new(mut examples: Examples, along_axes: bool, built_in: usize, data: &PreparedData) -> Result<Self> {
        let (inputs, preprocessing) = (data.schema.inputs, &data.preprocessing);
        let mut lengths = vec![1.0];
        if along_axes {
            examples[Field::Tangents] = Table::axes(&vec![1.0; inputs])?;
            lengths.extend(preprocessing.inputs.scales().take(inputs).map(f64::recip));
        } else {
            lengths.extend((0..examples.tangents()).map(|tangent| data.slope_sizes.tangent(tangent)));
        }
        lengths.resize(lengths.len() + built_in, 1.0);
        let (offsets, scales): (Vec<f64>, Vec<f64>) = preprocessing.targets.columns().take(data.schema.outputs).unzip();
        let units =
            Array2::from_shape_fn((lengths.len(), scales.len()), |(slab, output)| lengths[slab] * scales[output]);
        Ok(Self { examples, units, offsets: offsets.into() })
    }

    pub fn examples(&self) -> &Examples {
        &self.examples
    }

    /// Converts the network's outputs, which are `[example][slab][output]`.
    pub fn to_jets(&self, outputs: &[f32]) -> Jets {
        let outputs = ArrayView3::from_shape((self.examples.len(), self.units.nrows(), self.units.ncols()), outputs);
        let jets = outputs.expect("a jet for each example").mapv(f64::from) * &self.units;
        Jets { values: &jets.slice(s![.., 0, ..]) + &self.offsets, slopes: jets.slice(s![.., 1.., ..]).to_owned() }
    }

    /// The examples, with δy in place of their targets and δẏ in place of their slopes.
    pub fn with_adjoints(self, Jets { values, slopes }: &Jets) -> Result<Examples> {
        let Self { examples, units, .. } = self;
        let (count, tangents, outputs) = (examples.len(), units.nrows() - 1, units.ncols());
        ensure!(
            values.dim() == (count, outputs) && slopes.dim() == (count, tangents, outputs),
            Data,
            "the adjoints must be {count}×{outputs} and {count}×{tangents}×{outputs}, not {:?} and {:?}",
            values.shape(),
            slopes.shape()
        );
        ensure!(values.iter().chain(slopes).all(|value| value.is_finite()), Data, "every adjoint must be finite");
        let values = (values * &units.row(0)).iter().map(|&value| value as f32).collect();
        let slopes = (slopes * &units.slice(s![1.., ..])).iter().map(|&value| value as f32).collect();
        Ok(examples
            .with(Field::Targets, Table::new(values, outputs))
            .with(Field::Slopes, Table::new(slopes, tangents * outputs)))
    }
}
