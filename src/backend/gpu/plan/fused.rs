//! Generates the fused kernel, in which each workgroup takes a few examples through a sequence of operations.

use super::access::Access;
use super::buffers::sized;
use super::placement::{GradientBlocks, Home, MOST_SUMS, Placement, Teams, gradients, products};
use super::product::Product;
use super::{Grid, Kernel, Lowering};
use crate::backend::gpu::QUAD_BYTES;
use crate::backend::gpu::shader::{Part, Source};
use crate::op::{Op, WeightGrad};

/// A dot product is split among at most `MOST_PARTS` threads, which each get at least `LEAST_PART_QUADS` quads.
const MOST_PARTS: usize = 16;
const LEAST_PART_QUADS: usize = 4;
/// A product's loop is unrolled until an iteration updates about this many quads, to amortise the loop overhead.
const UNROLLED_SUMS: usize = 8;

/// The parts of a fused kernel, and the lines of WGSL that call them.
#[derive(Default)]
struct Calls {
    parts: Vec<Source>,
    lines: Vec<String>,
    /// An estimate of one thread's loop iterations over all the calls.
    iterations: usize,
}

impl Calls {
    /// Adds a part and returns its suffix. Identical parts, such as those of an attack's steps, share one copy.
    fn add_part(&mut self, source: Source) -> usize {
        self.parts.iter().position(|part| *part == source).unwrap_or_else(|| {
            self.parts.push(source);
            self.parts.len() - 1
        })
    }

    fn call(&mut self, call: String, shares_device_memory: bool, iterations: usize) {
        let storage = if shares_device_memory { " storageBarrier();" } else { "" };
        self.lines.push(format!("    {call};{storage} workgroupBarrier();\n"));
        self.iterations += iterations;
    }
}

/// What the parts of one kernel have in common.
struct Workgroup<'a> {
    placement: &'a Placement,
    teams: Teams,
    staged: Part,
    exchanged: usize,
}

