//! Turns a pass into kernels.
//!
//! `schedule` groups the operations into launches, and `placement` decides where a fused launch stores its buffers.
//! Then `fused` and `tiled` generate the kernels, from the shaders that `operations` specialises for each operation.

mod access;
mod buffers;
mod fused;
mod operations;
mod placement;
mod product;
mod schedule;
#[cfg(test)]
mod tests;
mod tiled;
mod traffic;
mod update;
mod work;

pub(super) use access::direction_widths;

use super::Capacity;
use super::shader::Source;
use super::tables::TableLayout;
use super::tensors::TensorLayout;
use super::tile::Tiles;
use crate::op::random::Stream;
use crate::op::{Activation, BufferId, Field, Mix, Op, Pass, Slabs, TensorId, UNKNOWN};
use access::Access;
use placement::{Home, Placement, Teams};
use schedule::Group;

/// Gives a launch's number of workgroups as a function of its number of examples.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    /// The rows for each example, or 0 if the launch size does not depend on the number of examples.
    rows: usize,
    /// The rows that one workgroup covers.
    height: usize,
    /// How many workgroups share those rows.
    across: usize,
}

impl Grid {
    pub fn fixed(workgroups: usize) -> Self {
        Self { rows: 0, height: 1, across: workgroups }
    }

    pub fn workgroups(self, examples: usize) -> usize {
        (examples * self.rows).div_ceil(self.height).max(1) * self.across
    }
}

/// A planned kernel that has not been compiled yet.
pub(super) struct Kernel {
    pub source: Source,
    pub grid: Grid,
    /// The names of the operations in it.
    pub operations: Vec<&'static str>,
    /// If it is a tiled product, the name of its shape, under which its best tile is cached.
    pub tiled: Option<String>,
    /// Its floating-point operations for each example.
    pub flops: u64,
    /// Its device memory traffic for a whole block, counting each location's read and write only once.
    pub bytes: u64,
    /// Roughly the most loop iterations that one thread runs.
    pub iterations: usize,
    pub has_terms: bool,
}

impl Kernel {
    pub fn new(source: Source, grid: Grid, operations: Vec<&'static str>) -> Self {
        Self { source, grid, operations, tiled: None, flops: 0, bytes: 0, iterations: 0, has_terms: false }
    }
}

/// The kernels and memory layout of a pass, for one block size.
pub(super) struct Plan {
    pub kernels: Vec<Kernel>,
    /// The first quad of each buffer that is in device memory.
    pub starts: Vec<usize>,
    /// The total size of those buffers, in quads.
    pub jets_len: usize,
    /// How many slots of each tensor's gradient a block fills.
    pub filled: Vec<usize>,
}

/// The inputs to planning.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pass: &'a Pass,
    tensors: &'a TensorLayout,
    tables: &'a TableLayout,
    block: usize,
    capacity: Capacity,
    tiles: Tiles<'a>,
    fuses_products: bool,
    /// A buffer that need not be filled, because the products can read its contents directly from the tables.
    gathered: Option<BufferId>,
}

/// The state for generating kernels, once it is decided where each buffer is stored.
struct Lowering<'a> {
    problem: Problem<'a>,
    homes: Vec<Home>,
    starts: Vec<usize>,
    /// How many slots of each tensor's gradient the kernels so far fill.
    filled: Vec<usize>,
}

impl<'a> Problem<'a> {
    pub fn new(
        pass: &'a Pass,
        (tensors, tables): (&'a TensorLayout, &'a TableLayout),
        block: usize,
        capacity: Capacity,
        tiles: Tiles<'a>,
    ) -> Self {
        let fuses_products = !matches!(tiles, Tiles::Forced(_));
        Self { pass, tensors, tables, block, capacity, tiles, fuses_products, gathered: only_gathered(pass) }
    }

    fn width(&self, buffer: BufferId) -> usize {
        self.pass.buffers[buffer].width
    }

    fn quads(&self, buffer: BufferId) -> usize {
        self.width(buffer).div_ceil(4)
    }

    fn example_quads(&self, buffer: BufferId) -> usize {
        self.pass.buffers[buffer].slabs * self.quads(buffer)
    }

    /// The offset of a tensor, in quads.
    fn start(&self, tensor: TensorId) -> usize {
        self.tensors.layout.slots[tensor].offset / 4
    }

