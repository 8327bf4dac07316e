//! Tangent propagation and Sobolev training: Ω = ½ Σ_l ‖Jτ_l − s_l‖².
//!
//! ```text
//! forward    ẏ_l = Jτ_l                                    δẏ_l = λ(ẏ_l − s_l)
//! sampled    τ = Σ_l r_l τ_l,  s = Σ_l r_l s_l,  r = ±1    δẏ = λ(ẏ − s)/M
//! reverse    τ_k = Σ_l (Jᵀu_k·τ_l − s_lk) τ_l              δẏ_k = λu_k
//! ```

use super::directions::Directions;
use super::encoder_tangents::EncoderTangents;
use super::step::{Against, Step, VjpPenalty};
use crate::op::*;

/// How hard the penalty presses, and on what.
#[derive(Clone, Copy)]
pub(crate) struct PenaltyWeight {
    /// λ.
    pub weight: f32,
    pub on: Penalize,
}

pub(crate) struct TangentPenalty {
    /// M, where the penalty is to be sampled.
    pub samples: Option<usize>,
    pub built_in: Generators,
    pub learned: Option<EncoderTangents>,
    /// The length of each input axis, as a tangent for [`Field::Dydx`].
    pub axes: TensorId,
}

/// Which tangents to use.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sources {
    All,
    /// Those that belong to the example as it was given: all but the built-in ones.
    Own,
    BuiltIn,
}

impl TangentPenalty {
    /// Whether any of the penalty belongs to these examples as they were given.
    pub(super) fn belongs_to(&self, examples: &Examples) -> bool {
        self.learned.is_some() || examples.tangents() > 0 || examples[Field::Dydx].width > 0
    }

    pub(super) fn directions(&self, examples: &Examples, sources: Sources) -> Directions {
        let list = if sources == Sources::Own { Vec::new() } else { self.built_in.list.clone() };
        let given = if sources == Sources::BuiltIn { 0 } else { examples.tangents() };
        Directions { given, built_in: Generators { list, ..self.built_in } }
    }

    pub(super) fn add(
        &self,
        step: &mut Step,
        examples: &Examples,
        sources: Sources,
        PenaltyWeight { weight, on }: PenaltyWeight,
    ) {
        let (outputs, input) = (step.output_count(), step.network.input());
        if weight == 0.0 {
            return;
        }
        let in_reverse = |against| VjpPenalty { vectors: Cotangent::Units, count: outputs, against, weight };
        if sources != Sources::BuiltIn && examples[Field::Dydx].width > 0 {
            step.vjp_penalties.push(in_reverse(Against::Fixed(Onto::ScaledAxes(self.axes))));
        }

        let directions = self.directions(examples, sources);
        let learned = self.learned.as_ref().filter(|_| sources != Sources::BuiltIn);
        if directions.count() == 0 && learned.is_none() {
            return;
        }
        let has_slopes = directions.given > 0 && examples[Field::Slopes].width > 0;
        // A mixture would be biased where slopes are unknown, and singular vectors are not drawn at random.
        let can_sample =
            || !(has_slopes && examples.has_unknown_slopes()) && learned.is_none_or(EncoderTangents::is_random);
        let samples = self.samples.filter(|_| can_sample());
        // In reverse, slopes go with whichever directions come first.
        let can_reverse =
            on == Penalize::Logits && learned.is_none() && (has_slopes || examples[Field::Slopes].width == 0);
        if samples.is_none() && can_reverse && reverse_is_cheaper(step, directions.count()) {
            return step.vjp_penalties.push(in_reverse(Against::Directions(directions)));
        }

        let found = Slabs::PRIMAL.next(learned.map_or(0, |learned| samples.unwrap_or(learned.count())));
        if let Some(learned) = learned {
            learned.fill(step.pass, input, found);
        }
        let slabs = Slabs::PRIMAL.next(samples.unwrap_or(found.count + directions.count()));
        match samples {
            Some(_) => directions.mix(step.pass, input, slabs, learned.is_some()),
            None => directions.fill(step.pass, input, found.next(directions.count())),
        }
        let slopes = has_slopes.then_some(Slopes { first_slab: found.end() });
        step.gradient.penalty = Some(Penalty { slabs, on, weight, sampled: samples.is_some(), slopes });
    }
}

/// Compares the multiplications of the two exact forms.
fn reverse_is_cheaper(step: &Step, tangents: usize) -> bool {
    let width = |buffer: BufferId| step.pass.buffers[buffer].width;
    let sizes: Vec<usize> =
        step.network.layers.iter().map(|buffers| width(buffers.from) * width(buffers.values)).collect();
    let slab = 3 * sizes.iter().sum::<usize>();
    // The dot products of the aim run at a fraction of a matrix product's speed.
    let aim = 8 * tangents * width(step.network.input());
    tangents <= Project::MOST_SLABS && step.output_count() * (slab + aim) < tangents * (slab - sizes[0])
}
