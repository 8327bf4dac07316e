//! A model as a weighted sum of networks. A single network is the sum of one.

use super::{Model, ModelDefinition};
use crate::Result;
use crate::math::real::{Real, add_scaled};
use crate::network::{Network, NetworkBuffers};
use crate::op::{Pass, Slabs, Tensor};
use crate::runner::Inference;

impl ModelDefinition {
    /// Replaces the network by these, which have its inputs and outputs. Their weights are in any units, but not
    /// negative and not all 0.
    pub fn with_members(self, mut members: Vec<(f64, Network)>) -> Self {
        members.sort_by(|a, b| b.0.total_cmp(&a.0));
        let total: f64 = members.iter().map(|(weight, _)| weight).sum();
        // Weights that were normalised before keep their last bits, so a model is the same once it is stored.
        if members.len() == 1 || (total - 1.0).abs() > 1e-13 {
            members.iter_mut().for_each(|(weight, _)| *weight /= total);
        }
        let (weight, network) = members.remove(0);
        Self { network, weight, others: members, ..self }
    }

    /// Each network with its weight, heaviest first.
    pub fn members(&self) -> impl Iterator<Item = (f64, &Network)> {
        let others = self.others.iter().map(|(weight, network)| (*weight, network));
        std::iter::once((self.weight, &self.network)).chain(others)
    }

    pub(super) fn is_committee(&self) -> bool {
        !self.others.is_empty()
    }

    /// Gives each member its tensors, and buffers of its own in a pass.
    pub(super) fn add_members_to(&self, tensors: &mut Vec<Tensor>, pass: &mut Pass) -> Result<Vec<NetworkBuffers>> {
        self.members().map(|(_, network)| Ok(network.add_frozen_to(tensors)?.add_buffers(pass))).collect()
    }

    /// Ends a pass from [`ModelDefinition::inference`]. Every member takes these slabs of the heaviest one's input,
    /// and has its outputs read back.
    pub(super) fn read_out(&self, inference: &mut Inference, heaviest: &NetworkBuffers, slabs: Slabs) -> Result<()> {
        let Inference { tensors, pass, .. } = inference;
        heaviest.read_out(pass, slabs);
        for (_, network) in &self.others {
            network.add_frozen_to(tensors)?.add_buffers_after(pass, heaviest.input()).read_out(pass, slabs);
        }
        Ok(())
    }

    /// The weighted sum of what was read back for each member.
    pub(super) fn sum<'a>(&self, results: &'a [Vec<f32>], scratch: &'a mut Vec<f32>) -> &'a [f32] {
        weighted_sum(self.members().zip(results).map(|((weight, _), result)| (weight, &result[..])), scratch)
    }
}

/// Σ weight × term over the members, in `scratch`. A single network's term is returned as it is.
#[inline(always)]
pub(super) fn weighted_sum<'a, T: Real>(
    terms: impl Iterator<Item = (f64, &'a [T])>,
    scratch: &'a mut Vec<T>,
) -> &'a [T] {
    let mut terms = terms.peekable();
    let (weight, first) = terms.next().expect("a model has a network");
    if terms.peek().is_none() {
        return first;
    }
    scratch.clear();
    scratch.extend(first.iter().map(|&value| T::narrow(weight) * value));
    terms.for_each(|(weight, term)| add_scaled(scratch, T::narrow(weight), term));
    scratch
}

impl Model {
    /// Each network of a committee as a model of its own, with its weight, heaviest first. The weights sum to 1, and
    /// the committee predicts the weighted sum of its members' predictions. Any other model is its own only member.
    pub fn members(&self) -> Vec<(f64, Model)> {
        let ModelDefinition { preprocessing, schema, recipe, .. } = &self.definition;
        let alone = |network: &Network| {
            let definition = ModelDefinition::new(network.clone(), preprocessing.clone(), schema.clone());
            Model::new(ModelDefinition { recipe: recipe.clone(), ..definition }, self.device.clone())
        };
        self.definition.members().map(|(weight, network)| (weight, alone(network))).collect()
    }
}
