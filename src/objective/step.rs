//! One forward and backward pass, shared by whichever terms are added to it.

use super::directions::Directions;
use crate::network::NetworkBuffers;
use crate::op::*;

/// A penalty on vector–Jacobian products: ½ Σ_l (Jᵀv·τ_l − s_l)², summed over `count` cotangents v.
pub(super) struct VjpPenalty {
    pub vectors: Cotangent,
    pub count: usize,
    pub onto: ProjectOnto,
    pub weight: f32,
}

/// The τ_l of a [`VjpPenalty`].
pub(super) enum ProjectOnto {
    Fixed(Onto),
    Directions(Directions),
}

/// Collects the terms of one forward and backward pass. The examples must already be in slab 0 of the input.
pub(super) struct Step<'a> {
    pub pass: &'a mut Pass,
    pub network: &'a NetworkBuffers,
    pub gradient: LossGradient,
    pub vjp_penalties: Vec<VjpPenalty>,
}

impl<'a> Step<'a> {
    pub fn new(pass: &'a mut Pass, network: &'a NetworkBuffers, loss: Loss) -> Self {
        Self {
            pass,
            network,
            gradient: LossGradient::new(network.outputs(), network.adjoints(), loss),
            vjp_penalties: Vec::new(),
        }
    }

    /// The number of outputs, K.
    pub fn output_count(&self) -> usize {
        self.pass.buffers[self.gradient.outputs].width
    }

    /// Adds weight × E.
    pub fn fit(&mut self, weight: f32) {
        self.gradient.fit = Some(Fit { targets: Field::Targets, weight });
    }

    /// Appends the operations for all the terms.
    ///
    /// The slabs hold the examples, then the tangents of the forward-mode penalty, then each vector–Jacobian product.
    /// The input buffer also has the directions that those products are projected onto.
    pub fn finish(self) -> &'a mut Pass {
        let Self { pass, network, mut gradient, vjp_penalties } = self;
        let jets = Slabs::between(0, gradient.penalty.map_or(1, |penalty| penalty.slabs.end()));
        let vjps = jets.next(vjp_penalties.iter().map(|penalty| penalty.count).sum());
        let slabs_of = |at: usize| {
            jets.next(vjp_penalties[..at].iter().map(|penalty| penalty.count).sum()).next(vjp_penalties[at].count)
        };

        network.forward(pass, jets);
        if !vjp_penalties.is_empty() {
            vjp_penalties
                .iter()
                .enumerate()
                .for_each(|(at, penalty)| network.cotangents(pass, slabs_of(at), penalty.vectors));
            network.vjp(pass, vjps);
            for (at, penalty) in vjp_penalties.iter().enumerate() {
                let onto = match &penalty.onto {
                    ProjectOnto::Fixed(onto) => *onto,
                    ProjectOnto::Directions(directions) => {
                        directions.fill(pass, network.input(), vjps.next(directions.count()));
                        Onto::Slabs(vjps.next(directions.count()))
                    }
                };
                pass.push(Project { vjps: slabs_of(at).of(network.input()), onto, weight: penalty.weight });
                // This cotangent is ∂E/∂y, which depends on y, so δy gets a term from the curvature of the loss.
                if matches!(penalty.vectors, Cotangent::Error(_)) {
                    gradient.curvature = Some(slabs_of(at).start);
                }
            }
            network.push_forward(pass, vjps, gradient.curvature.is_some());
        }
        pass.push(gradient);
        network.backward(pass, jets, vjps);
        pass
    }
}
