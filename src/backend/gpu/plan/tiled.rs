//! Generates the kernels whose workgroups each take a piece of a large matrix, instead of a few examples.

use super::placement::Home;
use super::product::Product;
use super::{Grid, Kernel, Lowering, Problem};
use crate::backend::gpu::MOST_THREADS;
use crate::backend::gpu::shader::Source;
use crate::backend::gpu::tile::ProductShape;
use crate::op::{BufferId, Contract, WeightGrad};

impl Problem<'_> {
    /// The most gradient slots to use: two for each core, or fewer if memory is short.
    pub(super) fn most_slots(&self) -> usize {
        (2 * self.capacity.cores).min(self.tensors.most_slots)
    }
}

impl Lowering<'_> {
    pub fn layer(&self, product: Product) -> Kernel {
        let (problem, slabs, weights) = (&self.problem, product.into.slabs, product.layer.weights);
        let (depth, columns) = (problem.width(product.from), problem.width(product.into.buffer));
        let joined = if product.joins_slabs() { slabs.count } else { 1 };
        let results = vec![[slabs.count * problem.block, columns]];
        let shape = ProductShape { results, depth, joined, slots: 1, along_depth: [true, product.is_transposed()] };
        let tiling = shape.tiling(problem.capacity, problem.tiles);
        let source = tiling
            .describe(self.finished(Source::new("kernels/layer"), product, joined))
            .with("ITEMS", tiling.thread_rows() / joined)
            .with("TILES_ACROSS", tiling.tiles_across(columns))
            .with("WEIGHTS", problem.start(weights))
            .with("WEIGHT_QUADS", problem.tensors.layout.slots[weights].panel / 4);
        let grid = Grid { rows: slabs.count, height: tiling.height(), across: tiling.tiles_across(columns) };
        Kernel {
            tiled: Some(shape.name()),
            flops: problem.flops(weights, slabs),
            iterations: depth / 2 + tiling.thread_rows() * 2 * product.deferred.count,
            ..Kernel::new(source, grid, vec![product.name()])
        }
    }

    pub fn weight_grads(&mut self, ops: &[&WeightGrad]) -> Kernel {
        let problem = self.problem;
        // Pair each layer's operation with its left and right operands.
        let sides = |op: &&WeightGrad| {
            op.input.map(|input| if op.layer.tied { [op.adjoints.buffer, input] } else { [input, op.adjoints.buffer] })
        };
        let layers: Vec<(&WeightGrad, [BufferId; 2])> = ops.iter().filter_map(|op| Some((*op, sides(op)?))).collect();
        let slabs = layers.first().map_or(1, |(op, _)| op.adjoints.slabs.count);
        let results = layers.iter().map(|(_, sides)| sides.map(|buffer| problem.width(buffer))).collect();
        let mut shape =
            ProductShape { results, depth: slabs * problem.block, joined: 4, slots: 1, along_depth: [false; 2] };
        shape.slots = shape.wanted_slots(problem.capacity).min(problem.most_slots());
        let tiling = shape.tiling(problem.capacity, problem.tiles);

        // Gives each tensor a consecutive range of tiles or threads. Returns the shader's entries and the total count.
        let mut bytes = 0;
        let mut number = |tensors: Vec<(usize, usize)>| {
            let mut total = 0;
            let entry = |(tensor, count)| {
                let (stored, [id, start, earlier]) = self.fill(tensor, shape.slots);
                bytes += stored;
                total += count;
                [id, start, earlier, total - count]
            };
            (tensors.into_iter().map(entry).collect::<Vec<_>>(), total)
        };
        let tile_counts =
            layers.iter().zip(&shape.results).map(|((op, _), &result)| (op.layer.weights, tiling.count(result)));
        let (weight_tensors, tiles) = number(tile_counts.collect());
        let (bias_tensors, bias_threads) =
            number(ops.iter().map(|op| (op.layer.bias, problem.quads(op.adjoints.buffer))).collect());
        let bias_groups = bias_threads.div_ceil(tiling.threads());

        let place = |buffer: BufferId| [self.starts[buffer], problem.pass.buffers[buffer].slabs, problem.width(buffer)];
        let side = |side: usize| layers.iter().map(|(_, sides)| place(sides[side])).collect::<Vec<_>>();
        let gathered = layers.iter().find(|(_, [left, _])| self.homes[*left] == Home::Gathered);
        let source = tiling
            .describe(Source::new("kernels/weight_grad"))
            .with("SLABS", slabs)
            .with("SLOTS", shape.slots)
            .with("TILES", tiles)
            .with("LAYERS", layers.len())
            .with("LEFTS", side(0))
            .with("RIGHTS", side(1))
            .with("WEIGHT_TENSORS", weight_tensors)
            .with("HAS_GATHERED", gathered.is_some())
            .with("GATHERED_TENSOR", gathered.map_or(0, |(op, _)| op.layer.weights))
            .with("DENSE", layers.iter().flat_map(|(_, sides)| sides).all(|&buffer| place(buffer)[1] == slabs))
            .with("BIAS_GROUPS", bias_groups)
            .with("BIASES", ops.len())
            .with("ADJOINTS", ops.iter().map(|op| place(op.adjoints.buffer)).collect::<Vec<_>>())
            .with("BIAS_TENSORS", bias_tensors)
            .buffer("gathered", self.buffer(gathered.map(|(_, [left, _])| *left)));
        Kernel {
            tiled: Some(shape.name()),
            flops: layers.iter().map(|(op, _)| problem.flops(op.layer.weights, op.adjoints.slabs)).sum(),
            bytes,
            iterations: shape.depth.div_ceil(shape.slots),
            ..Kernel::new(source, Grid::fixed(shape.slots * (bias_groups + tiles)), vec!["weight_grad"; ops.len()])
        }
    }

    pub fn contract(&mut self, op: &Contract) -> Kernel {
        let (bytes, tensor) = self.fill(op.weights, 1);
        let (inputs, quads) = (self.problem.tensors.layout.slots[op.weights].inputs, self.problem.quads(op.adjoints));
        let source = Source::new("kernels/contract")
            .with_activation(Some(op.activation))
            .with("THREADS", MOST_THREADS)
            .with("EXCHANGED", 1)
            .with("INPUTS", inputs)
            .with("QUADS", quads)
            .with("WEIGHT_TENSOR", tensor)
            .setting("WEIGHT", op.weight)
            .buffer("saved", self.buffer(op.activation.saved))
            .buffer("adjoints", self.buffer(op.adjoints));
        let iterations = (2 * inputs + self.problem.block) / MOST_THREADS;
        Kernel { bytes, iterations, has_terms: true, ..Kernel::new(source, Grid::fixed(quads), vec!["contract"]) }
    }
}
