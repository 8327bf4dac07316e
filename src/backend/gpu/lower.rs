//! Turns operations into kernels. The products are in `lower_products`.

use super::kernel::Access::{Read, Write};
use super::kernel::Resource::{self, Gradient, Jets, Nothing, Table, Tensors, Terms};
use super::kernel::{Grid, Kernel, THREADS, memo};
use super::slots::Slots;
use super::source::{Source, wgsl};
use super::tile::Tile;
use crate::op::*;

/// Everything that fixes a pass's kernels.
pub(super) struct Lowering<'a> {
    pub pass: &'a Pass,
    pub slots: &'a Slots,
    pub examples: &'a Examples,
    pub block: usize,
    pub tile: Option<Tile>,
}

/// How many threads share a row of this width.
fn lanes(width: usize) -> usize {
    width.div_ceil(4).next_power_of_two().min(THREADS)
}

impl Source {
    fn with_mix(self, mix: Mix) -> Self {
        let (first, add) = if let Mix::Signs { first, add } = mix { (first, add) } else { (0, false) };
        self.with("SIGNED", mix != Mix::Each).with("FIRST_DIRECTION", first).with("ADDS", add)
    }

    fn with_amounts(self, amounts: Amounts) -> Self {
        match amounts {
            Amounts::Random(spread) => self.with("FIXED", 0.0).with("SPREAD", spread),
            Amounts::Fixed(amount) => self.with("FIXED", amount).with("SPREAD", 0.0),
        }
    }

    fn with_range(self, [low, high]: [f32; 2]) -> Self {
        self.with("LOW", low).with("HIGH", high)
    }

    pub(super) fn with_planes(self, planes: Planes) -> Self {
        self.with("FIRST_PLANE", planes.start).with("PLANES", planes.count)
    }
}

