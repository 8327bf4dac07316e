//! An image's tangents, and finite moves along those that shift no pixel.

use super::context::{Block, scratch_runs};
use super::sign_step::keep_in_range;
use super::storage::JetBuffer;
use crate::data::Shape;
use crate::math::real::Real;
use crate::op::random::{Key, Stream};
use crate::op::{Amounts, Generator, Generators, ImageTangents, Mix, Perturb, derivative_taps};
use std::sync::LazyLock;

const RADIUS: usize = 3;
static TAPS: LazyLock<[[f32; 7]; 2]> = LazyLock::new(derivative_taps);

/// Copies an image into the middle of a larger one, and repeats its edge pixels out to the border.
#[inline(always)]
pub(super) fn pad<T: Real>(image: &[T], shape: Shape, border: usize, padded: &mut [T]) {
    let (row_len, edge) = (shape.width * shape.channels, border * shape.channels);
    for (y, into) in padded.chunks_exact_mut(row_len + 2 * edge).take(shape.height + 2 * border).enumerate() {
        let row = &image[y.saturating_sub(border).min(shape.height - 1) * row_len..][..row_len];
        into[edge..edge + row_len].copy_from_slice(row);
        for at in 0..edge {
            into[edge - 1 - at] = into[edge - 1 - at + shape.channels];
            into[edge + row_len + at] = into[edge + row_len + at - shape.channels];
        }
    }
}

/// into[i] = Σ_t taps[t] × from[i + t × step].
#[inline(always)]
fn correlate<T: Real>(into: &mut [T], taps: &[f32; 7], from: &[T], step: usize) {
    let shifted: [&[T]; 7] = std::array::from_fn(|tap| &from[tap * step..][..into.len()]);
    let taps = taps.map(T::of);
    for (at, into) in into.iter_mut().enumerate() {
        let mut sum = taps[0] * shifted[0][at];
        for tap in 1..7 {
            sum += taps[tap] * shifted[tap][at];
        }
        *into = sum;
    }
}

/// One image's Gaussian derivatives, from which any generator's tangent follows.
struct Derivatives<'a, T> {
    shape: Shape,
    zero: &'a [T],
    /// The length of a padded row. The whole padded image is filtered as one long row.
    stride: usize,
    padded: &'a mut [T],
    halfway: &'a mut [T],
    along_x: &'a mut [T],
    along_y: &'a mut [T],
    /// Each entry's x within a row.
    xs: &'a [T],
}

impl<'a, T: Real> Derivatives<'a, T> {
    #[inline(always)]
    fn new(generators: &Generators, block: &'a Block<T>, scratch: &'a mut Vec<T>) -> Self {
        let shape = generators.shape;
        let stride = (shape.width + 2 * RADIUS) * shape.channels;
        let [padded, halfway, along_x, along_y, xs] = scratch_runs(scratch, stride * (shape.height + 2 * RADIUS));
        for (x, pixel) in xs.chunks_exact_mut(shape.channels).take(shape.width).enumerate() {
            pixel.fill(T::of(x as f32 - (shape.width - 1) as f32 / 2.0));
        }
        Self { shape, zero: block.weights.tensor(generators.zero), stride, padded, halfway, along_x, along_y, xs }
    }

    #[inline(always)]
    fn measure(&mut self, image: &[T]) {
        let ([smooth, slope], channels, len) = (&*TAPS, self.shape.channels, self.stride * self.shape.height);
        pad(image, self.shape, RADIUS, self.padded);
        for (into, down, across) in [(&mut *self.along_x, smooth, slope), (&mut *self.along_y, slope, smooth)] {
            correlate(&mut self.halfway[..len], down, self.padded, self.stride);
            correlate(&mut into[..len - 2 * RADIUS * channels], across, self.halfway, channels);
        }
    }

