//! The forward pass with tangents, and the gradient of any loss on its results.

use super::passing::Purpose;
use super::{Batch, Stepper};
use crate::error::ensure;
use crate::op::{Examples, Field, Table};
use crate::{Result, backend};
use ndarray::{Array2, Array3, s};

/// A batch's outputs with their derivatives along its tangents or, in the same shapes, a loss's adjoints.
/// All are in the user's units.
#[derive(Clone, Debug, PartialEq)]
pub struct Jets {
    /// N×K values or logits.
    pub values: Array2<f64>,
    /// N×L×K. The tangents are the data's own (or, with only `dydx`, the input axes), and then the built-in ones.
    pub slopes: Array3<f64>,
}

/// A batch's inputs and tangents, and what turns each slab and output into the user's units.
struct Directed {
    examples: Examples,
    ids: Vec<u32>,
    /// (1 + L) × K.
    units: Array2<f64>,
}

impl Stepper {
    /// y, and ẏ = Jτ along each tangent. Nothing is augmented or sampled.
    pub fn forward(&mut self, batch: Batch) -> Result<Jets> {
        let Directed { examples, ids, units } = self.directed(batch)?;
        let pass = self.passing_pass(Purpose::Jets { seeded: false }, &examples)?.expect("there is always this pass");
        let rows: Vec<u32> = (0..ids.len() as u32).collect();
        let found = self
            .engine
            .collect(pass, backend::Minibatch { examples: &examples, rows: &rows, ids: &ids, key: self.key() })?;
        let found = ndarray::ArrayView3::from_shape((ids.len(), units.nrows(), units.ncols()), &found[0]);
        let jets = found.expect("a jet for each example").mapv(f64::from) * &units;
        let offsets = self.definition.preprocessing.targets.columns().take(units.ncols()).map(|(offset, _)| offset);
        let values = &jets.slice(s![.., 0, ..]) + &offsets.collect::<ndarray::Array1<f64>>();
        Ok(Jets { values, slopes: jets.slice(s![.., 1.., ..]).to_owned() })
    }

    /// The gradient of any loss on [`Stepper::forward`]'s results, given the loss's derivative by each of them.
    pub fn gradient_from(&mut self, batch: Batch, adjoints: &Jets) -> Result<Vec<f64>> {
        self.add_gradient_from(batch, adjoints)?;
        self.take_gradient()
    }

    /// One step of the optimiser down that gradient.
    pub fn step_from(&mut self, batch: Batch, adjoints: &Jets, learning_rate: f64) -> Result<()> {
        super::check_weight("the learning rate", learning_rate)?;
        self.add_gradient_from(batch, adjoints)?;
        self.update(learning_rate)
    }

    fn add_gradient_from(&mut self, batch: Batch, Jets { values, slopes }: &Jets) -> Result<()> {
        let Directed { examples, ids, units } = self.directed(batch)?;
        let (count, tangents, outputs) = (ids.len(), units.nrows() - 1, units.ncols());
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
        let examples = examples
            .with(Field::Targets, Table::new(values, outputs))
            .with(Field::Slopes, Table::new(slopes, tangents * outputs));
        self.run_passing(Purpose::Jets { seeded: true }, &examples, &ids)
    }

    fn directed(&self, batch: Batch) -> Result<Directed> {
        let (mut examples, ids, along_axes) = match batch {
            Batch::Rows(rows) => {
                let ids = self.checked_rows(rows)?;
                (self.examples.select(&ids), ids, self.along_axes)
            }
            Batch::Data(data) => (self.prepare_new(data)?, (0..data.len() as u32).collect(), data.has_only_dydx()),
        };
        let (inputs, preprocessing) = (self.definition.schema.inputs, &self.definition.preprocessing);
        let mut lengths = vec![1.0];
        if along_axes {
            examples[Field::Tangents] = Table::axes(&vec![1.0; inputs]);
            lengths.extend(preprocessing.inputs.scales().take(inputs).map(f64::recip));
        } else {
            lengths.extend((0..examples.tangents()).map(|tangent| self.sizes.tangent(tangent)));
        }
        lengths.extend(self.objective.tangents.built_in.list.iter().map(|_| 1.0));
        let scales: Vec<f64> = preprocessing.targets.scales().take(self.definition.schema.outputs).collect();
        let units =
            Array2::from_shape_fn((lengths.len(), scales.len()), |(slab, output)| lengths[slab] * scales[output]);
        Ok(Directed { examples, ids, units })
    }
}
