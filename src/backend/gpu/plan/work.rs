//! How a workgroup's threads share an operation that is not a matrix product.

use super::Problem;
use super::placement::Teams;
use crate::backend::gpu::shader::Source;
use crate::op::{BufferId, Mix, Onto, Op, Warp};

/// The most residuals that `project` keeps in workgroup memory, unless a single row has more.
const MOST_RESIDUALS: usize = 512;
/// The approximate number of loop iterations in one reduction across lanes.
const FOLD_ITERATIONS: usize = 9;

/// An operation's work on one example.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub rows: usize,
    pub quads: usize,
    /// Whether it reduces along rows (`shaders/parts/rows.wgsl`), or treats each quad independently (`items.wgsl`).
    sums_rows: bool,
    /// The approximate number of passes over each row or, without reductions, of loop iterations for each quad.
    loops: usize,
    /// How many residuals each row keeps in workgroup memory.
    directions: usize,
}

impl Problem<'_> {
    pub(super) fn work_of(&self, op: &Op) -> Work {
        let items = |rows, buffer: BufferId, loops| Work { rows, quads: self.quads(buffer), loops, ..Work::default() };
        let sums = |rows, buffer, loops| Work { sums_rows: true, ..items(rows, buffer, loops) };
        match op {
            Op::Gather(op) => {
                let mixed = if op.mix == Mix::Each { 0 } else { self.tables[op.field].directions };
                items(op.into.slabs.count, op.into.buffer, mixed)
            }
            Op::Warp(op) => items(1, op.buffer, Warp::TERMS + op.generators.list.len()),
            Op::Perturb(op) => items(1, op.buffer, 8 + op.generators.list.len()),
            Op::ImageTangents(op) => items(1, op.into.buffer, 8 + op.into.slabs.count * (2 + op.generators.list.len())),
            Op::SignStep(op) => items(1, op.buffer, 0),
            Op::Cotangents(op) => sums(op.into.slabs.count, op.outputs, 3),
            Op::Project(op) => {
                let directions = if let Onto::Slabs(slabs) = op.onto { slabs.count } else { 0 };
                Work { directions, ..sums(op.vjps.slabs.count, op.vjps.buffer, 1 + 2 * directions) }
            }
            Op::Orthonormalize(op) => sums(1, op.span.buffer, op.span.slabs.count * (2 * op.span.slabs.count + 1)),
            Op::LossGradient(op) => {
                let mixed = |sampled| if sampled { self.tables[crate::op::Field::Slopes].directions } else { 0 };
                sums(
                    1,
                    op.outputs,
                    8 + op.penalty.map_or(0, |penalty| penalty.slabs.count * (4 + mixed(penalty.sampled))),
                )
            }
            Op::Forward(_) | Op::Backward(_) | Op::WeightGrad(_) | Op::Contract(_) => Work::default(),
        }
    }
}

impl Work {
    /// How many threads share a row.
    fn lanes(self, teams: Teams) -> usize {
        let for_residuals = (teams.threads * self.directions).div_ceil(MOST_RESIDUALS);
        self.quads.div_ceil(4).max(for_residuals).next_power_of_two().min(teams.threads)
    }

    fn rows_at_once(self, teams: Teams) -> usize {
        (teams.threads / self.lanes(teams)).min(self.rows * teams.examples())
    }

    pub fn residuals(self, teams: Teams) -> usize {
        self.rows_at_once(teams) * self.directions
    }

    /// How many rounds a workgroup needs to cover all the work on its examples.
    pub fn rounds(self, teams: Teams) -> usize {
        let threads = if self.sums_rows { self.lanes(teams) } else { self.quads };
        (teams.examples() * self.rows * threads).div_ceil(teams.threads)
    }

    /// An estimate of one thread's loop iterations in a round.
    pub fn iterations(self, teams: Teams) -> usize {
        let each = if self.sums_rows { self.quads.div_ceil(self.lanes(teams)) + 1 + FOLD_ITERATIONS } else { 1 };
        2 + self.loops * each
    }

    pub fn describe(self, source: Source, teams: Teams, rounds: usize) -> Source {
        source
            .with("ROUNDS", rounds)
            .with("QUADS", self.quads)
            .with("ITEMS", self.rows * self.quads)
            .with("ROWS", self.rows)
            .with("LANES", self.lanes(teams))
            .with("ROWS_AT_ONCE", self.rows_at_once(teams))
    }
}
