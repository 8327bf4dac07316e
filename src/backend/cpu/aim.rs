//! From a pulled-back vector to the tangent that carries its penalty's gradient.

use super::real::{Real, add_scaled, dot};
use super::storage::Jets;
use super::worker::Block;
use crate::backend::Terms;
use crate::op::{Aim, Along, Field, UNKNOWN};

/// slope − wanted, or zero where the wanted slope is unknown.
#[inline(always)]
pub(super) fn residual<T: Real>(slope: T, wanted: f32) -> T {
    if wanted == UNKNOWN { T::zero() } else { slope - T::of(wanted) }
}

#[inline(always)]
pub(super) fn aim<T: Real>(op: &Aim, block: &Block<T>, buffers: &mut [Jets<T>], terms: &mut Terms) {
    let jets = &mut buffers[op.pulled.buffer];
    let (weight, outputs, spare) = (T::of(op.weight) * block.scale, op.pulled.planes.count, jets.spare);
    for (output, plane) in op.pulled.planes.range().enumerate() {
        let mut squares = T::zero();
        for example in 0..block.len() {
            match op.along {
                Along::Axes => {
                    let pulled = jets.row_mut(plane, example);
                    squares += dot(pulled, pulled);
                    pulled.iter_mut().for_each(|slope| *slope *= weight);
                }
                Along::ScaledAxes(scales) => {
                    let (pulled, scales) = (jets.row_mut(plane, example), block.weights.tensor(scales));
                    let wanted = &block.row(Field::Dydx, example)[output * pulled.len()..];
                    for ((slope, &scale), &wanted) in pulled.iter_mut().zip(scales).zip(wanted) {
                        *slope = residual(*slope * scale, wanted);
                    }
                    squares += dot(pulled, pulled);
                    pulled.iter_mut().zip(scales).for_each(|(miss, &scale)| *miss *= weight * scale);
                }
                Along::Planes(directions) => {
                    let wanted = block.row(Field::Slopes, example);
                    let [pulled, copy] = jets.rows([plane, spare], example);
                    for (pulled, copy) in pulled.iter_mut().zip(copy) {
                        *copy = std::mem::replace(pulled, T::zero());
                    }
                    for (at, direction) in directions.range().enumerate() {
                        let [tangent, pulled, direction] = jets.rows([plane, spare, direction], example);
                        let wanted = wanted.get(at * outputs + output).copied().unwrap_or(0.0);
                        let miss = residual(dot(pulled, direction), wanted);
                        squares += miss * miss;
                        add_scaled(tangent, weight * miss, direction);
                    }
                }
            }
        }
        terms.add_penalty(0.5 * squares.into(), op.weight);
    }
}
