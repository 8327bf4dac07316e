//! The finite form of the transformations: s(x, ξ).

use super::{InputSpace, Transform};
use crate::Result;
use crate::op::{Amounts, BufferId, Field, Gather, Generators, Mix, Pass, Perturb, Slabs, Warp};

/// Transformations, parted into those that move pixels and those that change their values.
#[derive(Clone, Debug)]
pub(crate) struct FiniteTransforms {
    flows: Generators,
    elastic: f32,
    changes: Generators,
    range: [f32; 2],
}

impl FiniteTransforms {
    pub fn new(space: InputSpace, transforms: &[Transform]) -> Result<Self> {
        let all = space.generators(transforms)?;
        let (flows, changes) = all.list.iter().partition(|generator| generator.moves_pixels());
        let elastic = transforms.iter().map(|&one| if let Transform::Elastic(size) = one { size } else { 0.0 }).sum();
        Ok(Self {
            flows: Generators { list: flows, ..all },
            elastic,
            changes: Generators { list: changes, ..all },
            range: space.range,
        })
    }

    fn warps(&self) -> bool {
        !self.flows.list.is_empty() || self.elastic != 0.0
    }

    pub fn is_empty(&self) -> bool {
        !self.warps() && self.changes.list.is_empty()
    }

    /// Puts the moved examples in slab 0, by way of slab 1.
    pub fn gather(&self, pass: &mut Pass, buffer: BufferId, amounts: Amounts) {
        let mut from = usize::from(self.warps() == self.changes.list.is_empty());
        pass.span(buffer, Slabs::between(0, if self.is_empty() { 1 } else { 2 }));
        pass.push(Gather { field: Field::Inputs, into: Slabs::one(from).of(buffer), mix: Mix::Each });
        if self.warps() {
            let generators = self.flows.clone();
            pass.push(Warp { buffer, from, into: 1 - from, generators, elastic: self.elastic, amounts });
            from = 1 - from;
        }
        if !self.changes.list.is_empty() {
            pass.push(Perturb { buffer, from, into: 0, generators: self.changes.clone(), amounts, range: self.range });
        }
    }
}
