//! Turns a vector–Jacobian product into the tangent that carries its penalty's gradient.

use super::context::Block;
use super::storage::JetBuffer;
use crate::backend::Terms;
use crate::math::real::{Real, dot};
use crate::op::{Field, Onto, Project, Slabs, UNKNOWN};

/// found − target, or zero where the target is unknown.
#[inline(always)]
pub(super) fn residual<T: Real>(found: T, target: f32) -> T {
    if target == UNKNOWN { T::zero() } else { found - T::of(target) }
}

#[inline(always)]
pub(super) fn project<T: Real>(op: &Project, block: &Block<T>, buffers: &mut [JetBuffer<T>], terms: &mut Terms) {
    let jets = &mut buffers[op.vjps.buffer];
    let weight = T::of(op.weight) * block.scale;
    for (output, slab) in op.vjps.slabs.range().enumerate() {
        let squares = match op.onto {
            Onto::Axes if block.is_weighted() => {
                let mut squares = T::zero();
                for example in 0..block.len() {
                    let own = T::of(block.example_weight(example));
                    squares += own * square_and_scale(jets.row_mut(slab, example), own * weight);
                }
                squares
            }
            Onto::Axes => square_and_scale(jets.slabs_mut(Slabs::one(slab)), weight),
            Onto::ScaledAxes(scales) => along_axes(block, jets, [slab, output], block.weights.tensor(scales), weight),
            Onto::Slabs(directions) if block.is_weighted() => {
                pulp::Arch::new().dispatch(AlongSlabs::<T, true> { block, jets, op, output, directions })
            }
            Onto::Slabs(directions) => {
                pulp::Arch::new().dispatch(AlongSlabs::<T, false> { block, jets, op, output, directions })
            }
        };
        terms.add_penalty(0.5 * squares.into(), op.weight);
    }
}

/// Returns ‖g‖², and multiplies g by `weight`.
#[inline(always)]
fn square_and_scale<T: Real>(vjp: &mut [T], weight: T) -> T {
    let squares = dot(vjp, vjp);
    vjp.iter_mut().for_each(|slope| *slope *= weight);
    squares
}

#[inline(always)]
fn along_axes<T: Real>(
    block: &Block<T>,
    jets: &mut JetBuffer<T>,
    [slab, output]: [usize; 2],
    scales: &[T],
    weight: T,
) -> T {
    let mut squares = T::zero();
    for example in 0..block.len() {
        let vjp = jets.row_mut(slab, example);
        let target = &block.row(Field::Dydx, example)[output * vjp.len()..];
        for ((slope, &scale), &target) in vjp.iter_mut().zip(scales).zip(target) {
            *slope = residual(*slope * scale, target);
        }
        let own = T::of(block.example_weight(example));
        squares += own * dot(vjp, vjp);
        vjp.iter_mut().zip(scales).for_each(|(r, &scale)| *r *= own * weight * scale);
    }
    squares
}

/// Written with explicit vectors: its rows are often a single one, which the compiler would take apart. `WEIGHTED`
/// keeps the examples' weights out of that short loop where there are none.
struct AlongSlabs<'a, T, const WEIGHTED: bool> {
    block: &'a Block<'a, T>,
    jets: &'a mut JetBuffer<T>,
    op: &'a Project,
    output: usize,
    directions: Slabs,
}

impl<T: Real, const WEIGHTED: bool> pulp::WithSimd for AlongSlabs<'_, T, WEIGHTED> {
    type Output = T;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> T {
        let Self { block, jets, op, output, directions } = self;
        let (slab, outputs, weight) =
            (op.vjps.slabs.start + output, op.vjps.slabs.count, T::of(op.weight) * block.scale);
        let (vectors, slopes) =
            (jets.stride * size_of::<T>() / size_of::<T::Vector<S>>(), &block.batch.examples[Field::Slopes]);
        let [tangents, copies] = jets.split([slab, jets.spare]);
        copies.copy_from_slice(tangents);
        tangents.fill(T::zero());
        let mut squares = T::zero();
        for (at, direction) in directions.range().enumerate() {
            // Whole rows, whose padding is zero.
            let [tangents, copies, directions] =
                jets.split([slab, jets.spare, direction]).map(bytemuck::cast_slice_mut::<T, T::Vector<S>>);
            let given = copies.chunks_exact(vectors).zip(directions.chunks_exact(vectors)).zip(block.batch.rows);
            for (tangent, ((vjp, direction), &row)) in tangents.chunks_exact_mut(vectors).zip(given) {
                let mut products = T::splat(simd, T::zero());
                for (&vjp, &direction) in vjp.iter().zip(direction) {
                    products = T::fused(simd, vjp, direction, products);
                }
                let target = if at * outputs < slopes.width { slopes.row(row)[at * outputs + output] } else { 0.0 };
                let r = residual(T::sum_lanes(simd, products), target);
                let weighted = if WEIGHTED { T::of(block.batch.examples[Field::Weights].row(row)[0]) * r } else { r };
                squares += weighted * r;
                for (sum, &direction) in tangent.iter_mut().zip(direction) {
                    *sum = T::fused(simd, T::splat(simd, weight * weighted), direction, *sum);
                }
            }
        }
        squares
    }
}
