//! Decides whether a file's examples are images, signals or plain columns.

use super::{Log, ReadOptions};
use crate::data::matrix::axes_text;
use crate::error::ensure;
use crate::{Result, Shape};

/// The shape of examples that are stored with these axes, checked against `--shape` and the expected schema.
pub(super) fn shape_of(axes: &[usize], options: &ReadOptions, log: &mut Log) -> Result<Option<Shape>> {
    let inputs: usize = axes.iter().product();
    if let Some(like) = &options.like {
        ensure!(inputs == like.inputs, Data, "each example has {inputs} inputs, but {} are expected", like.inputs);
    }
    let own = Shape::from_axes(axes);
    let Some(expected) = options.expected_shape() else {
        if own.is_none() && axes.len() > 1 {
            let axes = axes_text(axes);
            log.notes.push(format!("examples of {axes} are read as plain columns; images must be H×W×C"));
        }
        if let Some(image) = own.filter(|shape| axes.len() == 2 && shape.could_be_signal()) {
            log.notes.push(format!("if these are signals, {}", image.as_signal_advice()));
        }
        return Ok(own);
    };
    ensure!(
        expected.inputs() == inputs,
        Data,
        "--shape {expected} has {} values, but each example has {inputs}",
        expected.inputs()
    );
    let long = |axes: &[usize]| axes.iter().copied().filter(|&length| length > 1).collect::<Vec<_>>();
    let (stored, wanted) = (long(axes), long(&[expected.height, expected.width, expected.channels]));
    let channels_first = stored.split_first().is_some_and(|(first, rest)| [rest, &[*first]].concat() == wanted);
    ensure!(
        stored == wanted || expected.channels == 1 || !channels_first,
        Data,
        "each example is {}, but the shape {expected} has its channels last; use numpy.moveaxis(x, 1, -1)",
        axes_text(axes)
    );
    Ok(if options.shape.is_some() || stored == wanted { Some(expected) } else { own.or(Some(expected)) })
}
