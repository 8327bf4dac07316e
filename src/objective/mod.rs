//! The methods. Each says which tangents it adds and what its rule at the output is; `step` turns that into a pass.

mod adversarial;
mod contractive;
mod directions;
mod double_backprop;
mod jacobian;
mod learned;
mod step;
mod tangent;
mod unlabelled;

pub use adversarial::Attack;
pub(crate) use contractive::contractive_pass;
pub(crate) use jacobian::JacobianPenalty;
pub(crate) use learned::{Learned, leading_tangents};
pub(crate) use tangent::{Strength, TangentPenalty};
pub(crate) use unlabelled::Unlabelled;

use crate::network::{Stack, Wiring};
use crate::op::{Amounts, Examples, Field, Gather, Loss, Mix, Pass, Planes};
use crate::transform::Moves;
use step::Step;
use tangent::Sources;

/// Everything that training lowers.
pub(crate) struct Objective {
    pub network: Stack,
    pub loss: Loss,
    pub tangents: TangentPenalty,
    /// Of the tangent penalty at labelled examples.
    pub strength: Strength,
    pub augmentation: Moves,
    /// Whether examples may have been changed before they reach a pass.
    pub augmented_outside: bool,
    pub double_backprop: f32,
    pub jacobian: JacobianPenalty,
    pub attack: Option<Attack>,
    /// Where attacked inputs must stay.
    pub range: [f32; 2],
    pub unlabelled: Option<Unlabelled>,
}

impl Objective {
    fn pass(&self, write: impl FnOnce(&mut Pass, &Wiring)) -> Pass {
        let mut pass = Pass::default();
        let wiring = self.network.wire_alone(&mut pass);
        write(&mut pass, &wiring);
        pass
    }

    /// The pass for labelled examples like these.
    pub fn labelled(&self, examples: &Examples) -> Pass {
        let fit = if self.attack.is_some() { 0.5 } else { 1.0 };
        self.pass(|pass, wiring| {
            let mut step = self.begin(pass, wiring, examples, self.strength, self.augmented_outside);
            step.fit(fit);
            self.jacobian.add(&mut step);
            double_backprop::add(&mut step, self.double_backprop);
            step.finish();
            if let Some(attack) = self.attack {
                attack.apply(pass, wiring, self.loss, self.range, true);
                let mut attacked = Step::new(pass, wiring, self.loss);
                attacked.fit(fit);
                attacked.finish();
            }
        })
    }

    /// The penalty that belongs to labelled examples as they were given, where they are augmented outside the pass.
    pub fn clean(&self, examples: &Examples) -> Option<Pass> {
        let pass = self.pass(|pass, wiring| self.penalize_clean(pass, wiring, examples, self.strength));
        (self.augmented_outside && !pass.ops.is_empty()).then_some(pass)
    }

    pub fn unlabelled(&self, examples: &Examples) -> Option<Pass> {
        let unlabelled = self.unlabelled?;
        Some(
            self.pass(|pass, wiring| unlabelled.finish(self.begin(pass, wiring, examples, unlabelled.strength, false))),
        )
    }

    /// Gathers and augments a batch, and adds the tangent penalty.
    fn begin<'a>(
        &self,
        pass: &'a mut Pass,
        wiring: &'a Wiring,
        examples: &Examples,
        strength: Strength,
        changed: bool,
    ) -> Step<'a> {
        let augments = !self.augmentation.is_empty();
        if augments && !changed {
            self.penalize_clean(pass, wiring, examples, strength);
        }
        self.augmentation.gather(pass, wiring.input(), Amounts::AUGMENTATION);
        let mut step = Step::new(pass, wiring, self.loss);
        let sources = if augments || changed { Sources::BuiltIn } else { Sources::All };
        self.tangents.add(&mut step, examples, sources, strength);
        step
    }

    /// Given and learned tangents do not hold at an augmented example, so they get a step of their own.
    fn penalize_clean(&self, pass: &mut Pass, wiring: &Wiring, examples: &Examples, strength: Strength) {
        if strength.weight > 0.0 && self.tangents.belongs_to(examples) {
            wiring.gather(pass, Field::Inputs, Planes::PRIMAL);
            let mut step = Step::new(pass, wiring, self.loss);
            self.tangents.add(&mut step, examples, Sources::Own, strength);
            step.finish();
        }
    }

    /// y, and ẏ along the given tangents and then the built-in ones. With `seeded`, it goes on to the gradient, from
    /// the adjoints δy in [`Field::Targets`] and δẏ in [`Field::Slopes`].
    pub fn jets(&self, examples: &Examples, seeded: bool) -> Pass {
        self.pass(|pass, wiring| {
            let directions = self.tangents.directions(examples, Sources::All);
            let tangents = Planes::PRIMAL.next(directions.count());
            let jets = Planes::between(0, tangents.end());
            wiring.gather(pass, Field::Inputs, Planes::PRIMAL);
            directions.fill(pass, wiring.input(), tangents);
            if !seeded {
                return wiring.read_out(pass, jets);
            }
            wiring.forward(pass, jets);
            for (field, planes) in [(Field::Targets, Planes::PRIMAL), (Field::Slopes, tangents)] {
                let into = pass.span(wiring.adjoints(), planes);
                pass.ops.extend((planes.count > 0).then(|| Gather { field, into, mix: Mix::Each }.into()));
            }
            wiring.backward(pass, jets, Planes::NONE);
        })
    }
}