    /// Adds the terms in I_x and I_y.
    #[inline(always)]
    fn add_spatial(&self, generator: Generator, into: &mut [T]) {
        let (u, v, thicken) = (generator.u.map(T::of), generator.v.map(T::of), T::of(generator.thicken));
        for (row, into) in into.chunks_exact_mut(self.shape.width * self.shape.channels).enumerate() {
            let y = T::of(row as f32 - (self.shape.height - 1) as f32 / 2.0);
            let (u_row, v_row) = (u[0] + u[2] * y, v[0] + v[2] * y);
            let slopes = self.along_x[row * self.stride..].iter().zip(&self.along_y[row * self.stride..]);
            for ((into, &x), (&dx, &dy)) in into.iter_mut().zip(self.xs).zip(slopes) {
                *into += (u_row + u[1] * x + thicken * dx) * dx + (v_row + v[1] * x + thicken * dy) * dy;
            }
        }
    }

    /// Adds the terms that need no neighbours.
    #[inline(always)]
    fn add_pointwise(&self, generator: Generator, image: &[T], noise: Key, into: &mut [T]) {
        if generator.gain != 0.0 || generator.offset != 0.0 {
            for ((into, &value), &zero) in into.iter_mut().zip(image).zip(self.zero) {
                *into += T::of(generator.gain) * (value - zero) + T::of(generator.offset);
            }
        }
        if generator.noise != 0.0 {
            for (into, at) in into.iter_mut().zip(0u32..) {
                *into += T::of(generator.noise * noise.sign(at as usize));
            }
        }
    }
}

/// Σ amount(l) × generator l.
#[inline(always)]
fn combine(generators: &Generators, amount: impl Fn(usize) -> f32) -> Generator {
    generators.list.iter().enumerate().fold(Generator::default(), |sum, (at, &one)| sum.plus(amount(at), one))
}

/// The generator of one example's finite move.
#[inline(always)]
pub(super) fn finite_move(generators: &Generators, amounts: Amounts, key: Key) -> Generator {
    combine(generators, |at| match amounts {
        Amounts::Random(spread) => spread * key.uniform(at),
        Amounts::Fixed(amount) => amount,
    })
}

#[inline(always)]
pub(super) fn image_tangents<T: Real>(
    op: &ImageTangents,
    block: &Block<T>,
    buffers: &mut [JetBuffer<T>],
    scratch: &mut Vec<T>,
) {
    let jets = &mut buffers[op.into.buffer];
    let mut derivatives = Derivatives::new(&op.generators, block, scratch);
    let need_gradient = op.generators.need_gradient();
    for example in 0..block.len() {
        if need_gradient {
            derivatives.measure(jets.row(0, example));
        }
        for (sample, slab) in op.into.slabs.range().enumerate() {
            let [image, tangent] = jets.rows([0, slab], example);
            let (generator, add) = match op.mix {
                Mix::Each => (op.generators.list[sample], false),
                Mix::Signs { first, add } => {
                    let signs = block.key(Stream::Signs, example).fork(sample);
                    (combine(&op.generators, |at| signs.sign(first + at)), add)
                }
            };
            if !add {
                tangent.fill(T::zero());
            }
            if generator.needs_gradient() {
                derivatives.add_spatial(generator, tangent);
            }
            derivatives.add_pointwise(generator, image, block.key(Stream::Noise, example).fork(sample), tangent);
        }
    }
}

#[inline(always)]
pub(super) fn perturb<T: Real>(op: &Perturb, block: &Block<T>, buffers: &mut [JetBuffer<T>], scratch: &mut Vec<T>) {
    let jets = &mut buffers[op.buffer];
    let mut derivatives = Derivatives::new(&op.generators, block, scratch);
    for example in 0..block.len() {
        let generator = finite_move(&op.generators, op.amounts, block.key(Stream::PerturbAmounts, example));
        let [image, into] = jets.rows([op.from, op.into], example);
        into.copy_from_slice(image);
        if generator.needs_gradient() {
            derivatives.measure(image);
            derivatives.add_spatial(generator, into);
            into.iter_mut().zip(&*image).for_each(|(into, &began)| *into = keep_in_range(*into, began, op.range));
        }
        derivatives.add_pointwise(generator, image, block.key(Stream::PerturbNoise, example), into);
    }
}