impl Lowering<'_> {
    /// Builds the kernel for `ops`. With `shards` above 1, that many workgroups split one operation on each example.
    pub fn fused(&mut self, ops: &[&Op], placement: &Placement, shards: usize) -> Kernel {
        let (problem, teams) = (self.problem, placement.teams);
        let [slabs, quads] = placement.staging(&problem, ops);
        let spare_bytes = problem.capacity.workgroup_bytes.saturating_sub(placement.workgroup_bytes(&problem, ops));
        let exchanged_sums = products(ops).filter(|&product| self.parts(product, teams)[0] > 1);
        let wanted = exchanged_sums.map(|product| teams.held * product.into.slabs.count).max().unwrap_or(1);
        let exchanged = wanted.min(1 + spare_bytes / (QUAD_BYTES * teams.threads)).min(4);
        let staged =
            if slabs > 0 { sized("buffers/workgroup", slabs, 4 * quads).named("staged") } else { self.buffer(None) };
        let workgroup = Workgroup { placement, teams, staged, exchanged };

        let learned = gradients(ops);
        let needed = problem.block.div_ceil(teams.examples());
        let groups = if learned.is_empty() { needed } else { needed.min(problem.most_slots()) };
        let (mut calls, mut bytes, mut flops) = (Calls::default(), 0, 0);
        let mut sum_gradient = |op: &&WeightGrad| {
            let (source, stored) = self.fused_weight_grad(op, &workgroup, groups);
            bytes += stored;
            (op.layer.bias, calls.add_part(source))
        };
        let gradient_parts: std::collections::BTreeMap<_, _> = learned.iter().map(&mut sum_gradient).collect();

        let accesses: Vec<Access> = ops.iter().map(|op| Access::of(op, problem.pass)).collect();
        let is_written = |buffer| accesses.iter().flat_map(|access| &access.writes).any(|span| span.buffer == buffer);
        for (op, access) in ops.iter().zip(&accesses) {
            let in_device_memory = |buffer: usize| self.homes[buffer] == Home::Device && is_written(buffer);
            let shares = ops.len() > 1 && access.spans().any(|span| in_device_memory(span.buffer));
            if let Some(product) = Product::of(op) {
                flops += problem.flops(product.layer.weights, product.into.slabs);
                for piece in product.pieces(MOST_SUMS) {
                    let (source, iterations) = self.fused_layer(piece, &workgroup);
                    let part = calls.add_part(source);
                    calls.call(format!("run_{part}()"), shares, iterations);
                }
            } else if let Op::WeightGrad(op) = op {
                flops += problem.flops(op.layer.weights, op.adjoints.slabs);
                let (part, slabs) = (gradient_parts[&op.layer.bias], op.adjoints.slabs.count);
                calls.call(format!("add_slabs_{part}({slabs}u)"), shares, slabs * (1 + teams.examples()));
            } else {
                let work = problem.work_of(op);
                let rounds = work.rounds(teams).div_ceil(shards);
                let part = calls.add_part(work.describe(self.operation(op), teams, rounds));
                calls.call(format!("run_{part}()"), shares, rounds * work.iterations(teams));
            }
        }

        let has_terms = ops.iter().any(|op| matches!(op, Op::LossGradient(_) | Op::Project(_)));
        let mut stores: String = gradient_parts.values().map(|part| format!("    store_{part}(group);\n")).collect();
        stores += if has_terms { "    store_terms(group);\n" } else { "" };
        let body = fold_repeats(&calls.lines);
        let source = Source::new("kernels/fused")
            .with("THREADS", teams.threads)
            .with("TEAM", teams.size)
            .with("HELD", teams.held)
            .with("EXAMPLES", teams.examples())
            .with("SHARDS", shards)
            .with("EXCHANGED", exchanged)
            .setting("GROUPS", groups)
            .with_code(format!("\nfn run_operations() {{\n{body}}}\n\nfn store_sums(group: u32) {{\n{stores}}}\n"));
        let source =
            calls.parts.into_iter().enumerate().fold(source, |source, (at, part)| source.including(part.named(at)));
        // A kernel with weight gradients has a fixed grid, because every slot must be written even for a short block.
        let grid = if learned.is_empty() {
            Grid { rows: 1, height: teams.examples(), across: shards }
        } else {
            Grid::fixed(groups)
        };
        let iterations = calls.iterations.saturating_mul(needed.div_ceil(groups));
        Kernel {
            flops,
            bytes,
            iterations,
            has_terms,
            ..Kernel::new(source, grid, ops.iter().map(|op| op.name()).collect())
        }
    }

    /// How many of a team's threads share each dot product, and the distance between their indices.
    fn parts(&self, product: Product, teams: Teams) -> [usize; 2] {
        let apart = self.problem.quads(product.into.buffer).next_power_of_two().min(teams.size);
        let worthwhile = self.problem.quads(product.from) / LEAST_PART_QUADS;
        [1 << (teams.size / apart).min(worthwhile).clamp(1, MOST_PARTS).ilog2(), apart]
    }

    /// Returns the source of one product, and an estimate of a thread's loop iterations in it.
    fn fused_layer(&self, product: Product, workgroup: &Workgroup) -> (Source, usize) {
        let (problem, teams) = (&self.problem, workgroup.teams);
        let (joined, quads) = (product.into.slabs.count, problem.quads(product.into.buffer));
        let ([parts, apart], sums) = (self.parts(product, teams), teams.held * joined);
        let (turns, is_staged) =
            (problem.quads(product.from).div_ceil(parts), workgroup.placement.is_in_registers(product.from));
        let unrolled: usize = 1 << (UNROLLED_SUMS / sums).min(turns).clamp(1, 4).ilog2();
        let weights = match product.is_transposed() {
            true => problem.tensors.transposes[product.layer.weights].expect("a small tensor has a transpose"),
            false => problem.start(product.layer.weights),
        };
        let source = self
            .finished(Source::new("fused_layer"), product, joined)
            .with_partial_sums(sums, [parts, apart], workgroup.exchanged)
            .with("QUADS", quads)
            .with("UNROLLED", unrolled)
            .setting("TURNS", turns.div_ceil(unrolled))
            .with("WEIGHTS", weights)
            .with("TRANSPOSED", product.is_transposed())
            .with("STAGED", is_staged)
            .buffer("staged", workgroup.staged.clone())
            .buffer("operand", if is_staged { workgroup.staged.clone() } else { self.buffer(product.from) });
        (source, quads.div_ceil(apart) * (2 + turns + (parts - 1) * sums))
    }

    /// Returns the source of one weight gradient, and its memory traffic in bytes.
    fn fused_weight_grad(&mut self, op: &WeightGrad, workgroup: &Workgroup, slots: usize) -> (Source, u64) {
        let teams = workgroup.teams;
        let blocks = GradientBlocks::new(&self.problem, op, teams.threads);
        let is_staged = op.input.is_some_and(|input| workgroup.placement.is_in_registers(input));
        let unrolled = teams.examples().min(if blocks.count > 1 { 2 } else { 4 });
        let is_held = is_staged || workgroup.placement.is_in_registers(op.adjoints.buffer);
        let weights = op.input.map(|_| self.fill(op.layer.weights, slots)).unwrap_or_default();
        let bias = self.fill(op.layer.bias, slots);
        let source = Source::new("fused_weight_grad")
            .with_partial_sums(1, [teams.threads / teams.size, teams.size], 1)
            .with("INPUTS", blocks.inputs)
            .with("QUADS", self.problem.quads(op.adjoints.buffer))
            .with("ACROSS", blocks.across)
            .with("BLOCKS", blocks.count)
            .with("HEIGHT", blocks.height)
            .with("UNROLLED", unrolled)
            .with("STAGED", is_staged)
            .with("HELD_SLABS", if is_held { self.problem.pass.buffers[op.adjoints.buffer].slabs } else { 0 })
            .with("WEIGHT_TENSOR", weights.1)
            .with("BIAS_TENSOR", bias.1)
            .buffer("input", self.buffer(op.input))
            .buffer("adjoints", self.buffer(op.adjoints.buffer))
            .buffer("staged", workgroup.staged.clone())
            .buffer("operand", if is_staged { workgroup.staged.clone() } else { self.buffer(op.input) });
        (source, weights.0 + bias.0)
    }
}

/// Joins the lines, and turns each repeating sequence into a loop. Shader compilers inline every call, so this keeps
/// the compiled kernel small.
fn fold_repeats(mut lines: &[String]) -> String {
    let mut text = String::new();
    while !lines.is_empty() {
        let times = |period: usize| lines.chunks(period).take_while(|run| **run == lines[..period]).count();
        let period = (1..=lines.len() / 2).find(|&period| times(period) > 1).unwrap_or(1);
        let (times, run) = (times(period), lines[..period].concat());
        text += &if times > 1 {
            format!("    for (var turn = 0u; turn < {times}u; turn++) {{\n{run}    }}\n")
        } else {
            run
        };
        lines = &lines[times * period..];
    }
    text
}
