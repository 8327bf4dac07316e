//! A trained encoder, and the tangents that it has learned.

use super::ModelDefinition;
use crate::error::ensure;
use crate::math::Team;
use crate::math::real::{dot, vectorized};
use crate::memory::allocate;
use crate::objective::leading_tangents;
use crate::op::Slabs;
use crate::store::{Container, open, write_whole};
use crate::{Device, IntoDataset, Result, Schema};
use ndarray::{Array2, Array3};
use std::path::Path;

const MOST_TANGENTS: usize = 256;
/// Rounds of subspace iteration.
const ROUNDS: usize = 4;

/// The encoding half of stacked contractive autoencoders, from an [`Autoencoder`](crate::Autoencoder).
/// Its code changes along the data's manifold and hardly at all across it.
#[derive(Clone, Debug)]
pub struct Encoder {
    pub(crate) definition: ModelDefinition,
    pub(crate) device: Device,
}

impl Encoder {
    /// Reads a file that [`Encoder::save`] or the command wrote. The encoder runs on [`Device::auto`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        open(path.as_ref(), Self::from_bytes)
    }

    /// Reads the contents of such a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self { definition: ModelDefinition::unpack(&Container::new(bytes)?, true)?, device: Device::auto() })
    }

    /// Writes a safetensors file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |file| file.write_all(&self.to_bytes()))
    }

    /// The contents of that file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.definition.to_bytes()
    }

    /// The length of its code.
    pub fn width(&self) -> usize {
        self.definition.network.outputs()
    }

    /// Runs on this device from now on.
    pub fn on(self, device: &Device) -> Self {
        Self { device: device.clone(), ..self }
    }

    /// The columns and geometry of its training set.
    pub fn schema(&self) -> &Schema {
        &self.definition.schema
    }

    /// Each example's code.
    pub fn encode<'a>(&self, data: impl IntoDataset<'a>) -> Result<Array2<f32>> {
        let (data, width) = (data.into_dataset_like(self.schema())?, self.width());
        self.schema().check_inputs(&data, "the data")?;
        let (mut inference, network) = self.definition.inference()?;
        network.read_out(&mut inference.pass, Slabs::PRIMAL);
        let mut codes = allocate(data.len() * width)?;
        inference.run(
            &self.device,
            &data,
            |part, threads| self.definition.inputs_of(part, threads),
            |_, outputs| {
                codes.extend(&outputs[0]);
                Ok(())
            },
        )?;
        Ok(Array2::from_shape_vec((data.len(), width), codes).expect("a code for each example"))
    }

    pub(crate) fn check_tangent_count(&self, count: usize) -> Result<usize> {
        let rank = self.definition.network.widths().into_iter().min().expect("a network has layers");
        let most = rank.min(MOST_TANGENTS);
        ensure!(
            (1..=most).contains(&count),
            Setting(None),
            "this encoder gives from 1 to {most} tangents, not {count}"
        );
        Ok(rank)
    }

    /// The `count` leading right singular vectors of the encoder's Jacobian G at each example, N×L×D, strongest first.
    /// They are in the inputs' own units, and orthonormal once normalised.
    pub fn tangents<'a>(&self, data: impl IntoDataset<'a>, count: usize) -> Result<Array3<f32>> {
        let (data, inputs, code) = (data.into_dataset_like(self.schema())?, self.schema().inputs, self.width());
        self.schema().check_inputs(&data, "the data")?;
        // A few spare vectors make the wanted ones converge much sooner.
        let slabs = Slabs::PRIMAL.next((count + count / 2 + 3).min(self.check_tangent_count(count)?));
        let (mut inference, network) = self.definition.inference()?;
        leading_tangents(&mut inference.pass, &network, slabs, ROUNDS);
        network.forward(&mut inference.pass, slabs);
        inference.pass.outputs.extend([slabs.of(network.input()), slabs.of(network.outputs())]);

        let mut tangents = allocate(data.len().saturating_mul(count * inputs))?;
        let mut team = Team::new(self.device.threads());
        inference.run(
            &self.device,
            &data,
            |part, threads| self.definition.inputs_of(part, threads),
            |_, mut outputs| {
                let [bases, images] = outputs.get_disjoint_mut([0, 1]).expect("two outputs");
                let examples =
                    bases.chunks_exact_mut(slabs.count * inputs).zip(images.chunks_exact_mut(slabs.count * code));
                team.for_each(examples, |(basis, image)| {
                    vectorized(
                        #[inline(always)]
                        || turn_to_singular_vectors(basis, image, slabs.count),
                    );
                });
                for basis in bases.chunks_exact(slabs.count * inputs) {
                    let scaled = basis[..count * inputs].iter().zip(self.definition.preprocessing.inputs.scales());
                    tangents.extend(scaled.map(|(&value, scale)| (f64::from(value) * scale) as f32));
                }
                Ok(())
            },
        )?;
        Ok(Array3::from_shape_vec((data.len(), count, inputs), tangents).expect("tangents for each example"))
    }
}

/// One-sided Jacobi: turns the rows of V and of GV together until those of GV are orthogonal, longest first.
#[inline(always)]
fn turn_to_singular_vectors(basis: &mut [f32], image: &mut [f32], count: usize) {
    const MOST_ROUNDS: usize = 12;
    #[inline(always)]
    fn pair(rows: &mut [f32], count: usize, one: usize, other: usize) -> [&mut [f32]; 2] {
        let width = rows.len() / count;
        rows.get_disjoint_mut([one, other].map(|row| row * width..(row + 1) * width)).expect("different rows")
    }
    for _ in 0..MOST_ROUNDS {
        let mut has_converged = true;
        for (one, other) in (0..count).flat_map(|one| (one + 1..count).map(move |other| (one, other))) {
            let [a, b] = pair(image, count, one, other);
            let (first, second, overlap) = (dot(a, a), dot(b, b), dot(a, b));
            if overlap.abs() <= 1e-4 * (first + second) && first >= second {
                continue;
            }
            has_converged = false;
            let (sine, cosine) = (0.5 * (2.0 * overlap).atan2(first - second)).sin_cos();
            for [a, b] in [[a, b], pair(basis, count, one, other)] {
                a.iter_mut().zip(b).for_each(|(a, b)| (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a));
            }
        }
        if has_converged {
            break;
        }
    }
}