impl Lowering<'_> {
    pub fn kernels(&self) -> Vec<Kernel> {
        let lower = |op: &Op| match op {
            Op::Gather(op) => vec![self.gather(op)],
            Op::Warp(op) => vec![self.warp(op)],
            Op::Perturb(op) => vec![self.perturb(op)],
            Op::ImageTangents(op) => vec![self.image_tangents(op)],
            Op::Forward(op) => self.forward(op),
            Op::Probe(op) => vec![self.probe(op)],
            Op::Aim(op) => vec![self.aim(op)],
            Op::Orthonormalize(op) => vec![self.orthonormalize(op)],
            Op::SignStep(op) => vec![self.sign_step(op)],
            Op::Seed(op) => vec![self.seed(op)],
            Op::Backward(op) => self.backward(op),
            Op::Contract(op) => vec![self.contract(op)],
            Op::WeightGrad(op) => self.weight_grad(op),
        };
        self.pass.ops.iter().flat_map(lower).collect()
    }

    pub fn width(&self, buffer: BufferId) -> usize {
        self.pass.buffers[buffer].width
    }

    pub fn offset(&self, tensor: TensorId) -> usize {
        self.slots.layout.slots[tensor].offset
    }

    fn rows_of(&self, source: Source, buffer: BufferId) -> Source {
        source.with("WIDTH", self.width(buffer)).with("STRIDE", self.width(buffer).next_multiple_of(4))
    }

    fn gather(&self, op: &Gather) -> Kernel {
        let (table, width) = (&self.examples[op.field], self.width(op.into.buffer));
        let source = self
            .rows_of(wgsl!("random", "block"; "gather"), op.into.buffer)
            .with_planes(op.into.planes)
            .with_mix(op.mix)
            .with("DIRECTIONS", table.width / width)
            .with("ROW_STEP", if table.shared { 0 } else { table.width });
        let bindings = [Read(Table(op.field)), Write(Jets(op.into.buffer))];
        let iterations = op.into.planes.count * if op.mix == Mix::Each { 1 } else { table.width / width };
        Kernel { iterations, ..Kernel::new(source, THREADS, Grid::threads(width), &bindings) }
    }

    fn image(&self, source: Source, buffer: BufferId, from: usize, generators: &Generators) -> Kernel {
        let matrix = |&Generator { u, v, thicken, gain, offset, noise }: &Generator| {
            [u[0], u[1], u[2], thicken, v[0], v[1], v[2], noise, gain, offset, 0.0, 0.0]
        };
        let [smooth, slope] = derivative_taps();
        let source = self
            .rows_of(source, buffer)
            .with("SOURCE", from)
            .with("HEIGHT", generators.shape.height)
            .with("COLUMNS", generators.shape.width)
            .with("CHANNELS", generators.shape.channels)
            .with("ZERO", self.offset(generators.zero))
            .with("NEEDS_GRADIENT", generators.need_gradient())
            .with("TAPS", smooth.into_iter().zip(slope).map(<[f32; 2]>::from).collect::<Vec<_>>())
            .with("GENERATOR_COUNT", generators.list.len())
            // WGSL has no empty arrays.
            .with("GENERATORS", generators.list.iter().map(matrix).chain([[0.0; 12]]).collect::<Vec<_>>());
        Kernel::new(source, THREADS, Grid::threads(self.width(buffer)), &[Write(Jets(buffer)), Read(Tensors)])
    }

    fn image_tangents(&self, op: &ImageTangents) -> Kernel {
        let source = wgsl!("random", "block", "image"; "image_tangents").with_planes(op.into.planes).with_mix(op.mix);
        self.image(source, op.into.buffer, 0, &op.generators)
    }

    fn warp(&self, op: &Warp) -> Kernel {
        let source = wgsl!("random", "block", "image"; "warp")
            .with_amounts(op.amounts)
            .with("INTO", op.into)
            .with("CELLS", Warp::CELLS)
            .with("TERMS", Warp::TERMS)
            .with("ELASTIC_SIZE", op.node_size());
        self.image(source, op.buffer, op.from, &op.generators)
    }

    fn perturb(&self, op: &Perturb) -> Kernel {
        let source = wgsl!("random", "block", "image"; "perturb").with_amounts(op.amounts).with_range(op.range);
        self.image(source.with("INTO", op.into), op.buffer, op.from, &op.generators)
    }

    fn sign_step(&self, op: &SignStep) -> Kernel {
        let source = self
            .rows_of(wgsl!("random", "block"; "sign_step"), op.buffer)
            .with_range(op.range)
            .with("ORIGIN", op.origin)
            .with("BEGINS", op.begins)
            .with("RANDOM", op.gradient.is_none())
            .with("GRADIENT", op.gradient.unwrap_or(0))
            .with("STEP", op.step)
            .with("RADIUS", op.radius);
        Kernel::new(source, THREADS, Grid::threads(self.width(op.buffer)), &[Write(Jets(op.buffer))])
    }

    /// A kernel whose threads share `rows` rows of each example, and sweep along each `sweeps` times.
    fn by_lanes(
        &self,
        source: Source,
        buffer: BufferId,
        [rows, lanes, sweeps]: [usize; 3],
        bindings: &[super::kernel::Access],
    ) -> Kernel {
        let source = self.rows_of(source, buffer).with("LANES", lanes);
        let iterations = sweeps * (self.width(buffer).div_ceil(lanes) + 2);
        Kernel {
            iterations,
            terms: rows * self.block,
            ..Kernel::new(source, THREADS, Grid::threads(rows * lanes), bindings)
        }
    }

    fn probe(&self, op: &Probe) -> Kernel {
        let source = wgsl!("random", "block", "activation", "lanes", "softmax"; "probe")
            .with_planes(op.into.planes)
            .with_gate(op.gate)
            .with("UNITS", op.vectors == Vectors::Units)
            .with("RANDOM", op.vectors == Vectors::Signs)
            .with("TANGENTS", op.vectors == Vectors::Tangents)
            .with("ASCENT", matches!(op.vectors, Vectors::Ascent(_)))
            .with("CLASS_ERROR", matches!(op.vectors, Vectors::Error(Loss::Softmax) | Vectors::Ascent(Loss::Softmax)));
        let bindings =
            [Read(Jets(op.outputs)), Write(Jets(op.into.buffer)), Read(Table(Field::Targets)), Read(memo(op.gate))];
        self.by_lanes(source, op.outputs, [op.into.planes.count, lanes(self.width(op.outputs)), 3], &bindings)
    }

    fn aim(&self, op: &Aim) -> Kernel {
        let (directions, wanted, scales) = match op.along {
            Along::Axes => (Planes::NONE, None, 0),
            Along::ScaledAxes(scales) => (Planes::NONE, Some(Field::Dydx), self.offset(scales)),
            Along::Planes(directions) => (directions, Some(Field::Slopes), 0),
        };
        let source = wgsl!("random", "block", "lanes"; "aim")
            .with_planes(op.pulled.planes)
            .with("FIRST_DIRECTION", directions.start)
            .with("DIRECTIONS", directions.count)
            .with("WANTED", wanted.map_or(0, |field| self.examples[field].width))
            .with("SCALES", scales)
            .with("WEIGHT", op.weight);
        let room_for_misses = (THREADS * directions.count).div_ceil(Aim::MOST_PLANES).next_power_of_two();
        let lanes = lanes(self.width(op.pulled.buffer)).max(room_for_misses);
        let bindings =
            [Write(Jets(op.pulled.buffer)), Read(wanted.map_or(Nothing, Table)), Read(Tensors), Write(Terms)];
        self.by_lanes(source, op.pulled.buffer, [op.pulled.planes.count, lanes, 1 + 2 * directions.count], &bindings)
    }

    fn orthonormalize(&self, op: &Orthonormalize) -> Kernel {
        let Span { buffer, planes } = op.span;
        let source = wgsl!("random", "block", "lanes"; "orthonormalize")
            .with_planes(planes)
            .with("NOTHING_LEFT", Orthonormalize::NOTHING_LEFT);
        let sweeps = planes.count * (2 * planes.count + 1);
        self.by_lanes(source, buffer, [1, lanes(self.width(buffer)), sweeps], &[Write(Jets(buffer))])
    }

    fn seed(&self, op: &Seed) -> Kernel {
        let none = Penalty { planes: Planes::NONE, on: Penalize::Logits, weight: 0.0, sampled: false, slopes: None };
        let (penalty, width) = (op.penalty.unwrap_or(none), self.width(op.outputs));
        let known = penalty.slopes.map_or(0, |_| self.examples[Field::Slopes].width / width);
        let source = wgsl!("random", "block", "activation", "lanes", "softmax"; "seed")
            .with_gate(None)
            .with("SOFTMAX", op.loss == Loss::Softmax)
            .with("BERNOULLI", op.loss == Loss::Bernoulli)
            .with("FIT", op.fit.map_or(0.0, |fit| fit.weight))
            .with_planes(penalty.planes)
            .with("ON_LOGITS", penalty.on == Penalize::Logits)
            .with("ON_PROBABILITIES", penalty.on == Penalize::Probabilities)
            .with("ON_DIVERGENCE", penalty.on == Penalize::Divergence)
            .with("WEIGHT", penalty.weight)
            .with("SHARE", penalty.share())
            .with("SAMPLED", penalty.sampled)
            .with("KNOWN", known)
            .with("FIRST_KNOWN", penalty.slopes.map_or(0, |slopes| slopes.first_plane))
            .with("CURVED_PLANE", op.curvature.unwrap_or(0))
            .with("ENTROPY", op.entropy)
            .with("HAS_SHARES", op.shares.is_some())
            .with("SHARES_WEIGHT", op.shares.map_or(0.0, |shares| shares.weight))
            .with("WANTED_SHARES", op.shares.map_or(0, |shares| self.offset(shares.wanted)))
            .with("MEAN_SHARES", op.shares.map_or(0, |shares| self.offset(shares.mean)));
        let bindings = [
            Read(Jets(op.outputs)),
            Write(Jets(op.adjoints)),
            Read(op.fit.map_or(Nothing, |fit| Table(fit.targets))),
            Read(Table(Field::Slopes)),
            Read(Tensors),
            Write(op.shares.map_or(Nothing, |shares| Jets(shares.drift))),
            Write(Terms),
        ];
        let sweeps = 6 + penalty.planes.count * (3 + usize::from(penalty.sampled) * known);
        self.by_lanes(source, op.outputs, [1, lanes(width), sweeps], &bindings)
    }

    fn contract(&self, op: &Contract) -> Kernel {
        let slot = self.slots.layout.slots[op.weights];
        let source = self
            .rows_of(wgsl!("random", "block", "activation", "lanes"; "contract"), op.adjoints)
            .with_gate(Some(op.gate))
            .with("LANES", THREADS)
            .with("INPUTS", slot.inputs)
            .with("WEIGHTS", slot.offset / 4)
            .with("GRADIENT", self.slots.gradients[op.weights].offset / 4)
            .with("WEIGHT", op.weight);
        let bindings =
            [Read(Tensors), Read(Jets(op.gate.memo)), Write(Jets(op.adjoints)), Write(Gradient), Write(Terms)];
        let groups = slot.outputs.div_ceil(4);
        Kernel { terms: groups, ..Kernel::new(source, THREADS, Grid::fixed(groups), &bindings) }
    }
}

pub(super) fn update(slots: &Slots) -> Kernel {
    let tensors = slots.layout.slots.iter().zip(&slots.gradients);
    let places = tensors.map(|(slot, split)| [slot.offset / 4, slot.len() / 4, split.offset / 4, split.splits]);
    let rates = slots.layout.slots.iter().map(|slot| match slot.learning {
        Learning::Frozen => [0.0, 0.0],
        Learning::Optimised(multiple) => [multiple, 0.0],
        Learning::Averaged(rate) => [0.0, rate],
    });
    let source = wgsl!("random", "block"; "update")
        .with("TENSORS", slots.gradients.len())
        .with("SLOTS", places.collect::<Vec<_>>())
        .with("RATES", rates.collect::<Vec<_>>())
        .with("FRESH_FIRST", (1.0 - Rule::BETAS[0]) as f32)
        .with("FRESH_SECOND", (1.0 - Rule::BETAS[1]) as f32)
        .with("EPSILON", Rule::EPSILON as f32);
    let bindings = [Tensors, Resource::FirstMoments, Resource::SecondMoments, Gradient].map(Write);
    Kernel::new(source, THREADS, Grid::fixed(slots.layout.len.div_ceil(4 * THREADS)), &bindings)
}
