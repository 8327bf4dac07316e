//! Finite moves of an image's pixels.

use super::context::{Block, scratch_runs};
use super::image::{finite_move, pad};
use super::storage::JetBuffer;
use crate::math::real::Real;
use crate::op::random::{Key, Stream};
use crate::op::{Generator, Warp};

const NODES: usize = Warp::CELLS + 2;
/// Pixels go in runs of a fixed length, so that each step on them is a few vector instructions.
const RUN: usize = 16;

type Run<T> = [T; RUN];

/// Where following the generator for unit time takes [1, x, y]: the exponential of its matrix.
#[inline(always)]
fn flow<T: Real>(generator: Generator) -> [[T; 3]; 2] {
    let rates = [generator.u.map(T::of), generator.v.map(T::of)];
    let still = [[0.0, 1.0, 0.0].map(T::of), [0.0, 0.0, 1.0].map(T::of)];
    let mut map = still;
    for term in (1..=Warp::TERMS).rev() {
        let (share, [x, y]) = (T::of(term as f32).recip(), map);
        for (axis, [constant, by_x, by_y]) in rates.into_iter().enumerate() {
            let constant = [constant, T::zero(), T::zero()];
            (0..3)
                .for_each(|at| map[axis][at] = still[axis][at] + share * (constant[at] + by_x * x[at] + by_y * y[at]));
        }
    }
    map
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

/// start + Σ weights[node] × runs[node × step].
#[inline(always)]
fn blend<T: Real>(mut start: Run<T>, weights: [T; NODES], runs: &[Run<T>], step: usize) -> Run<T> {
    for (node, weight) in weights.into_iter().enumerate() {
        let run = runs[node * step];
        for lane in 0..RUN {
            start[lane] = weight.mul_add(run[lane], start[lane]);
        }
    }
    start
}

/// For each row of nodes, the elastic field along a row of pixels: `[axis][node row][column]`.
#[inline(always)]
fn spread_nodes<T: Real>(op: &Warp, key: Key, splines: &[Run<T>], fields: &mut [Run<T>]) {
    let (size, runs) = (T::of(op.node_size()), splines.len() / NODES);
    for (row, field) in fields.chunks_exact_mut(runs).enumerate() {
        let nodes: [T; NODES] = std::array::from_fn(|column| size * T::of(key.uniform(row * NODES + column)));
        for (run, into) in field.iter_mut().enumerate() {
            *into = blend([T::zero(); RUN], nodes, &splines[run..], runs);
        }
    }
}

/// Bilinear samples of a padded image, at places that lie inside it.
#[inline(always)]
fn sample<T: Real>(padded: &[T], [stride, channels]: [usize; 2], [xs, ys]: [Run<T>; 2], into: &mut [T]) {
    let (mut corners, mut across, mut down) = ([0; RUN], xs, ys);
    for lane in 0..RUN {
        let (left, top) = (xs[lane].floor(), ys[lane].floor());
        corners[lane] = (top.whole() + 1) * stride as u32 + (left.whole() + 1) * channels as u32;
        (across[lane], down[lane]) = (xs[lane] - left, ys[lane] - top);
    }
    for channel in 0..channels {
        let mut pairs = [[[T::zero(); 2]; RUN]; 2];
        for (pairs, padded) in pairs.iter_mut().zip([&padded[channel..], &padded[channel + stride..]]) {
            for (pair, corner) in pairs.iter_mut().zip(corners) {
                let ends = &padded[corner as usize..corner as usize + channels + 1];
                *pair = [ends[0], ends[channels]];
            }
        }
        let mut values = [T::zero(); RUN];
        for lane in 0..RUN {
            let [upper, lower] = [pairs[0][lane], pairs[1][lane]];
            let upper = upper[0] + across[lane] * (upper[1] - upper[0]);
            values[lane] = upper + down[lane] * (lower[0] + across[lane] * (lower[1] - lower[0]) - upper);
        }
        for (pixel, &value) in into.chunks_exact_mut(channels).zip(&values) {
            pixel[channel] = value;
        }
    }
}

#[inline(always)]
pub(super) fn warp<T: Real>(op: &Warp, block: &Block<T>, buffers: &mut [JetBuffer<T>], scratch: &mut Vec<T>) {
    let (jets, shape) = (&mut buffers[op.buffer], op.generators.shape);
    let (width, channels, stride) = (shape.width, shape.channels, (shape.width + 2) * shape.channels);
    let runs = width.div_ceil(RUN);
    let len = (stride * (shape.height + 2)).max(2 * NODES * runs * RUN).max(NODES * shape.height);
    let [padded, splines, fields, downs] = scratch_runs(scratch, len);
    for column in 0..runs * RUN {
        let weights = spline::<T>(column.min(width - 1), width);
        (0..NODES).for_each(|node| splines[node * runs * RUN + column] = weights[node]);
    }
    let downs = &mut downs.as_chunks_mut::<NODES>().0[..shape.height];
    downs.iter_mut().enumerate().for_each(|(row, down)| *down = spline(row, shape.height));
    let splines = &splines.as_chunks::<RUN>().0[..NODES * runs];
    let fields = &mut fields.as_chunks_mut::<RUN>().0[..2 * NODES * runs];
    let last = [T::of((width - 1) as f32), T::of((shape.height - 1) as f32)];
    let centre = last.map(|last| last * T::of(0.5));
    let lanes: Run<T> = std::array::from_fn(|lane| T::of(lane as f32));

    for example in 0..block.len() {
        let map = flow::<T>(finite_move(&op.generators, op.amounts, block.key(Stream::WarpAmounts, example)));
        if op.elastic != 0.0 {
            spread_nodes(op, block.key(Stream::Elastic, example), splines, fields);
        }
        let [image, into] = jets.rows([op.from, op.into], example);
        pad(image, shape, 1, padded);
        for ((row, into), down) in into.chunks_exact_mut(width * channels).enumerate().zip(&*downs) {
            for (run, into) in into.chunks_mut(RUN * channels).enumerate() {
                let (x, y) = (T::of((run * RUN) as f32) - centre[0], T::of(row as f32) - centre[1]);
                let mut places = [[T::zero(); RUN]; 2];
                for axis in 0..2 {
                    let [constant, by_x, by_y] = map[axis];
                    let mut sources = lanes;
                    for source in &mut sources {
                        *source = by_x.mul_add(*source, centre[axis] + constant + by_x * x + by_y * y);
                    }
                    if op.elastic != 0.0 {
                        sources = blend(sources, *down, &fields[axis * NODES * runs + run..], runs);
                    }
                    for lane in 0..RUN {
                        places[axis][lane] = sources[lane].max(T::zero()).min(last[axis]);
                    }
                }
                // With one channel known at compile time, neighbours are fetched together.
                if channels == 1 {
                    sample(padded, [stride, 1], places, into)
                } else {
                    sample(padded, [stride, channels], places, into)
                }
            }
        }
    }
}
