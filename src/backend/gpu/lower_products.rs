//! Turns the three matrix products into kernels.

use super::kernel::Access::{Read, Write};
use super::kernel::Resource::{Gradient, Jets, Tensors};
use super::kernel::{Grid, Kernel, memo};
use super::lower::Lowering;
use super::source::{Source, wgsl};
use super::tile::{MOST_JOINED, Tile};
use crate::op::{Backward, BufferId, Forward, Gate, Layer, Planes, Span, TensorId, WeightGrad};

/// Whether there are too many planes to meet in one thread, so that plane 0 goes by itself.
fn goes_apart(planes: Planes, gate: Option<Gate>) -> bool {
    gate.is_some() && planes.has_primal() && planes.count > MOST_JOINED
}

impl Lowering<'_> {
    fn layer(
        &self,
        source: Source,
        (weights, transposed): (TensorId, bool),
        from: BufferId,
        into: Span,
        gate: Option<Gate>,
    ) -> Kernel {
        let (depth, columns, planes) = (self.width(from), self.width(into.buffer), into.planes);
        let joined = if gate.is_some() && planes.has_primal() { planes.count } else { 1 };
        let rows = planes.count * self.block;
        let fit = |tile: Tile| self.tile.unwrap_or(tile).fitted(rows, columns, joined);
        let tile = Tile::choose(fit, |tile| tile.count(rows, columns));
        let source = tile
            .describe(source, depth, joined)
            .with_planes(planes)
            .with_gate(gate)
            .with("JOINED", joined)
            .with("DEPTH", depth)
            .with("COLUMNS", columns)
            .with("TRANSPOSED", transposed)
            .with("WEIGHTS", self.offset(weights) / 4)
            .with("WEIGHT_STRIDE", self.slots.layout.slots[weights].panel / 4);
        let grid = Grid { per_example: planes.count, per_group: tile.height(), times: tile.tiles_across(columns) };
        let bindings = [Read(Jets(from)), Read(Tensors), Write(Jets(into.buffer)), Write(memo(gate))];
        Kernel { iterations: depth / 2, ..Kernel::new(source, tile.threads(), grid, &bindings) }
    }

    pub fn forward(&self, &Forward { layer, from, into, gate }: &Forward) -> Vec<Kernel> {
        let kernel = |planes: Planes| {
            let source = wgsl!("random", "block", "activation", "product", "layer"; "forward");
            let source = source.with("BIAS", self.offset(layer.bias) / 4);
            self.layer(source, (layer.weights, layer.tied), from, planes.of(into.buffer), gate)
        };
        if goes_apart(into.planes, gate) {
            vec![kernel(Planes::PRIMAL), kernel(into.planes.tangents())]
        } else {
            vec![kernel(into.planes)]
        }
    }

    pub fn backward(&self, &Backward { layer, from, into, gate, settled }: &Backward) -> Vec<Kernel> {
        let kernel = |planes: Planes, settled: Planes| {
            let source = wgsl!("random", "block", "activation", "product", "layer"; "backward")
                .with("SETTLED_START", settled.start)
                .with("SETTLED_END", settled.end());
            self.layer(source, (layer.weights, !layer.tied), from, planes.of(into.buffer), gate)
        };
        if goes_apart(into.planes, gate) {
            let all_settled = Planes::between(1, into.planes.end() + settled.count);
            vec![kernel(into.planes.tangents(), Planes::NONE), kernel(Planes::PRIMAL, all_settled)]
        } else {
            vec![kernel(into.planes, settled)]
        }
    }

    pub fn weight_grad(&self, &WeightGrad { layer, input, adjoints }: &WeightGrad) -> Vec<Kernel> {
        let Layer { weights, bias, tied } = layer;
        // With no left matrix the kernel sums only the bias.
        let kernel = |left: Option<BufferId>, right: BufferId, has_bias: bool| {
            let split = self.slots.gradients[if left.is_some() { weights } else { bias }];
            let (rows, columns) = (left.map_or(0, |left| self.width(left)), self.width(right));
            let planes = if left.is_some() { adjoints.planes.count } else { 1 };
            let source = split
                .tile
                .describe(wgsl!("random", "block", "product"; "weight_grad"), planes * self.block, 1)
                .with("PLANES", planes)
                .with("LEFT_WIDTH", rows)
                .with("COLUMNS", columns)
                .with("SPLITS", split.splits)
                .with("WEIGHTS", split.offset / 4)
                .with("HAS_BIAS", has_bias)
                .with("BIAS", self.slots.gradients[bias].offset / 4);
            let grid = Grid::fixed(split.tile.count(rows, columns) * split.splits);
            let bindings = [Read(Jets(left.unwrap_or(right))), Read(Jets(right)), Write(Gradient)];
            let part = (planes * self.block).div_ceil(split.splits);
            Kernel {
                iterations: part + part.min(self.block),
                ..Kernel::new(source, split.tile.threads(), grid, &bindings)
            }
        };
        match input {
            Some(input) if tied => {
                vec![kernel(Some(adjoints.buffer), input, false), kernel(None, adjoints.buffer, true)]
            }
            _ => vec![kernel(input, adjoints.buffer, true)],
        }
    }
}
