//! Which tangents a step penalises, and by which of the three forms in `tangent.rs`.

use super::directions::Directions;
use super::encoder_tangents::EncoderTangents;
use super::step::{ProjectOnto, Step};
use super::tangent::{self, PenaltyWeight};
use crate::op::{BufferId, Examples, Field, Generators, Onto, Penalize, Project, TensorId};

pub(crate) struct TangentPenalty {
    /// The number of random mixtures, if the penalty is to be sampled.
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
    /// The given and the learned ones, which hold only at the example as it was given.
    Own,
    /// Those of the built-in transformations, which can be computed at an augmented example too.
    BuiltIn,
}

impl TangentPenalty {
    /// Whether these examples have any tangents of [`Sources::Own`].
    pub(super) fn has_own_tangents(&self, examples: &Examples) -> bool {
        self.learned.is_some() || examples.tangents() > 0 || examples[Field::Dydx].width > 0
    }

    pub(super) fn directions(&self, examples: &Examples, sources: Sources) -> Directions {
        let list = if sources == Sources::Own { Vec::new() } else { self.built_in.list.clone() };
        let given = if sources == Sources::BuiltIn { 0 } else { examples.tangents() };
        Directions {
            learned: self.learned.clone().filter(|_| sources != Sources::BuiltIn),
            given,
            has_slopes: given > 0 && examples[Field::Slopes].width > 0,
            built_in: Generators { list, ..self.built_in },
        }
    }

    pub(super) fn add(&self, step: &mut Step, examples: &Examples, sources: Sources, lambda: PenaltyWeight) {
        if lambda.weight == 0.0 {
            return;
        }
        if sources != Sources::BuiltIn && examples[Field::Dydx].width > 0 {
            tangent::reverse(step, ProjectOnto::Fixed(Onto::ScaledAxes(self.axes)), lambda.weight);
        }
        let tangents = self.directions(examples, sources);
        // A mixture would be biased where some slopes are unknown, and singular vectors are not drawn at random.
        let can_sample = || {
            !(tangents.has_slopes && examples.has_unknown_slopes())
                && tangents.learned.as_ref().is_none_or(EncoderTangents::is_random)
        };
        // Reverse mode pairs the slopes with the first tangents, so those must be the given ones.
        let can_reverse = lambda.on == Penalize::Logits
            && tangents.learned.is_none()
            && (tangents.has_slopes || examples[Field::Slopes].width == 0);
        match self.samples {
            _ if tangents.count() == 0 => {}
            Some(samples) if can_sample() => tangent::sampled(step, &tangents, samples, lambda),
            _ if can_reverse && reverse_is_cheaper(step, tangents.count()) => {
                tangent::reverse(step, ProjectOnto::Directions(tangents), lambda.weight);
            }
            _ => tangent::forward(step, &tangents, lambda),
        }
    }
}

/// Compares the number of multiplications in the two exact forms.
fn reverse_is_cheaper(step: &Step, tangents: usize) -> bool {
    let width = |buffer: BufferId| step.pass.buffers[buffer].width;
    let sizes: Vec<usize> = step.network.layers.iter().map(|layer| width(layer.from) * width(layer.values)).collect();
    let per_slab = 3 * sizes.iter().sum::<usize>();
    // The dot products of the projection run at a fraction of a matrix product's speed.
    let projection = 8 * tangents * width(step.network.input());
    tangents <= Project::MOST_SLABS && step.output_count() * (per_slab + projection) < tangents * (per_slab - sizes[0])
}
