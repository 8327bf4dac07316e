//! A common view of the forward and backward operations, which both multiply jets by a layer's weights.

use crate::op::{BufferId, Layer, Op, SavedActivation, Slabs, Span};

/// The most slabs of one example that a thread keeps in registers.
const MOST_JOINED: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub layer: Layer,
    pub is_backward: bool,
    pub from: BufferId,
    pub into: Span,
    pub activation: Option<SavedActivation>,
    /// The slabs whose contributions to δa are already stored in the saved activations.
    pub deferred: Slabs,
}

impl Product {
    pub fn of(op: &Op) -> Option<Self> {
        let (layer, from, into, activation, deferred) = match op {
            Op::Forward(op) => (op.layer, op.from, op.into, op.activation, None),
            Op::Backward(op) => (op.layer, op.from, op.into, op.activation, Some(op.deferred)),
            _ => return None,
        };
        Some(Self {
            layer,
            is_backward: deferred.is_some(),
            from,
            into,
            activation,
            deferred: deferred.unwrap_or_default(),
        })
    }

    pub fn name(self) -> &'static str {
        if self.is_backward { "backward" } else { "forward" }
    }

    /// Whether it multiplies by the transpose of the weights as they are stored.
    pub fn is_transposed(self) -> bool {
        self.is_backward != self.layer.tied
    }

    /// Whether one thread must compute all of an example's slabs, because the activation couples slab 0 to the rest.
    pub fn joins_slabs(self) -> bool {
        self.activation.is_some() && self.into.slabs.has_primal()
    }

    /// Splits a product that has too many slabs for one thread into equivalent products of at most `most` slabs each.
    /// If the activation couples the slabs, slab 0 gets its own product: first going forward, and last going backward.
    pub fn pieces(self, most: usize) -> Vec<Self> {
        let slabs = self.into.slabs;
        if slabs.count <= MOST_JOINED {
            return vec![self];
        }
        let piece = |slabs: Slabs, deferred| Self { into: slabs.of(self.into.buffer), deferred, ..self };
        let rest = if self.joins_slabs() { slabs.tangents() } else { slabs };
        let runs = rest.range().step_by(most).map(|start| Slabs { start, count: most.min(rest.end() - start) });
        let mut pieces: Vec<Self> = runs.map(|run| piece(run, Slabs::NONE)).collect();
        match (self.joins_slabs(), self.is_backward) {
            (true, true) => pieces.push(piece(Slabs::PRIMAL, Slabs::between(1, slabs.end() + self.deferred.count))),
            (true, false) => pieces.insert(0, piece(Slabs::PRIMAL, Slabs::NONE)),
            (false, _) => {}
        }
        pieces
    }
}
