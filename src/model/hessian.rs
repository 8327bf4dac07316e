//! Exact second derivatives, a row at a time.
//!
//! With the tangent e_d, a forward pass gives ẏ_k = ∂y_k/∂x_d. A backward pass from the output adjoints δy = 0 and
//! δẏ = e_k then gives the gradient of that by x, which is row d of output k's Hessian. Each row is one example of the
//! pass, so no buffer grows as D².

use super::Model;
use super::predict::check_finite;
use crate::math::real::Real;
use crate::memory::{allocate, zeroed};
use crate::network::NetworkBuffers;
use crate::op::random::Key;
use crate::op::{Examples, Field, Gather, Mix, Pass, Slabs, Table};
use crate::preprocess::Preprocessing;
use crate::runner::Inference;
use crate::{IntoDataset, Result};
use ndarray::{Array4, ArrayView3};
use std::ops::Range;

/// An example and its one tangent.
pub(super) const JET: Slabs = Slabs::between(0, 2);

/// From x and e_d in the input, and 0 and e_k in the output adjoints, to the row in slab 0 of the input.
pub(super) fn add_row(pass: &mut Pass, network: &NetworkBuffers) {
    pass.span(network.input(), JET);
    pass.span(network.adjoints(), JET);
    network.forward(pass, JET);
    network.vjp(pass, JET);
}

/// Puts one example's K×D×D Hessians in the user's units. Their two halves differ by rounding, and are averaged,
/// since a solver may count on symmetry.
pub(super) fn restore<T: Real>(hessians: &mut [T], preprocessing: &Preprocessing, inputs: usize) {
    let scales = || preprocessing.inputs.scales().enumerate();
    for (hessian, target) in hessians.chunks_exact_mut(inputs * inputs).zip(preprocessing.targets.scales()) {
        for (row, row_scale) in scales().take(inputs) {
            for (column, column_scale) in scales().take(row + 1) {
                let [below, above] = [row * inputs + column, column * inputs + row];
                let mean = 0.5 * (hessian[below].into() + hessian[above].into());
                hessian[below] = T::narrow(mean * (target / row_scale) / column_scale);
                hessian[above] = hessian[below];
            }
        }
    }
}

impl Model {
    /// The second derivative of each of [`Predictions::values`](crate::Predictions::values) by each pair of inputs,
    /// N×K×D×D, in the user's units. It is 0 for a ReLU network.
    pub fn hessian<'a>(&self, data: impl IntoDataset<'a>) -> Result<Array4<f64>> {
        let (data, inputs) = (data.into_dataset_like(self.schema())?, self.schema().inputs);
        let shape = [data.len(), self.schema().outputs, inputs, inputs];
        let mut all = allocate(shape.into_iter().fold(1, usize::saturating_mul))?;
        self.for_each_hessian(&*data, |_, hessians| {
            all.extend(hessians);
            Ok(())
        })?;
        Ok(Array4::from_shape_vec(shape, all).expect("Hessians for each example"))
    }

    /// Hands over each example's number and K×D×D Hessians in turn, for when they would not all fit in memory.
    pub fn for_each_hessian<'a>(
        &self,
        data: impl IntoDataset<'a>,
        mut take: impl FnMut(usize, ArrayView3<f64>) -> Result<()>,
    ) -> Result<()> {
        let (data, definition) = (data.into_dataset_like(self.schema())?, self.definition.folded()?);
        definition.schema.check_inputs(&data, "the data")?;
        let (inputs, outputs) = (definition.schema.inputs, definition.schema.outputs);
        let mut inference = Inference::new(Key(0));
        let Inference { tensors, pass, .. } = &mut inference;
        for network in definition.add_members_to(tensors, pass)? {
            network.gather(pass, Field::Inputs, Slabs::PRIMAL);
            network.gather(pass, Field::Tangents, JET.tangents());
            pass.push(Gather { field: Field::Slopes, into: JET.of(network.adjoints()), mix: Mix::Each });
            add_row(pass, &network);
            pass.outputs.push(Slabs::PRIMAL.of(network.input()));
        }

        let rows_each = outputs * inputs;
        let prepare = |rows: Range<usize>, threads| {
            let points = data.inputs.select(&rows.clone().map(|row| row / rows_each).collect::<Vec<_>>())?;
            let tangents = unit_vectors(rows.clone().map(|row| row % inputs), inputs)?;
            let adjoints = unit_vectors(rows.map(|row| outputs + row / inputs % outputs), JET.count * outputs)?;
            let examples = Examples::of(definition.preprocessing.points(points, threads));
            Ok(examples.with(Field::Tangents, tangents).with(Field::Slopes, adjoints))
        };
        let (mut hessians, mut scratch) = (allocate(rows_each.saturating_mul(inputs))?, Vec::new());
        let size = (data.len() * rows_each, JET.count * (inputs + outputs));
        inference.run_rows(&self.device, size, &prepare, |first, found| {
            for (row, found) in (first..).zip(definition.sum(&found, &mut scratch).chunks_exact(inputs)) {
                check_finite(row / rows_each, found)?;
                hessians.extend(found.iter().map(|&value| f64::from(value)));
                if (row + 1).is_multiple_of(rows_each) {
                    restore(&mut hessians, &definition.preprocessing, inputs);
                    take(
                        row / rows_each,
                        ArrayView3::from_shape((outputs, inputs, inputs), &hessians).expect("K×D×D"),
                    )?;
                    hessians.clear();
                }
            }
            Ok(())
        })
    }
}

/// A row for each of these axes, which is 1 there and 0 elsewhere.
fn unit_vectors(axes: impl ExactSizeIterator<Item = usize>, width: usize) -> Result<Table> {
    let mut values = zeroed(axes.len() * width)?;
    values.chunks_exact_mut(width).zip(axes).for_each(|(row, axis)| row[axis] = 1.0);
    Ok(Table::new(values, width))
}
