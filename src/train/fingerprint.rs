//! Checksums that tell one run's inputs from another's. Stored checkpoints hold them, so they must not change.

use crate::Dataset;
use crate::data::{Matrix, Targets};
use crate::network::Network;

#[derive(Default)]
pub(crate) struct Checksum(u64);

impl Checksum {
    pub fn value(&self) -> u64 {
        self.0
    }

    pub fn add<T: bytemuck::Pod>(&mut self, values: &[T]) {
        let mix = |sum: u64, word: u64| (sum.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (words, rest) = bytemuck::cast_slice::<T, u8>(values).as_chunks::<8>();
        let (runs, last_words) = words.as_chunks::<4>();
        // Four independent sums keep up with the memory.
        let sums =
            runs.iter().fold([0; 4], |sums, run| std::array::from_fn(|at| mix(sums[at], u64::from_le_bytes(run[at]))));
        let tail = last_words.as_flattened().iter().chain(rest).map(|&byte| byte.into());
        self.0 = sums.into_iter().chain(tail).fold(mix(self.0, values.len() as u64), mix);
    }

    fn add_matrix(&mut self, matrix: &Matrix) {
        self.add(&matrix.values);
        self.add(&matrix.origin);
    }

    pub fn add_data(&mut self, data: &Dataset) {
        self.add_matrix(&data.inputs);
        self.add(
            &data.shape.map_or([0; 3], |shape| [shape.height, shape.width, shape.channels].map(|size| size as u64)),
        );
        match &data.targets {
            Targets::None => {}
            Targets::Classes { labels, .. } => self.add(labels),
            Targets::Values(values) => self.add_matrix(values),
        }
        for values in
            [data.tangents.as_ref().map(|tangents| &tangents.values), data.slopes.as_ref(), data.dydx.as_ref()]
        {
            self.add(values.map_or(&[][..], Vec::as_slice));
        }
        // Even an empty list would change the checksums of data without weights.
        if let Some(weights) = &data.weights {
            self.add(weights);
        }
    }

    pub fn add_network(&mut self, network: &Network) {
        for layer in &network.layers {
            self.add(&layer.weights);
            self.add(&layer.bias);
        }
    }
}
