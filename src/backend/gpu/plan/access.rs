//! What each operation reads and writes.

use super::product::Product;
use crate::op::{BufferId, Cotangent, Field, Mix, Onto, Op, Pass, Slabs, Span, TensorId};

#[derive(Default)]
pub(super) struct Access {
    pub reads: Vec<Span>,
    pub writes: Vec<Span>,
    pub tables: Vec<Field>,
    /// The weight tensor that the operation multiplies by, if any.
    pub weights: Option<TensorId>,
}

impl Access {
    fn new(reads: &[Span], writes: &[Span]) -> Self {
        Self { reads: reads.to_vec(), writes: writes.to_vec(), ..Self::default() }
    }

    pub fn of(op: &Op, pass: &Pass) -> Self {
        let slab = |slab, buffer| Slabs::one(slab).of(buffer);
        let whole = |buffer: BufferId| Slabs::between(0, pass.buffers[buffer].slabs).of(buffer);
        let mut access;
        match op {
            Op::Forward(_) | Op::Backward(_) => access = Self::of_product(Product::of(op).expect("a product")),
            Op::Gather(op) => {
                access = Self::new(&[], &[op.into]);
                access.reads.extend(matches!(op.mix, Mix::Signs { add: true, .. }).then_some(op.into));
                access.tables.push(op.field);
            }
            Op::Warp(op) => access = Self::new(&[slab(op.from, op.buffer)], &[slab(op.into, op.buffer)]),
            Op::Perturb(op) => access = Self::new(&[slab(op.from, op.buffer)], &[slab(op.into, op.buffer)]),
            Op::ImageTangents(op) => access = Self::new(&[slab(0, op.into.buffer)], &[op.into]),
            Op::Orthonormalize(op) => access = Self::new(&[op.span], &[op.span]),
            Op::SignStep(op) => {
                let moved = [slab(0, op.buffer), slab(op.origin, op.buffer)];
                access = Self::new(&moved, &moved);
                access.reads.extend(op.gradient.map(|gradient| slab(gradient, op.buffer)));
            }
            Op::Cotangents(op) => {
                access = Self::new(&[whole(op.outputs)], &[op.into]);
                access.reads.extend(op.activation.map(|activation| slab(0, activation.saved)));
                access
                    .tables
                    .extend(matches!(op.vectors, Cotangent::Error(_) | Cotangent::Ascent(_)).then_some(Field::Targets));
            }
            Op::Project(op) => {
                access = Self::new(&[op.vjps], &[op.vjps]);
                if let Onto::Slabs(directions) = op.onto {
                    access.reads.push(directions.of(op.vjps.buffer));
                }
                access.tables.extend(op.targets());
                access.tables.push(Field::Weights);
            }
            Op::LossGradient(op) => {
                let slabs = Slabs::between(0, op.penalty.map_or(1, |penalty| penalty.slabs.end()));
                access = Self::new(&[whole(op.outputs)], &[slabs.of(op.adjoints)]);
                access.writes.extend(op.shares.map(|shares| slab(0, shares.drift)));
                access.tables.extend(op.fit.map(|fit| fit.targets));
                access.tables.extend(op.penalty.and_then(|penalty| penalty.slopes).map(|_| Field::Slopes));
                access.tables.push(Field::Weights);
            }
            Op::Contract(op) => {
                access = Self::new(&[slab(0, op.activation.saved), slab(0, op.adjoints)], &[slab(0, op.adjoints)]);
                access.weights = Some(op.weights);
            }
            Op::WeightGrad(op) => {
                access = Self::new(&[op.adjoints], &[]);
                access.reads.extend(op.input.map(|input| op.adjoints.slabs.of(input)));
            }
        }
        access
    }

    pub fn of_product(product: Product) -> Self {
        let Product { layer, is_backward, from, into, activation, deferred } = product;
        let mut access = Self { weights: Some(layer.weights), ..Self::new(&[into.slabs.of(from)], &[into]) };
        if let Some(activation) = activation {
            let (saved, has_primal) = (into.slabs.of(activation.saved), into.slabs.has_primal());
            access.reads.extend((is_backward || !has_primal).then_some(Slabs::PRIMAL.of(activation.saved)));
            access.reads.extend((is_backward != activation.backward_first).then_some(saved));
            access.reads.extend((deferred.count > 0).then_some(deferred.of(activation.saved)));
            access.writes.extend((!is_backward || !has_primal).then_some(saved));
        }
        access
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.reads.iter().chain(&self.writes).copied()
    }

    pub fn touches(&self, buffer: BufferId) -> bool {
        self.spans().any(|span| span.buffer == buffer)
    }
}

/// For each table, the width of one direction, or 0 if the pass does not read it. The order is that of [`Field::ALL`].
pub(in crate::backend::gpu) fn direction_widths(
    pass: &Pass,
    examples: &crate::op::Examples,
) -> [usize; Field::ALL.len()] {
    let mut widths = [0; Field::ALL.len()];
    for op in &pass.ops {
        for field in Access::of(op, pass).tables.into_iter().filter(|&field| examples[field].width > 0) {
            widths[field as usize] = match (field, op) {
                (Field::Targets | Field::Weights, _) => examples[field].width,
                (Field::Slopes, Op::Project(op)) => op.vjps.slabs.count,
                (Field::Slopes, Op::LossGradient(op)) => pass.buffers[op.outputs].width,
                (Field::Slopes, Op::Gather(op)) => pass.buffers[op.into.buffer].width,
                _ => examples[Field::Inputs].width,
            };
        }
    }
    widths
}
