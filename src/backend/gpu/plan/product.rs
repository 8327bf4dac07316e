//! What the forward and backward operations have in common: jets times a layer's weights.

use crate::op::{BufferId, Gate, Layer, Op, Planes, Span};

/// The most planes of one example that a thread keeps in registers.
const MOST_JOINED: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub layer: Layer,
    pub is_backward: bool,
    pub from: BufferId,
    pub into: Span,
    pub gate: Option<Gate>,
    /// Planes that have left their terms of δa in the saved activations.
    pub deferred: Planes,
}

impl Product {
    pub fn of(op: &Op) -> Option<Self> {
        let (layer, from, into, gate, deferred) = match op {
            Op::Forward(op) => (op.layer, op.from, op.into, op.gate, None),
            Op::Backward(op) => (op.layer, op.from, op.into, op.gate, Some(op.settled)),
            _ => return None,
        };
        Some(Self { layer, is_backward: deferred.is_some(), from, into, gate, deferred: deferred.unwrap_or_default() })
    }

    pub fn name(self) -> &'static str {
        if self.is_backward { "backward" } else { "forward" }
    }

    /// Whether it multiplies by the transpose of the weights as they are stored.
    pub fn is_transposed(self) -> bool {
        self.is_backward != self.layer.tied
    }

    /// Whether an example's planes must meet in one thread.
    pub fn joins_planes(self) -> bool {
        self.gate.is_some() && self.into.planes.has_primal()
    }

    /// Products that together do the same. Too many planes for one thread go apart from plane 0, `most` at a time.
    pub fn pieces(self, most: usize) -> Vec<Self> {
        let planes = self.into.planes;
        if planes.count <= MOST_JOINED {
            return vec![self];
        }
        let piece = |planes: Planes, deferred| Self { into: planes.of(self.into.buffer), deferred, ..self };
        let rest = if self.joins_planes() { planes.tangents() } else { planes };
        let runs = rest.range().step_by(most).map(|start| Planes { start, count: most.min(rest.end() - start) });
        let mut pieces: Vec<Self> = runs.map(|run| piece(run, Planes::NONE)).collect();
        match (self.joins_planes(), self.is_backward) {
            (true, true) => pieces.push(piece(Planes::PRIMAL, Planes::between(1, planes.end() + self.deferred.count))),
            (true, false) => pieces.insert(0, piece(Planes::PRIMAL, Planes::NONE)),
            (false, _) => {}
        }
        pieces
    }
}
