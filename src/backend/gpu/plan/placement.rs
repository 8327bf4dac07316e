//! Chooses the shape of a fused kernel's workgroup, and which buffers it keeps in registers or workgroup memory.

use super::Problem;
use super::access::Access;
use super::product::Product;
use crate::backend::gpu::{MOST_THREADS, QUAD_BYTES};
use crate::op::{BufferId, Op, WeightGrad};
use std::collections::BTreeMap;

/// The most accumulator quads that a thread uses in a product, unless one example's slabs need more.
pub(super) const MOST_SUMS: usize = 8;
/// The most threads in a team, unless the block is too small to fill the device.
const MOST_TEAM: usize = 64;
/// The fewest examples for a workgroup that computes weight gradients, to amortise the slot that it must write.
const LEAST_LEARNING_EXAMPLES: usize = 4;

/// Where a buffer is stored. Each variant has a file of accessors in `shaders/buffers/`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Home {
    Device,
    Workgroup,
    Registers,
    Gathered,
    Unused,
}

/// How a workgroup's threads are divided into teams; see `shaders/shared/team.wgsl`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Teams {
    pub threads: usize,
    /// The number of threads in each team.
    pub size: usize,
    /// The number of examples that each team handles.
    pub held: usize,
}

impl Teams {
    /// One example to a workgroup.
    pub const SINGLE: Self = Self { threads: MOST_THREADS, size: MOST_THREADS, held: 1 };

    pub fn examples(self) -> usize {
        self.threads / self.size * self.held
    }
}

/// How a workgroup's threads share the sums of a layer's gradient; see `shaders/fused_weight_grad.wgsl`.
#[derive(Clone, Copy)]
pub(super) struct GradientBlocks {
    pub inputs: usize,
    pub across: usize,
    pub height: usize,
    pub count: usize,
}

impl GradientBlocks {
    pub fn new(problem: &Problem, op: &WeightGrad, threads: usize) -> Self {
        let inputs = op.input.map_or(0, |input| problem.width(input));
        let across = problem.quads(op.adjoints.buffer).next_power_of_two().min(threads);
        let height = if inputs * across <= threads { 1 } else { 4 };
        Self { inputs, across, height, count: inputs.div_ceil(height * threads / across) }
    }
}

#[derive(Clone)]
pub(super) struct Placement {
    pub teams: Teams,
    /// The buffers that are kept in registers or workgroup memory.
    pub homes: BTreeMap<BufferId, Home>,
}

impl Placement {
    pub fn in_device_memory(teams: Teams) -> Self {
        Self { teams, homes: BTreeMap::new() }
    }

    /// Whether a workgroup has enough registers and memory to accumulate these operations' weight gradients.
    pub fn can_learn(problem: &Problem, ops: &[&Op]) -> bool {
        Self::candidates(problem, ops).next().is_some()
    }

    /// Chooses the workgroup shape that leaves the least of the `local` buffers in device memory. A tie goes to the
    /// shape that does the most work at once.
    pub fn new(problem: &Problem, ops: &[&Op], local: &[BufferId]) -> Self {
        let accesses: Vec<Access> = ops.iter().map(|op| Access::of(op, problem.pass)).collect();
        let only_multiplied = |buffer| {
            let multiplies = |op: &Op| matches!(op, Op::Forward(_) | Op::Backward(_) | Op::WeightGrad(_));
            ops.iter().zip(&accesses).all(|(op, access)| multiplies(op) || !access.touches(buffer))
        };
        // Buffers that cannot go in registers are placed first, because workgroup memory is their only option.
        let mut local: Vec<(bool, usize, BufferId)> =
            local.iter().map(|&buffer| (only_multiplied(buffer), problem.example_quads(buffer), buffer)).collect();
        local.sort_unstable();

        let fill = |mut placement: Self| {
            for &(only_multiplied, _, buffer) in &local {
                let suits_registers = only_multiplied && problem.quads(buffer) <= placement.teams.size;
                for home in suits_registers.then_some(Home::Registers).into_iter().chain([Home::Workgroup]) {
                    placement.homes.insert(buffer, home);
                    if placement.fits(problem, ops, &accesses) {
                        break;
                    }
                    placement.homes.remove(&buffer);
                }
            }
            placement
        };
        let left_out = |placement: &Self| -> usize {
            local.iter().filter(|(.., buffer)| !placement.homes.contains_key(buffer)).map(|&(_, quads, _)| quads).sum()
        };
        let best = Self::candidates(problem, ops).map(fill).min_by_key(left_out);
        best.unwrap_or(Self::in_device_memory(Teams::SINGLE))
    }

