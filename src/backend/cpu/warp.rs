//! Finite moves of an image's pixels.

use super::image::{finite_move, pad};
use super::real::{Real, add_scaled};
use super::storage::Jets;
use super::worker::{Block, scratch_runs};
use crate::op::random::{Key, Stream};
use crate::op::{Generator, Warp};

const NODES: usize = Warp::CELLS + 2;

/// Where following the generator for unit time takes [1, x, y]: the exponential of its matrix.
#[inline(always)]
fn flow<T: Real>(generator: Generator) -> [[T; 3]; 2] {
    let rates = [generator.u.map(T::of), generator.v.map(T::of)];
    let still = [[0.0, 1.0, 0.0].map(T::of), [0.0, 0.0, 1.0].map(T::of)];
    (1..=Warp::TERMS).rev().fold(still, |[x, y], term| {
        let share = T::of(term as f32).recip();
        std::array::from_fn(|axis| {
            let [constant, by_x, by_y] = rates[axis];
            let constant = [constant, T::zero(), T::zero()];
            std::array::from_fn(|at| still[axis][at] + share * (constant[at] + by_x * x[at] + by_y * y[at]))
        })
    })
}

/// Each node's weight at one of `len` positions.
#[inline(always)]
fn spline<T: Real>(position: usize, len: usize) -> [T; NODES] {
    let place = (T::of(position as f32) + T::of(0.5)) * T::of(Warp::CELLS as f32) / T::of(len as f32);
    let cell = place.floor();
    let (ahead, half, mut weights) = (place - cell, T::of(0.5), [T::zero(); NODES]);
    let behind = T::one() - ahead;
    let three = [half * behind * behind, half + ahead * behind, half * ahead * ahead];
    weights[cell.into() as usize..][..3].copy_from_slice(&three);
    weights
}

/// The elastic field's nodes, `[axis][row][column]`.
#[inline(always)]
fn elastic_nodes<T: Real>(op: &Warp, key: Key) -> [[[T; NODES]; NODES]; 2] {
    let size = T::of(op.node_size());
    let node = |axis: usize, row, column| size * T::of(key.uniform((axis * NODES + row) * NODES + column));
    std::array::from_fn(|axis| std::array::from_fn(|row| std::array::from_fn(|column| node(axis, row, column))))
}

#[inline(always)]
pub(super) fn warp<T: Real>(op: &Warp, block: &Block<T>, buffers: &mut [Jets<T>], scratch: &mut Vec<T>) {
    let (jets, shape) = (&mut buffers[op.buffer], op.generators.shape);
    let (width, channels, stride) = (shape.width, shape.channels, (shape.width + 2) * shape.channels);
    let [padded, splines, xs, ys] = scratch_runs(scratch, (stride * (shape.height + 2)).max(NODES * width));
    for column in 0..width {
        spline::<T>(column, width)
            .iter()
            .enumerate()
            .for_each(|(node, &weight)| splines[node * width + column] = weight);
    }
    let last = [T::of((width - 1) as f32), T::of((shape.height - 1) as f32)];
    let centre = last.map(|last| last * T::of(0.5));

    for example in 0..block.len() {
        let map = flow::<T>(finite_move(&op.generators, op.amounts, block.key(Stream::WarpAmounts, example)));
        let nodes = (op.elastic != 0.0).then(|| elastic_nodes::<T>(op, block.key(Stream::Elastic, example)));
        let [image, into] = jets.rows([op.from, op.into], example);
        pad(image, shape, 1, padded);
        for (row, into) in into.chunks_exact_mut(width * channels).enumerate() {
            let (y, down) = (T::of(row as f32) - centre[1], spline::<T>(row, shape.height));
            for (axis, sources) in [&mut xs[..width], &mut ys[..width]].into_iter().enumerate() {
                let start = centre[axis] + map[axis][0] - map[axis][1] * centre[0] + map[axis][2] * y;
                sources.iter_mut().zip(0i32..).for_each(|(source, x)| *source = start + map[axis][1] * T::of(x as f32));
                if let Some(nodes) = &nodes {
                    let mut across = [T::zero(); NODES];
                    nodes[axis].iter().zip(down).for_each(|(nodes, weight)| add_scaled(&mut across, weight, nodes));
                    splines
                        .chunks_exact(width)
                        .zip(across)
                        .for_each(|(spline, node)| add_scaled(sources, node, spline));
                }
                sources.iter_mut().for_each(|source| *source = source.max(T::zero()).min(last[axis]));
            }
            for ((pixel, &x), &y) in into.chunks_exact_mut(channels).zip(&*xs).zip(&*ys) {
                let (left, top) = (x.floor(), y.floor());
                let corner = (top.into() as u32 as usize + 1) * stride + (left.into() as u32 as usize + 1) * channels;
                let (upper, lower) = padded[corner..corner + stride + 2 * channels].split_at(stride);
                for (channel, into) in pixel.iter_mut().enumerate() {
                    let blend = |row: &[T]| row[channel] + (x - left) * (row[channel + channels] - row[channel]);
                    *into = blend(upper) + (y - top) * (blend(lower) - blend(upper));
                }
            }
        }
    }
}
