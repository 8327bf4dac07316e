//! The methods, one to a file. Each adds its tangents and its loss gradient to a `Step`, which turns them into a pass.

mod adversarial;
mod contractive;
mod directions;
mod double_backprop;
mod encoder_tangents;
mod jacobian;
mod step;
mod tangent;
mod tangent_penalty;
mod unlabelled;

pub use adversarial::Attack;
pub(crate) use contractive::contractive_pass;
pub(crate) use encoder_tangents::{EncoderTangents, leading_tangents};
pub(crate) use jacobian::JacobianPenalty;
pub(crate) use tangent::PenaltyWeight;
pub(crate) use tangent_penalty::TangentPenalty;
pub(crate) use unlabelled::Unlabelled;

use crate::network::{NetworkBuffers, NetworkTensors};
use crate::op::{Amounts, Examples, Field, Gather, Loss, Mix, Pass, Slabs};
use crate::transform::FiniteTransforms;
use directions::Directions;
use step::Step;
use tangent_penalty::Sources;

/// Ẽ: the loss and all the penalties that training minimises.
pub(crate) struct Objective {
    pub network: NetworkTensors,
    pub loss: Loss,
    pub tangents: TangentPenalty,
    /// The weight of the tangent penalty at labelled examples.
    pub lambda: PenaltyWeight,
    pub augmentation: FiniteTransforms,
    /// Whether the user's closure augments the labelled examples before they reach a pass.
    pub augmented_outside: bool,
    pub double_backprop: f32,
    pub jacobian: JacobianPenalty,
    pub attack: Option<Attack>,
    /// The range that attacked inputs must stay in.
    pub range: [f32; 2],
    pub unlabelled: Option<Unlabelled>,
}

impl Objective {
    fn pass(&self, write: impl FnOnce(&mut Pass, &NetworkBuffers)) -> Pass {
        let mut pass = Pass::default();
        let network = self.network.add_buffers(&mut pass);
        write(&mut pass, &network);
        pass
    }

    /// The pass for labelled examples like these.
    pub fn labelled(&self, examples: &Examples) -> Pass {
        let fit = if self.attack.is_some() { 0.5 } else { 1.0 };
        self.pass(|pass, network| {
            let mut step = self.begin(pass, network, examples, self.lambda, self.augmented_outside);
            step.fit(fit);
            self.jacobian.add(&mut step);
            double_backprop::add(&mut step, self.double_backprop);
            step.finish();
            if let Some(attack) = self.attack {
                attack.apply(pass, network, self.loss, self.range, true);
                let mut attacked = Step::new(pass, network, self.loss);
                attacked.fit(fit);
                attacked.finish();
            }
        })
    }

    /// If a closure augments the labelled examples, the pass that penalises their own tangents before that change.
    pub fn clean(&self, examples: &Examples) -> Option<Pass> {
        let pass = self.pass(|pass, network| self.penalize_clean(pass, network, examples, self.lambda));
        (self.augmented_outside && !pass.ops.is_empty()).then_some(pass)
    }

    pub fn unlabelled(&self, examples: &Examples) -> Option<Pass> {
        let unlabelled = self.unlabelled?;
        Some(
            self.pass(|pass, network| unlabelled.finish(self.begin(pass, network, examples, unlabelled.lambda, false))),
        )
    }

    /// Gathers and augments a batch, and adds the tangent penalty.
    fn begin<'a>(
        &self,
        pass: &'a mut Pass,
        network: &'a NetworkBuffers,
        examples: &Examples,
        lambda: PenaltyWeight,
        changed: bool,
    ) -> Step<'a> {
        let augments = !self.augmentation.is_empty();
        if augments && !changed {
            self.penalize_clean(pass, network, examples, lambda);
        }
        self.augmentation.gather(pass, network.input(), Amounts::AUGMENTATION);
        let mut step = Step::new(pass, network, self.loss);
        let sources = if augments || changed { Sources::BuiltIn } else { Sources::All };
        self.tangents.add(&mut step, examples, sources, lambda);
        step
    }

    /// Given and learned tangents do not hold at an augmented example, so they get a step of their own.
    fn penalize_clean(&self, pass: &mut Pass, network: &NetworkBuffers, examples: &Examples, lambda: PenaltyWeight) {
        if lambda.weight > 0.0 && self.tangents.has_own_tangents(examples) {
            network.gather(pass, Field::Inputs, Slabs::PRIMAL);
            let mut step = Step::new(pass, network, self.loss);
            self.tangents.add(&mut step, examples, Sources::Own, lambda);
            step.finish();
        }
    }

    /// y, and ẏ along the given tangents and then the built-in ones. With `has_adjoints`, it goes on to the gradient,
    /// from the adjoints δy in [`Field::Targets`] and δẏ in [`Field::Slopes`].
    pub fn jets(&self, examples: &Examples, has_adjoints: bool) -> Pass {
        self.pass(|pass, network| {
            let directions = Directions { learned: None, ..self.tangents.directions(examples, Sources::All) };
            let tangents = Slabs::PRIMAL.next(directions.count());
            let jets = Slabs::between(0, tangents.end());
            network.gather(pass, Field::Inputs, Slabs::PRIMAL);
            directions.fill(pass, network.input(), tangents);
            if !has_adjoints {
                return network.read_out(pass, jets);
            }
            network.forward(pass, jets);
            for (field, slabs) in [(Field::Targets, Slabs::PRIMAL), (Field::Slopes, tangents)] {
                let into = pass.span(network.adjoints(), slabs);
                pass.ops.extend((slabs.count > 0).then(|| Gather { field, into, mix: Mix::Each }.into()));
            }
            network.backward(pass, jets, Slabs::NONE);
        })
    }
}