    /// The workgroup shapes that fit with every buffer in device memory, starting with those that do the most at once.
    fn candidates(problem: &Problem, ops: &[&Op]) -> impl Iterator<Item = Self> {
        let (cores, block) = (problem.capacity.cores, problem.block);
        let least_examples = if gradients(ops).is_empty() { 1 } else { LEAST_LEARNING_EXAMPLES };
        let widest_product = products(ops).map(|product| problem.quads(product.into.buffer)).max();
        let natural = match widest_product {
            Some(quads) => quads.next_power_of_two().clamp(4, MOST_TEAM),
            None => ops.iter().map(|op| problem.work_of(op).quads).max().unwrap_or(1).next_power_of_two(),
        };
        let most_held = if widest_product.is_some() { MOST_SUMS / most_joined(ops) } else { 1 };
        let shapes = [8, 4, 2, 1].map(|held| (MOST_THREADS, held)).into_iter().chain([(MOST_THREADS / 2, 1)]);
        shapes.filter_map(move |(threads, held)| {
            let mut teams = Teams { threads, size: natural.min(threads), held };
            if held > 1 && (held > most_held || block < cores * teams.examples()) {
                return None;
            }
            // Larger teams spread a small block over more cores, and split each dot product among more threads.
            while block < cores * teams.examples() && teams.examples() > least_examples {
                teams.size *= 2;
            }
            let placement = Self::in_device_memory(teams);
            let reaches_every_column = gradients(ops).iter().all(|op| problem.quads(op.adjoints.buffer) <= teams.size);
            let has_registers = 2 * placement.gradient_quads(problem, ops) <= problem.capacity.register_quads;
            let has_memory = placement.workgroup_bytes(problem, ops) <= problem.capacity.workgroup_bytes;
            (reaches_every_column && has_registers && has_memory).then_some(placement)
        })
    }

    fn fits(&self, problem: &Problem, ops: &[&Op], accesses: &[Access]) -> bool {
        let in_products = self.teams.held * (self.most_slabs_in_use(accesses) + most_joined(ops));
        in_products + self.gradient_quads(problem, ops) <= problem.capacity.register_quads
            && self.workgroup_bytes(problem, ops) <= problem.capacity.workgroup_bytes
    }

    pub fn is_in_registers(&self, buffer: BufferId) -> bool {
        self.homes.get(&buffer) == Some(&Home::Registers)
    }

    /// The peak number of slabs in registers, where each slab is there from its first use to its last.
    fn most_slabs_in_use(&self, accesses: &[Access]) -> usize {
        let mut lives: BTreeMap<(BufferId, usize), [usize; 2]> = BTreeMap::new();
        for (at, access) in accesses.iter().enumerate() {
            for span in access.spans().filter(|span| self.is_in_registers(span.buffer)) {
                span.slabs.range().for_each(|slab| lives.entry((span.buffer, slab)).or_insert([at; 2])[1] = at);
            }
        }
        let live_after = |at| lives.values().filter(|&&[first, last]| (first..last).contains(&at)).count();
        (0..accesses.len()).map(live_after).max().unwrap_or(0)
    }

    /// The quads of registers in which a thread accumulates the weight and bias gradients.
    fn gradient_quads(&self, problem: &Problem, ops: &[&Op]) -> usize {
        let blocks = gradients(ops).into_iter().map(|op| GradientBlocks::new(problem, op, self.teams.threads));
        blocks.map(|blocks| blocks.count * blocks.height + 1).sum()
    }

    /// The size, as `[slabs, quads]`, of the staging buffer through which threads share values from their registers.
    pub fn staging(&self, problem: &Problem, ops: &[&Op]) -> [usize; 2] {
        let sources = products(ops).filter(|product| self.is_in_registers(product.from));
        let mut needs: Vec<_> = sources.map(|product| (product.into.slabs.count, product.from)).collect();
        for op in gradients(ops) {
            needs.push((1, op.adjoints.buffer));
            needs.extend(op.input.filter(|&input| self.is_in_registers(input)).map(|input| (2, input)));
        }
        needs.into_iter().fold([0, 0], |most, need| [most[0].max(need.0), most[1].max(problem.quads(need.1))])
    }

    /// The workgroup memory that the kernel needs, including one quad for each thread to exchange in reductions.
    pub fn workgroup_bytes(&self, problem: &Problem, ops: &[&Op]) -> usize {
        let in_memory = self.homes.iter().filter(|&(_, &home)| home == Home::Workgroup);
        let shapes = in_memory.map(|(&buffer, _)| [problem.pass.buffers[buffer].slabs, problem.quads(buffer)]);
        let rows = shapes.chain([self.staging(problem, ops)]).map(|[slabs, quads]| slabs * workgroup_stride(quads));
        let residuals: usize = ops.iter().map(|op| problem.work_of(op).residuals(self.teams)).sum();
        QUAD_BYTES * (rows.sum::<usize>() * self.teams.examples() + self.teams.threads) + 4 * residuals
    }
}

/// The row stride in workgroup memory. It is odd, so the same quad of adjacent rows falls in different banks.
pub(super) fn workgroup_stride(quads: usize) -> usize {
    quads | 1
}

pub(super) fn products<'a>(ops: &'a [&Op]) -> impl Iterator<Item = Product> + 'a {
    ops.iter().filter_map(|op| Product::of(op)).flat_map(|product| product.pieces(MOST_SUMS))
}

fn most_joined(ops: &[&Op]) -> usize {
    products(ops).map(|product| product.into.slabs.count).max().unwrap_or(1)
}

/// The weight gradient operations in `ops`, with only one kept for each layer.
pub(super) fn gradients<'a>(ops: &[&'a Op]) -> Vec<&'a WeightGrad> {
    let all = ops.iter().filter_map(|op| if let Op::WeightGrad(op) = op { Some((op.layer.bias, op)) } else { None });
    all.collect::<BTreeMap<_, _>>().into_values().collect()
}
