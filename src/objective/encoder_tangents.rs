//! The manifold tangent classifier's tangents (Rifai et al. 2011), from a frozen encoder with Jacobian G.

use crate::network::{NetworkBuffers, NetworkTensors};
use crate::op::{BufferId, Cotangent, Orthonormalize, Pass, Slabs};

/// One round of subspace iteration is enough in training, which needs only a rough subspace and finds it at every step.
const TRAINING_ROUNDS: usize = 1;

#[derive(Clone)]
pub(crate) struct EncoderTangents {
    pub encoder: NetworkTensors,
    /// How many of G's leading right singular vectors to use, in place of the one random tangent Gᵀr/‖Gᵀr‖.
    pub singular: Option<usize>,
}

impl EncoderTangents {
    pub(super) fn is_random(&self) -> bool {
        self.singular.is_none()
    }

    pub(super) fn count(&self) -> usize {
        self.singular.unwrap_or(1)
    }

    pub(super) fn fill(&self, pass: &mut Pass, input: BufferId, slabs: Slabs) {
        let encoder = self.encoder.add_buffers_after(pass, input);
        if !self.is_random() {
            return leading_tangents(pass, &encoder, slabs, TRAINING_ROUNDS);
        }
        vjp_of_signs(pass, &encoder, slabs);
        slabs.range().for_each(|slab| pass.push(Orthonormalize { span: Slabs::one(slab).of(input) }));
    }
}

/// Gᵀr for random r = ±1.
fn vjp_of_signs(pass: &mut Pass, encoder: &NetworkBuffers, slabs: Slabs) {
    encoder.forward(pass, Slabs::PRIMAL);
    encoder.cotangents(pass, slabs, Cotangent::Signs);
    encoder.vjp(pass, slabs);
}

/// Subspace iteration, V ← orthonormal(GᵀG V), which never forms G.
pub(crate) fn leading_tangents(pass: &mut Pass, encoder: &NetworkBuffers, slabs: Slabs, rounds: usize) {
    let orthonormalize = Orthonormalize { span: slabs.of(encoder.input()) };
    vjp_of_signs(pass, encoder, slabs);
    pass.push(orthonormalize.clone());
    for _ in 0..rounds {
        encoder.forward(pass, slabs);
        encoder.cotangents(pass, slabs, Cotangent::Tangents);
        encoder.vjp(pass, slabs);
        pass.push(orthonormalize.clone());
    }
}