    pub fn plan(self) -> Plan {
        let groups = self.schedule();
        let accesses: Vec<Vec<Access>> = groups.iter().map(|group| self.accesses(group)).collect();
        let buffers = 0..self.pass.buffers.len();
        // For each buffer, the first and the last launch that use it.
        let mut users = vec![None; buffers.len()];
        let mut homes = vec![Home::Unused; buffers.len()];
        for (at, access) in accesses.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |one| (at, one))) {
            access.spans().for_each(|span| users[span.buffer].get_or_insert([at; 2])[1] = at);
            access.reads.iter().for_each(|span| homes[span.buffer] = Home::Device);
        }
        for output in &self.pass.outputs {
            (homes[output.buffer], users[output.buffer]) = (Home::Device, None);
        }
        // A fully fused pass still fills the buffer, because its weight gradients read faster from workgroup memory.
        let is_filled =
            |buffer| accesses.iter().flatten().flat_map(|one| &one.writes).any(|span| span.buffer == buffer);
        if let Some(buffer) = self.gathered.filter(|&buffer| !is_filled(buffer)) {
            homes[buffer] = Home::Gathered;
        }

        let place = |(at, group): (usize, &Group)| {
            let Group::Fused(ops) = group else { return Placement::in_device_memory(Teams::SINGLE) };
            let is_local = |&buffer: &BufferId| homes[buffer] == Home::Device && users[buffer] == Some([at; 2]);
            Placement::new(&self, ops, &buffers.clone().filter(is_local).collect::<Vec<_>>())
        };
        let placements: Vec<Placement> = groups.iter().enumerate().map(place).collect();
        placements.iter().flat_map(|placement| &placement.homes).for_each(|(&buffer, &home)| homes[buffer] = home);

        // Pad to whole workgroups, whose spare examples need rows too. Each buffer starts on a cache
        // line.
        let most_examples = placements.iter().map(|placement| placement.teams.examples()).max().unwrap_or(1);
        let mut jets_len = 0usize;
        let allot = |buffer| {
            let rows = if homes[buffer] == Home::Device { self.block.next_multiple_of(most_examples) } else { 0 };
            let end = jets_len.saturating_add(rows.saturating_mul(self.example_quads(buffer)).next_multiple_of(8));
            std::mem::replace(&mut jets_len, end)
        };
        let starts = buffers.map(allot).collect();

        let mut lowering = Lowering { problem: self, homes, starts, filled: vec![0; self.tensors.layout.slots.len()] };
        let lower = |((group, placement), accesses): ((&Group, &Placement), &Vec<Access>)| {
            let mut kernel = match group {
                Group::Fused(ops) => lowering.fused(ops, placement, 1),
                Group::Sharded(op) => lowering.fused(&[op], placement, self.work_of(op).rounds(placement.teams)),
                Group::Layer(product) => lowering.layer(*product),
                Group::WeightGrads(ops) => lowering.weight_grads(ops),
                Group::Contract(op) => lowering.contract(op),
            };
            kernel.bytes += lowering.traffic(accesses);
            let source = kernel.source.with("UNKNOWN", UNKNOWN).with("SLOT_QUADS", self.tensors.layout.len / 4);
            Kernel { source: source.with_variants(&Stream::ON_DEVICE).with_variants(&Activation::ALL), ..kernel }
        };
        let kernels = groups.iter().zip(&placements).zip(&accesses).map(lower).collect();
        Plan { kernels, starts: lowering.starts, jets_len, filled: lowering.filled }
    }

    fn accesses(&self, group: &Group) -> Vec<Access> {
        let of = |op: &Op| Access::of(op, self.pass);
        match group {
            Group::Fused(ops) => ops.iter().map(|op| of(op)).collect(),
            Group::Sharded(op) => vec![of(op)],
            Group::Layer(product) => vec![Access::of_product(*product)],
            Group::WeightGrads(ops) => ops.iter().map(|&op| of(&op.clone().into())).collect(),
            Group::Contract(op) => vec![of(&(*op).clone().into())],
        }
    }

    /// The floating-point operations in multiplying one example's slabs by these weights.
    fn flops(&self, weights: TensorId, slabs: Slabs) -> u64 {
        2 * self.tensors.layout.slots[weights].len() as u64 * slabs.count as u64
    }
}

/// Finds a buffer that holds only a copy of the inputs followed by their tangents, and that only the products read.
fn only_gathered(pass: &Pass) -> Option<BufferId> {
    let Some(Op::Gather(first)) = pass.ops.first() else { return None };
    let buffer = first.into.buffer;
    let suits = |op: &Op| match op {
        Op::Gather(op) if op.into.buffer == buffer => {
            op.mix == Mix::Each && matches!((op.field, op.into.slabs.start), (Field::Inputs, 0) | (Field::Tangents, 1))
        }
        Op::Forward(_) => true,
        Op::WeightGrad(op) => !op.layer.tied || op.input != Some(buffer),
        _ => !Access::of(op, pass).touches(buffer),
    };
    (pass.ops.iter().all(suits) && pass.outputs.iter().all(|output| output.buffer != buffer)).then_some(buffer)
}
