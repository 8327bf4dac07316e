//! Specialises each operation's shader with its constants, settings and buffers.

use super::Lowering;
use super::product::Product;
use crate::backend::gpu::shader::Source;
use crate::op::*;

impl Source {
    pub(super) fn with_slabs(self, slabs: Slabs) -> Self {
        self.with("FIRST_SLAB", slabs.start).with("SLABS", slabs.count)
    }

    pub(super) fn with_activation(self, activation: Option<SavedActivation>) -> Self {
        self.with("ACTIVATED", activation.is_some())
            .with("ACTIVATION", activation.map_or(0, |activation| activation.function as usize))
            .with("BACKWARD_FIRST", activation.is_some_and(|activation| activation.backward_first))
    }

    fn with_mix(self, mix: Mix) -> Self {
        let (first, add) = if let Mix::Signs { first, add } = mix { (first, add) } else { (0, false) };
        self.with("MIXES", mix != Mix::Each).with("FIRST_DIRECTION", first).with("ADDS", add)
    }

    fn with_amounts(self, amounts: Amounts) -> Self {
        match amounts {
            Amounts::Random(spread) => self.setting("FIXED", 0.0).setting("SPREAD", spread),
            Amounts::Fixed(amount) => self.setting("FIXED", amount).setting("SPREAD", 0.0),
        }
    }

    fn with_range(self, [low, high]: [f32; 2]) -> Self {
        self.setting("LOW", low).setting("HIGH", high)
    }
}

