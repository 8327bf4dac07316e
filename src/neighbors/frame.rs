//! Planes in the form that lower bounds are computed from.

use super::components::{Axes, centre};
use super::plane_set::{Orthonormalizer, PlaneSet};
use crate::Result;
use crate::math::product::panel_width;
use crate::math::real::{add_scaled, dot, vectorized};
use crate::memory::allocate;

/// A page of jets has about this many rows or numbers, whichever is less, but it fills at least one panel.
const PAGE_ROWS: usize = 4096;
const PAGE_LEN: usize = 2 << 20;
/// The pages that threads make at once come to about this many numbers.
const SPAN_LEN: usize = 32 << 20;
/// Planes are projected this many at a time.
const PROJECTED_TOGETHER: usize = 12;

/// The coordinates that planes are compared in. Projecting both of two planes can only bring them closer.
pub(super) struct Frame {
    /// Products about the examples' own centre cancel least.
    centre: Vec<f32>,
    axes: Option<Axes>,
    /// Several times the rounding error of a product of two unit vectors.
    pub margin: f32,
}

impl Frame {
    /// Keeps the `depth` leading principal components, or with `None` the inputs themselves.
    pub fn new(examples: &PlaneSet, depth: Option<usize>) -> Result<Self> {
        let centre = centre(examples);
        let axes = depth.map(|depth| Axes::principal(examples, &centre, depth)).transpose()?;
        let margin = 16.0 * f32::EPSILON * ((examples.width() as f32).sqrt() + examples.slabs() as f32);
        Ok(Self { centre, axes, margin })
    }

    pub fn depth(&self) -> usize {
        self.axes.as_ref().map_or(self.centre.len(), |axes| axes.count)
    }

    /// How many of a set's jets are handled together.
    pub fn page_len(&self, set: &PlaneSet) -> usize {
        let most = PAGE_ROWS.min(PAGE_LEN / self.depth()) / set.slabs();
        1 << most.max(panel_width::<f32>()).ilog2()
    }

    /// How many are made at once, where they are too large to keep.
    pub fn span_len(&self, set: &PlaneSet, threads: usize) -> usize {
        let page_len = self.page_len(set);
        page_len * (SPAN_LEN / (page_len * set.slabs() * self.depth())).clamp(1, threads)
    }

    pub fn jets(&self, set: &PlaneSet, rows: &[u32]) -> Result<ProjectedPlanes> {
        let (slabs, width) = (set.slabs(), set.width());
        let mut jets = ProjectedPlanes::new(slabs, self.depth(), self.margin, rows.len())?;
        let (mut bases, mut orthonormalizer) = (set.bases()?, Orthonormalizer::new(slabs, self.depth())?);
        let (mut whole, mut projected) = (Vec::new(), Vec::new());
        for rows in rows.chunks(PROJECTED_TOGETHER) {
            whole.clear();
            for &row in rows {
                let jet = bases.jet(row);
                let point = &mut jet[..width];
                add_scaled(point, -1.0, &self.centre);
                jets.slacks.push(2.0 * self.margin * dot(point, point) + f32::MIN_POSITIVE / f32::EPSILON);
                if self.axes.is_some() { whole.extend_from_slice(jet) } else { jets.push(jet) }
            }
            if let Some(axes) = &self.axes {
                projected.resize(rows.len() * slabs * axes.stride(), 0.0);
                axes.project(&whole, width, &mut projected);
                for jet in projected.chunks_exact(slabs * axes.stride()) {
                    jets.push(orthonormalizer.run(jet.chunks_exact(axes.stride())));
                }
            }
        }
        Ok(jets)
    }
}

/// For each plane, its *foot*, which is its point nearest the centre, and then an orthonormal basis.
pub(super) struct ProjectedPlanes {
    pub slabs: usize,
    pub depth: usize,
    /// As in [`Frame`].
    pub margin: f32,
    /// `[jet][slab][depth]`, with rows padded by zeros to [`ProjectedPlanes::stride`].
    pub values: Vec<f32>,
    /// Each foot's squared length, less its slack.
    pub heights: Vec<f32>,
    /// What rounding could add to a squared distance on each jet's account.
    slacks: Vec<f32>,
}

impl ProjectedPlanes {
    fn new(slabs: usize, depth: usize, margin: f32, capacity: usize) -> Result<Self> {
        let values = allocate(capacity * slabs * depth.next_multiple_of(4))?;
        Ok(Self { slabs, depth, margin, values, heights: allocate(capacity)?, slacks: allocate(capacity)? })
    }

    pub fn len(&self) -> usize {
        self.heights.len()
    }

    /// Shaders read rows in whole `vec4`s.
    pub fn stride(&self) -> usize {
        self.depth.next_multiple_of(4)
    }

    pub fn values_of(&self, jets: std::ops::Range<usize>) -> &[f32] {
        let len = self.slabs * self.stride();
        &self.values[jets.start * len..jets.end * len]
    }

    /// Takes a point and an orthonormal basis, whose slack is already known.
    fn push(&mut self, jet: &mut [f32]) {
        let (foot, basis) = jet.split_at_mut(self.depth);
        let height = vectorized(
            #[inline(always)]
            || {
                for direction in basis.chunks_exact(foot.len()) {
                    add_scaled(foot, -dot(foot, direction), direction);
                }
                dot(foot, foot)
            },
        );
        self.heights.push(height - self.slacks[self.len()]);
        for row in jet.chunks_exact(self.depth) {
            self.values.extend_from_slice(row);
            self.values.resize(self.values.len().next_multiple_of(4), 0.0);
        }
    }

    /// The same planes, projected onto their leading coordinates.
    pub fn shortened(&self, depth: usize) -> Result<Self> {
        let mut jets = Self { slacks: self.slacks.clone(), ..Self::new(self.slabs, depth, self.margin, self.len())? };
        let mut orthonormalizer = Orthonormalizer::new(self.slabs, depth)?;
        for jet in self.values.chunks_exact(self.slabs * self.stride()) {
            jets.push(orthonormalizer.run(jet.chunks_exact(self.stride())));
        }
        Ok(jets)
    }
}
