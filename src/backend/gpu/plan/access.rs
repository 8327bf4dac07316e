//! What each operation reads and writes.

use super::product::Product;
use crate::op::{Along, BufferId, Field, Mix, Op, Pass, Planes, Span, TensorId, Vectors};

#[derive(Default)]
pub(super) struct Access {
    pub reads: Vec<Span>,
    pub writes: Vec<Span>,
    pub tables: Vec<Field>,
    /// The weights that it multiplies by.
    pub weights: Option<TensorId>,
}

impl Access {
    fn new(reads: &[Span], writes: &[Span]) -> Self {
        Self { reads: reads.to_vec(), writes: writes.to_vec(), ..Self::default() }
    }

    pub fn of(op: &Op, pass: &Pass) -> Self {
        let plane = |plane, buffer| Planes::one(plane).of(buffer);
        let whole = |buffer: BufferId| Planes::between(0, pass.buffers[buffer].planes).of(buffer);
        let mut access;
        match op {
            Op::Forward(_) | Op::Backward(_) => access = Self::of_product(Product::of(op).expect("a product")),
            Op::Gather(op) => {
                access = Self::new(&[], &[op.into]);
                access.reads.extend(matches!(op.mix, Mix::Signs { add: true, .. }).then_some(op.into));
                access.tables.push(op.field);
            }
            Op::Warp(op) => access = Self::new(&[plane(op.from, op.buffer)], &[plane(op.into, op.buffer)]),
            Op::Perturb(op) => access = Self::new(&[plane(op.from, op.buffer)], &[plane(op.into, op.buffer)]),
            Op::ImageTangents(op) => access = Self::new(&[plane(0, op.into.buffer)], &[op.into]),
            Op::Orthonormalize(op) => access = Self::new(&[op.span], &[op.span]),
            Op::SignStep(op) => {
                let moved = [plane(0, op.buffer), plane(op.origin, op.buffer)];
                access = Self::new(&moved, &moved);
                access.reads.extend(op.gradient.map(|gradient| plane(gradient, op.buffer)));
            }
            Op::Probe(op) => {
                access = Self::new(&[whole(op.outputs)], &[op.into]);
                access.reads.extend(op.gate.map(|gate| plane(0, gate.memo)));
                access
                    .tables
                    .extend(matches!(op.vectors, Vectors::Error(_) | Vectors::Ascent(_)).then_some(Field::Targets));
            }
            Op::Aim(op) => {
                access = Self::new(&[op.pulled], &[op.pulled]);
                if let Along::Planes(directions) = op.along {
                    access.reads.push(directions.of(op.pulled.buffer));
                }
                access.tables.extend(op.targets());
            }
            Op::Seed(op) => {
                let planes = Planes::between(0, op.penalty.map_or(1, |penalty| penalty.planes.end()));
                access = Self::new(&[whole(op.outputs)], &[planes.of(op.adjoints)]);
                access.writes.extend(op.shares.map(|shares| plane(0, shares.drift)));
                access.tables.extend(op.fit.map(|fit| fit.targets));
                access.tables.extend(op.penalty.and_then(|penalty| penalty.slopes).map(|_| Field::Slopes));
            }
            Op::Contract(op) => {
                access = Self::new(&[plane(0, op.gate.memo), plane(0, op.adjoints)], &[plane(0, op.adjoints)]);
                access.weights = Some(op.weights);
            }
            Op::WeightGrad(op) => {
                access = Self::new(&[op.adjoints], &[]);
                access.reads.extend(op.input.map(|input| op.adjoints.planes.of(input)));
            }
        }
        access
    }

    pub fn of_product(product: Product) -> Self {
        let Product { layer, is_backward, from, into, gate, deferred } = product;
        let mut access = Self { weights: Some(layer.weights), ..Self::new(&[into.planes.of(from)], &[into]) };
        if let Some(gate) = gate {
            let (saved, has_primal) = (into.planes.of(gate.memo), into.planes.has_primal());
            access.reads.extend((is_backward || !has_primal).then_some(Planes::PRIMAL.of(gate.memo)));
            access.reads.extend((is_backward != gate.pulled).then_some(saved));
            access.reads.extend((deferred.count > 0).then_some(deferred.of(gate.memo)));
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

/// The width of one direction of each table that the pass reads, in the order of [`Field::ALL`].
pub(in crate::backend::gpu) fn direction_widths(
    pass: &Pass,
    examples: &crate::op::Examples,
) -> [usize; Field::ALL.len()] {
    let mut widths = [0; Field::ALL.len()];
    for op in &pass.ops {
        for field in Access::of(op, pass).tables.into_iter().filter(|&field| examples[field].width > 0) {
            widths[field as usize] = match (field, op) {
                (Field::Targets, _) => examples[field].width,
                (Field::Slopes, Op::Aim(op)) => op.pulled.planes.count,
                (Field::Slopes, Op::Seed(op)) => pass.buffers[op.outputs].width,
                (Field::Slopes, Op::Gather(op)) => pass.buffers[op.into.buffer].width,
                _ => examples[Field::Inputs].width,
            };
        }
    }
    widths
}
