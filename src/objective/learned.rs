//! The manifold tangent classifier's tangents (Rifai et al. 2011), from a frozen encoder with Jacobian G.

use crate::network::{Stack, Wiring};
use crate::op::{BufferId, Orthonormalize, Pass, Planes, Vectors};

/// Training needs only about the right subspace, and finds it anew at each step.
const TRAINING_ROUNDS: usize = 1;

pub(crate) struct Learned {
    pub encoder: Stack,
    /// How many of G's leading right singular vectors to use, in place of the one random tangent Gᵀr/‖Gᵀr‖.
    pub singular: Option<usize>,
}

impl Learned {
    pub(super) fn is_random(&self) -> bool {
        self.singular.is_none()
    }

    pub(super) fn count(&self) -> usize {
        self.singular.unwrap_or(1)
    }

    pub(super) fn fill(&self, pass: &mut Pass, input: BufferId, planes: Planes) {
        let encoder = self.encoder.wire(pass, input);
        if !self.is_random() {
            return leading_tangents(pass, &encoder, planes, TRAINING_ROUNDS);
        }
        pull_back_signs(pass, &encoder, planes);
        planes.range().for_each(|plane| pass.push(Orthonormalize { span: Planes::one(plane).of(input) }));
    }
}

/// Gᵀr for random r = ±1.
fn pull_back_signs(pass: &mut Pass, encoder: &Wiring, planes: Planes) {
    encoder.forward(pass, Planes::PRIMAL);
    encoder.probe(pass, planes, Vectors::Signs);
    encoder.pull_back(pass, planes);
}

/// Subspace iteration, V ← orthonormal(GᵀG V), which never forms G.
pub(crate) fn leading_tangents(pass: &mut Pass, encoder: &Wiring, planes: Planes, rounds: usize) {
    let orthonormalize = Orthonormalize { span: planes.of(encoder.input()) };
    pull_back_signs(pass, encoder, planes);
    pass.push(orthonormalize.clone());
    for _ in 0..rounds {
        encoder.forward(pass, planes);
        encoder.probe(pass, planes, Vectors::Tangents);
        encoder.pull_back(pass, planes);
        pass.push(orthonormalize.clone());
    }
}
