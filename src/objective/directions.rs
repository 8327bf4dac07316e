//! Writing an example's tangents into slabs of the input.

use super::EncoderTangents;
use crate::op::{BufferId, Field, Gather, Generators, ImageTangents, Mix, Pass, Slabs, Slopes};

/// The tangents from all three sources, which fill slabs in this order.
pub(super) struct Directions {
    pub learned: Option<EncoderTangents>,
    /// How many tangents the data gives for each example.
    pub given: usize,
    /// Whether those come with target slopes.
    pub has_slopes: bool,
    pub built_in: Generators,
}

impl Directions {
    pub fn count(&self) -> usize {
        self.learned_count() + self.given + self.built_in.list.len()
    }

    fn learned_count(&self) -> usize {
        self.learned.as_ref().map_or(0, EncoderTangents::count)
    }

    /// Gives each tangent a slab of its own, and says which of them have slopes.
    pub fn fill(&self, pass: &mut Pass, input: BufferId, slabs: Slabs) -> Option<Slopes> {
        let learned = Slabs { count: self.learned_count(), ..slabs };
        let given = learned.next(self.given);
        self.write(pass, input, learned, [(given, Mix::Each), (given.next(self.built_in.list.len()), Mix::Each)])
    }

    /// Puts a different random mixture of all the tangents in each slab.
    pub fn mix(&self, pass: &mut Pass, input: BufferId, slabs: Slabs) -> Option<Slopes> {
        let add = self.learned.is_some();
        let mixes = [Mix::Signs { first: 0, add }, Mix::Signs { first: self.given, add: add || self.given > 0 }];
        self.write(pass, input, slabs, mixes.map(|mix| (slabs, mix)))
    }

    fn write(
        &self,
        pass: &mut Pass,
        input: BufferId,
        learned: Slabs,
        [given, built_in]: [(Slabs, Mix); 2],
    ) -> Option<Slopes> {
        if let Some(encoder) = &self.learned {
            encoder.fill(pass, input, learned);
        }
        if self.given > 0 {
            let into = pass.span(input, given.0);
            pass.push(Gather { field: Field::Tangents, into, mix: given.1 });
        }
        if !self.built_in.list.is_empty() {
            let into = pass.span(input, built_in.0);
            pass.push(ImageTangents { into, generators: self.built_in.clone(), mix: built_in.1 });
        }
        self.has_slopes.then_some(Slopes { first_slab: given.0.start })
    }
}