impl Lowering<'_> {
    /// Adds `forward.wgsl` or `backward.wgsl` to a file that multiplies `joined` slabs at a time.
    pub fn finished(&self, source: Source, product: Product, joined: usize) -> Source {
        source
            .and(product.name())
            .with_slabs(product.into.slabs)
            .with_activation(product.activation)
            .with("JOINED", joined)
            .with("HAS_PRIMAL", product.joins_slabs())
            .with("DEPTH", self.problem.width(product.from))
            .with("BIAS", self.problem.start(product.layer.bias))
            .with("DEFERRED_START", product.deferred.start)
            .with("DEFERRED_END", product.deferred.end())
            .buffer("source", self.buffer(product.from))
            .buffer("result", self.buffer(product.into.buffer))
            .buffer("saved", self.buffer(product.activation.map(|activation| activation.saved)))
    }

    /// The source of an operation that works on one example's rows and does not involve a layer's weights.
    pub fn operation(&self, op: &Op) -> Source {
        let source = Source::new(op.name());
        match op {
            Op::Gather(op) => source
                .with_slabs(op.into.slabs)
                .with_mix(op.mix)
                .with("DIRECTIONS", self.problem.tables[op.field].directions)
                .buffer("table", self.table(op.field))
                .buffer("jets", self.buffer(op.into.buffer)),
            Op::ImageTangents(op) => {
                self.image(source, op.into.buffer, 0, &op.generators).with_slabs(op.into.slabs).with_mix(op.mix)
            }
            Op::Warp(op) => self
                .image(source, op.buffer, op.from, &op.generators)
                .with_amounts(op.amounts)
                .with("INTO", op.into)
                .with("CELLS", Warp::CELLS)
                .with("TERMS", Warp::TERMS)
                .with("HAS_ELASTIC", op.elastic != 0.0)
                .setting("ELASTIC_SIZE", op.node_size()),
            Op::Perturb(op) => self
                .image(source, op.buffer, op.from, &op.generators)
                .with_amounts(op.amounts)
                .with_range(op.range)
                .with("INTO", op.into),
            Op::SignStep(op) => source
                .with_range(op.range)
                .with("ORIGIN", op.origin)
                .with("BEGINS", op.begins)
                .with("RANDOM", op.gradient.is_none())
                .with("GRADIENT", op.gradient.unwrap_or(0))
                .setting("STEP", op.step)
                .setting("RADIUS", op.radius)
                .buffer("jets", self.buffer(op.buffer)),
            Op::Orthonormalize(op) => source
                .with_slabs(op.span.slabs)
                .with("NOTHING_LEFT", Orthonormalize::NOTHING_LEFT)
                .buffer("jets", self.buffer(op.span.buffer)),
            Op::Cotangents(op) => self.cotangents(source, op),
            Op::Project(op) => self.project(self.weighted(source), op),
            Op::LossGradient(op) => self.loss_gradient(self.weighted(source), op),
            Op::Forward(_) | Op::Backward(_) | Op::WeightGrad(_) | Op::Contract(_) => unreachable!("it has weights"),
        }
    }

    fn image(&self, source: Source, buffer: BufferId, from: usize, generators: &Generators) -> Source {
        let matrix = |&Generator { u, v, thicken, gain, offset, noise }: &Generator| {
            [u[0], u[1], u[2], thicken, v[0], v[1], v[2], noise, gain, offset, 0.0, 0.0]
        };
        let [smooth, slope] = derivative_taps();
        source
            .with("SOURCE", from)
            .with("HEIGHT", generators.shape.height)
            .with("COLUMNS", generators.shape.width)
            .with("CHANNELS", generators.shape.channels)
            .with("ZERO", self.problem.start(generators.zero))
            .with("NEEDS_GRADIENT", generators.need_gradient())
            .with("TAPS", smooth.into_iter().zip(slope).map(<[f32; 2]>::from).collect::<Vec<_>>())
            .with("GENERATOR_COUNT", generators.list.len())
            .setting("GENERATORS", generators.list.iter().map(matrix).collect::<Vec<_>>())
            .buffer("jets", self.buffer(buffer))
    }

    fn weighted(&self, source: Source) -> Source {
        source
            .with("WEIGHTED", self.problem.tables[Field::Weights].directions > 0)
            .buffer("example_weights", self.table(Field::Weights))
    }

    fn cotangents(&self, source: Source, op: &Cotangents) -> Source {
        source
            .with_slabs(op.into.slabs)
            .with_activation(op.activation)
            .with("WIDTH", self.problem.width(op.outputs))
            .with("UNITS", op.vectors == Cotangent::Units)
            .with("RANDOM", op.vectors == Cotangent::Signs)
            .with("TANGENTS", op.vectors == Cotangent::Tangents)
            .with("ASCENT", matches!(op.vectors, Cotangent::Ascent(_)))
            .with(
                "CLASS_ERROR",
                matches!(op.vectors, Cotangent::Error(Loss::Softmax) | Cotangent::Ascent(Loss::Softmax)),
            )
            .buffer("outputs", self.buffer(op.outputs))
            .buffer("vectors", self.buffer(op.into.buffer))
            .buffer("targets", self.table(Field::Targets))
            .buffer("saved", self.buffer(op.activation.map(|activation| activation.saved)))
    }

    fn project(&self, source: Source, op: &Project) -> Source {
        let directions = if let Onto::Slabs(slabs) = op.onto { slabs } else { Slabs::NONE };
        source
            .with_slabs(op.vjps.slabs)
            .with("FIRST_DIRECTION", directions.start)
            .with("DIRECTIONS", directions.count)
            .with("KNOWN", op.targets().map_or(0, |field| self.problem.tables[field].directions))
            .with("SCALES", if let Onto::ScaledAxes(scales) = op.onto { self.problem.start(scales) } else { 0 })
            .setting("WEIGHT", op.weight)
            .buffer("jets", self.buffer(op.vjps.buffer))
            .buffer("targets", self.table(op.targets()))
    }

    fn loss_gradient(&self, source: Source, op: &LossGradient) -> Source {
        let none = Penalty { slabs: Slabs::NONE, on: Penalize::Logits, weight: 0.0, sampled: false, slopes: None };
        let penalty = op.penalty.unwrap_or(none);
        source
            .with("WIDTH", self.problem.width(op.outputs))
            .with("SOFTMAX", op.loss == Loss::Softmax)
            .with("BERNOULLI", op.loss == Loss::Bernoulli)
            .with("HAS_FIT", op.fit.is_some())
            .setting("FIT", op.fit.map_or(0.0, |fit| fit.weight))
            .with_slabs(penalty.slabs)
            .with("ON_LOGITS", penalty.on == Penalize::Logits)
            .with("ON_PROBABILITIES", penalty.on == Penalize::Probabilities)
            .with("ON_DIVERGENCE", penalty.on == Penalize::Divergence)
            .setting("WEIGHT", penalty.weight)
            .setting("SHARE", penalty.share())
            .with("SAMPLED", penalty.sampled)
            .with("KNOWN", penalty.slopes.map_or(0, |_| self.problem.tables[Field::Slopes].directions))
            .with("FIRST_KNOWN", penalty.slopes.map_or(0, |slopes| slopes.first_slab))
            .with("CURVED_SLAB", op.curvature.unwrap_or(0))
            .with("HAS_ENTROPY", op.entropy != 0.0)
            .setting("ENTROPY", op.entropy)
            .with("HAS_SHARES", op.shares.is_some())
            .setting("SHARES_WEIGHT", op.shares.map_or(0.0, |shares| shares.weight))
            .with("EXPECTED_SHARES", op.shares.map_or(0, |shares| self.problem.start(shares.expected)))
            .with("MEAN_SHARES", op.shares.map_or(0, |shares| self.problem.start(shares.mean)))
            .buffer("outputs", self.buffer(op.outputs))
            .buffer("adjoints", self.buffer(op.adjoints))
            .buffer("targets", self.table(op.fit.map(|fit| fit.targets)))
            .buffer("slopes", self.table(Field::Slopes))
            .buffer("drift", self.buffer(op.shares.map(|shares| shares.drift)))
    }

    /// Records that a kernel fills `slots` slots of a tensor's gradient. Returns the memory traffic in bytes, and the
    /// `tensor` argument of the shader's `store_gradient`.
    pub fn fill(&mut self, tensor: TensorId, slots: usize) -> (u64, [usize; 3]) {
        let earlier = self.filled[tensor];
        self.filled[tensor] = earlier.max(slots);
        let copies = slots + earlier.min(slots);
        (
            4 * (copies * self.problem.tensors.layout.slots[tensor].len()) as u64,
            [tensor, self.problem.start(tensor), earlier],
        )
    }
}
