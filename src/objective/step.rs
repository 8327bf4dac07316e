//! One forward and backward pass, shared by whichever terms are added to it.

use super::directions::Directions;
use crate::network::Wiring;
use crate::op::*;

/// A penalty ½ Σ_l (Jᵀv·τ_l − s_l)², summed over some output vectors v.
pub(super) struct Pull {
    pub vectors: Vectors,
    pub count: usize,
    pub against: Against,
    pub weight: f32,
}

/// The τ_l of a [`Pull`].
pub(super) enum Against {
    Fixed(Along),
    Directions(Directions),
}

/// Starts with the examples in plane 0 of the input.
pub(super) struct Step<'a> {
    pub pass: &'a mut Pass,
    pub wiring: &'a Wiring,
    pub seed: Seed,
    pub pulls: Vec<Pull>,
}

impl<'a> Step<'a> {
    pub fn new(pass: &'a mut Pass, wiring: &'a Wiring, loss: Loss) -> Self {
        Self { pass, wiring, seed: Seed::new(wiring.outputs(), wiring.adjoints(), loss), pulls: Vec::new() }
    }

    /// K.
    pub fn output_count(&self) -> usize {
        self.pass.buffers[self.seed.outputs].width
    }

    /// Adds weight × E.
    pub fn fit(&mut self, weight: f32) {
        self.seed.fit = Some(Fit { targets: Field::Targets, weight });
    }

    /// The planes are: the examples, the penalty's tangents, each pull's, and in the input alone a pull's directions.
    pub fn finish(self) -> &'a mut Pass {
        let Self { pass, wiring, mut seed, pulls } = self;
        let jets = Planes::between(0, seed.penalty.map_or(1, |penalty| penalty.planes.end()));
        let pulled = jets.next(pulls.iter().map(|pull| pull.count).sum());
        let planes_of = |at: usize| jets.next(pulls[..at].iter().map(|pull| pull.count).sum()).next(pulls[at].count);

        wiring.forward(pass, jets);
        if !pulls.is_empty() {
            pulls.iter().enumerate().for_each(|(at, pull)| wiring.probe(pass, planes_of(at), pull.vectors));
            wiring.pull_back(pass, pulled);
            for (at, pull) in pulls.iter().enumerate() {
                let along = match &pull.against {
                    Against::Fixed(along) => *along,
                    Against::Directions(directions) => {
                        directions.fill(pass, wiring.input(), pulled.next(directions.count()));
                        Along::Planes(pulled.next(directions.count()))
                    }
                };
                pass.push(Aim { pulled: planes_of(at).of(wiring.input()), along, weight: pull.weight });
                // This v is e, which itself depends on y.
                if matches!(pull.vectors, Vectors::Error(_)) {
                    seed.curvature = Some(planes_of(at).start);
                }
            }
            wiring.push_forward(pass, pulled, seed.curvature.is_some());
        }
        pass.push(seed);
        wiring.backward(pass, jets, pulled);
        pass
    }
}
