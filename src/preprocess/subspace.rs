//! The few directions in which a function of many inputs changes: the leading eigenvectors of Σ ggᵀ over its normalised
//! gradients g. They are known as an active subspace, or as differential PCA.

use super::Preprocessing;
use crate::data::Matrix;
use crate::error::ensure;
use crate::network::{Dense, Network};
use crate::{Dataset, Error, Result};
use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

/// The eigenvectors of more inputs than this would take minutes.
const MOST_INPUTS: usize = 4096;
/// Gradients are converted to f64 this many at a time.
const CHUNK: usize = 1024;

#[derive(Clone)]
pub(crate) struct Subspace {
    /// That of all the inputs.
    pub preprocessing: Preprocessing,
    /// The share of the gradients' squared length along each eigenvector, largest first.
    pub shares: Vec<f64>,
    /// D × rank, in normalised units.
    directions: Array2<f64>,
}

impl Subspace {
    /// Whether the examples have whole gradients, and no other slopes.
    pub fn exists_for(data: &Dataset) -> bool {
        let is_whole = |dydx: &Vec<f32>| !dydx.iter().any(|slope| slope.is_nan());
        data.has_only_dydx() && data.dydx.as_ref().is_some_and(is_whole) && data.input_count() <= MOST_INPUTS
    }

    pub fn of(data: &Dataset, preprocessing: Preprocessing, rank: usize) -> Result<Self> {
        let (inputs, outputs) = (data.input_count(), data.output_count());
        let dydx = data.dydx.as_ref().filter(|_| Self::exists_for(data)).ok_or_else(|| {
            let needs = "a subspace needs `dydx` with no unknown entry, no other tangents, and at most";
            Error::setting("rank", format!("{needs} {MOST_INPUTS} inputs"))
        })?;
        ensure!(rank <= inputs, Setting("rank"), "the rank cannot be {rank}, since there are {inputs} inputs");
        let (factors, mut sum) = (preprocessing.jacobian_factors(outputs, inputs), Mat::<f64>::zeros(inputs, inputs));
        for chunk in dydx.chunks(CHUNK * outputs * inputs) {
            let gradients = Mat::from_fn(inputs, chunk.len() / inputs, |input, row| {
                f64::from(chunk[row * inputs + input]) / factors[row % outputs * inputs + input]
            });
            sum += &gradients * gradients.transpose();
        }
        let eigen = sum.self_adjoint_eigen(Side::Lower);
        let eigen = eigen.map_err(|_| Error::setting("rank", "the slopes are too large to find their subspace"))?;
        let energies: Vec<f64> = eigen.S().column_vector().iter().rev().map(|energy| energy.max(0.0)).collect();
        let total = energies.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Ok(Self {
            preprocessing,
            shares: energies.iter().map(|energy| energy / total).collect(),
            directions: Array2::from_shape_fn((inputs, rank), |(input, at)| eigen.U()[(input, inputs - 1 - at)]),
        })
    }

    /// The same examples, with their coordinates in the subspace as inputs.
    pub fn project(&self, data: Dataset) -> Result<Dataset> {
        let (inputs, rank) = self.directions.dim();
        let times = |values: &[f32], matrix: &Array2<f64>| {
            let rows = ArrayView2::from_shape((values.len() / inputs, inputs), values).expect("whole rows");
            let parts = rows.axis_chunks_iter(Axis(0), CHUNK).flat_map(|part| part.mapv(f64::from).dot(matrix));
            parts.map(|value| value as f32).collect::<Vec<_>>()
        };
        let scales = Array1::from_iter(self.preprocessing.inputs.scales().take(inputs)).insert_axis(Axis(1));
        let values = times(&self.preprocessing.points(data.inputs, 1).values, &self.directions);
        Ok(Dataset {
            targets: data.targets,
            dydx: data.dydx.map(|dydx| times(&dydx, &(&self.directions * &scales))),
            weights: data.weights,
            ..Dataset::new(Matrix { values, origin: vec![0.0; rank] }, None)
        })
    }

    /// The same function as a network on all the inputs. `inner` is the preprocessing of the projected examples.
    pub fn unfold(&self, mut network: Network, inner: &Preprocessing) -> Network {
        let first = &network.layers[0];
        let mut weights = Array2::from_shape_fn((first.outputs(), first.inputs()), |(unit, at)| {
            f64::from(first.weights[unit * first.inputs() + at])
        });
        let mut bias = Array1::from_iter(first.bias.iter().map(|&bias| f64::from(bias)));
        for (at, (offset, scale)) in inner.inputs.columns().take(first.inputs()).enumerate() {
            weights.slice_mut(s![.., at]).mapv_inplace(|weight| weight / scale);
            bias.scaled_add(-offset, &weights.column(at));
        }
        let weights = weights.dot(&self.directions.t()).iter().map(|&weight| weight as f32).collect();
        network.layers[0] = Dense { weights, bias: bias.iter().map(|&bias| bias as f32).collect() };

        // A target whose scale comes from its slopes has another one in the subspace.
        let last = network.layers.last_mut().expect("a network has layers");
        let (width, scalings) = (last.inputs(), inner.targets.columns().zip(self.preprocessing.targets.columns()));
        for ((row, bias), (from, to)) in last.weights.chunks_exact_mut(width).zip(&mut last.bias).zip(scalings) {
            row.iter_mut().for_each(|weight| *weight = (f64::from(*weight) * from.1 / to.1) as f32);
            *bias = ((f64::from(*bias) * from.1 + (from.0 - to.0)) / to.1) as f32;
        }
        network
    }
}
