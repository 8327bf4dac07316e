//! Putting tangents into slabs.

use crate::op::{BufferId, Field, Gather, Generators, ImageTangents, Mix, Pass, Slabs};

/// The given tangents, and then the built-in ones.
pub(super) struct Directions {
    pub given: usize,
    pub built_in: Generators,
}

impl Directions {
    pub fn count(&self) -> usize {
        self.given + self.built_in.list.len()
    }

    /// One slab for each.
    pub fn fill(&self, pass: &mut Pass, input: BufferId, slabs: Slabs) {
        let given = Slabs { count: self.given, ..slabs };
        self.write(pass, input, [(given, Mix::Each), (given.next(self.built_in.list.len()), Mix::Each)]);
    }

    /// A random mixture in each slab, on top of what it holds if `add`.
    pub fn mix(&self, pass: &mut Pass, input: BufferId, slabs: Slabs, add: bool) {
        let mixes = [Mix::Signs { first: 0, add }, Mix::Signs { first: self.given, add: add || self.given > 0 }];
        self.write(pass, input, mixes.map(|mix| (slabs, mix)));
    }

    fn write(&self, pass: &mut Pass, input: BufferId, [given, built_in]: [(Slabs, Mix); 2]) {
        if self.given > 0 {
            let into = pass.span(input, given.0);
            pass.push(Gather { field: Field::Tangents, into, mix: given.1 });
        }
        if !self.built_in.list.is_empty() {
            let into = pass.span(input, built_in.0);
            pass.push(ImageTangents { into, generators: self.built_in.clone(), mix: built_in.1 });
        }
    }
}
