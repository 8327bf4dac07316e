//! Points with their tangent planes. Bases are computed on demand, because storing them all takes too much memory.

use crate::backend::cpu::InlineRunner;
use crate::data::Targets;
use crate::op::{Generators, ImageTangents, Mix, Orthonormalize, Pass, Slabs, Table, Tensor};
use crate::preprocess::Preprocessing;
use crate::transform::InputSpace;
use crate::{Dataset, Error, Result, Transform};

/// The largest magnitude allowed in the data. Sums of squares of larger values could overflow f32.
const LARGEST: f32 = 1e14;

/// Normalised and smoothed points, with their given tangents and the generators of their built-in ones.
pub(super) struct PlaneSet {
    points: Table,
    given: Table,
    generators: Generators,
    tensors: Vec<Tensor>,
}

impl PlaneSet {
    /// `what` is the word for one of the points in error messages, such as "query".
    pub fn new(
        data: Dataset,
        transforms: &[Transform],
        preprocessing: &Preprocessing,
        threads: usize,
        what: &str,
    ) -> Result<Self> {
        let (width, mut tensors) = (data.input_count(), Vec::new());
        let generators = InputSpace::new(preprocessing, width, &mut tensors).tangents(transforms)?;
        let points = preprocessing.points(data.inputs, threads);
        let mut given = data.tangents.map_or_else(Table::default, |tangents| {
            let values = preprocessing.directions(tangents.values, width, threads);
            Table { values, width: tangents.count * width, shared: tangents.shared }
        });
        given.values.chunks_exact_mut(width).for_each(scale_to_unit_range);
        for (table, part) in [(&points, "inputs"), (&given, "tangents")] {
            let is_usable = |row: &[f32]| row.iter().fold(true, |usable, value| usable & (value.abs() <= LARGEST));
            if let Some(row) = table.values.chunks_exact(table.width.max(1)).position(|row| !is_usable(row)) {
                return Err(Error::Data(format!(
                    "the {part} of {what} {} (counting from 1) are too large to square in f32; scale them down",
                    row + 1
                )));
            }
        }
        Ok(Self { points, given, generators, tensors })
    }

    pub fn len(&self) -> usize {
        self.points.values.len() / self.width()
    }

    pub fn rows(&self) -> Vec<u32> {
        (0..self.len() as u32).collect()
    }

    /// The number of values in a point, D.
    pub fn width(&self) -> usize {
        self.points.width
    }

    /// The number of rows in a jet: one for the point, and one for each of its L tangents.
    pub fn slabs(&self) -> usize {
        1 + self.given.width / self.width() + self.generators.list.len()
    }

    pub fn point(&self, row: u32) -> &[f32] {
        self.points.row(row)
    }

    fn given(&self, row: u32) -> impl Iterator<Item = &[f32]> {
        self.given.row(row).chunks_exact(self.width())
    }

    /// Zeroes each given tangent that all of the `others` also have. This changes no two-sided distance, and it keeps
    /// the bounds useful: the bound for two planes that share a direction is 0.
    pub fn leave_common_tangents_to(&mut self, others: &Self) {
        let is_common = |&(at, tangent): &(usize, &[f32])| {
            others.given.shared || (1..others.len() as u32).all(|row| others.given(row).nth(at) == Some(tangent))
        };
        for (_, common) in others.given(0).enumerate().filter(is_common) {
            let own = self.given.values.chunks_exact_mut(common.len());
            own.filter(|tangent| *tangent == common).for_each(|tangent| tangent.fill(0.0));
        }
    }

    /// Creates the scratch space in which one thread computes this set's jets.
    pub fn bases(&self) -> Result<Bases<'_>> {
        let maker = Orthonormalizer::with(self.slabs(), self.width(), Some(&self.generators), &self.tensors)?;
        Ok(Bases { set: self, maker })
    }
}

/// Scales a tangent to a largest magnitude of 1, so that it can be squared safely. Only its direction matters.
fn scale_to_unit_range(tangent: &mut [f32]) {
    let largest = tangent.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    tangent.iter_mut().for_each(|value| *value /= largest);
}

/// Removes and returns a dataset's targets. It also drops the tangents, unless `keep_tangents` is set.
pub(super) fn strip(data: &mut Dataset, keep_tangents: bool) -> Targets {
    data.tangents.take_if(|_| !keep_tangents);
    std::mem::replace(&mut data.targets, Targets::None)
}

pub(super) struct Bases<'a> {
    set: &'a PlaneSet,
    maker: Orthonormalizer,
}

impl Bases<'_> {
    /// Returns a point followed by an orthonormal basis of its plane. Each dependent tangent gives a row of zeros.
    pub fn jet(&mut self, row: u32) -> &mut [f32] {
        self.maker.run(std::iter::once(self.set.point(row)).chain(self.set.given(row)))
    }
}

/// Gram–Schmidt on the tangents of one jet at a time.
pub(super) struct Orthonormalizer {
    runner: InlineRunner<f32>,
    width: usize,
    jet: Vec<f32>,
}

impl Orthonormalizer {
    pub fn new(slabs: usize, width: usize) -> Result<Self> {
        Self::with(slabs, width, None, &[])
    }

    /// If there are `generators`, their tangents fill the last slabs.
    fn with(slabs: usize, width: usize, generators: Option<&Generators>, tensors: &[Tensor]) -> Result<Self> {
        let mut pass = Pass::default();
        let buffer = pass.buffer(width);
        let span = pass.span(buffer, Slabs::between(1, slabs));
        if let Some(generators) = generators.filter(|generators| !generators.list.is_empty()) {
            let into = Slabs::between(slabs - generators.list.len(), slabs).of(buffer);
            pass.push(ImageTangents { into, generators: generators.clone(), mix: Mix::Each });
        }
        pass.push(Orthonormalize { span });
        Ok(Self { runner: InlineRunner::new(tensors, vec![(pass, 1)])?, width, jet: vec![0.0; slabs * width] })
    }

    /// Loads the first `width` values of each row into a slab, orthonormalises the tangents, and returns the jet.
    pub fn run<'a>(&mut self, rows: impl Iterator<Item = &'a [f32]>) -> &mut [f32] {
        for (slab, row) in rows.enumerate() {
            self.runner.row(0, 0, slab, 0).copy_from_slice(&row[..self.width]);
        }
        self.runner.run(0);
        for (slab, row) in self.jet.chunks_exact_mut(self.width).enumerate() {
            row.copy_from_slice(self.runner.row(0, 0, slab, 0));
        }
        &mut self.jet
    }
}
