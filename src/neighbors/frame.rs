//! Converts tangent planes to the centred, projected form from which lower bounds are computed.

use super::components::{Axes, centre};
use super::plane_set::{Orthonormalizer, PlaneSet};
use crate::Result;
use crate::math::product::panel_width;
use crate::math::real::{add_scaled, dot, vectorized};
use crate::memory::allocate;

/// A page of jets has at most `PAGE_ROWS` rows and `PAGE_LEN` values, except that it always fills at least one panel.
const PAGE_ROWS: usize = 4096;
const PAGE_LEN: usize = 2 << 20;
/// The approximate total number of values in the pages that the threads build at one time.
const SPAN_LEN: usize = 32 << 20;
/// Planes are projected this many at a time.
const PROJECTED_TOGETHER: usize = 12;

/// The coordinate system in which planes are compared. Projecting two planes onto its axes can only bring them closer,
/// so their distance here is a lower bound.
pub(super) struct Frame {
    /// The origin, which is the examples' mean. Centring on it reduces cancellation in the dot products.
    centre: Vec<f32>,
    axes: Option<Axes>,
    /// A safety margin: several times the rounding error in the dot product of two unit vectors.
    pub margin: f32,
}

impl Frame {
    /// Uses the `depth` leading principal components as axes or, with `None`, the input coordinates themselves.
    pub fn new(examples: &PlaneSet, depth: Option<usize>) -> Result<Self> {
        let centre = centre(examples);
        let axes = depth.map(|depth| Axes::principal(examples, &centre, depth)).transpose()?;
        let margin = 16.0 * f32::EPSILON * ((examples.width() as f32).sqrt() + examples.slabs() as f32);
        Ok(Self { centre, axes, margin })
    }

    pub fn depth(&self) -> usize {
        self.axes.as_ref().map_or(self.centre.len(), |axes| axes.count)
    }

    /// The number of a set's jets in one page, the unit in which they are built and compared.
    pub fn page_len(&self, set: &PlaneSet) -> usize {
        let most = PAGE_ROWS.min(PAGE_LEN / self.depth()) / set.slabs();
        1 << most.max(panel_width::<f32>()).ilog2()
    }

    /// The number of jets to build at one time, when they are too large to keep them all in memory.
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

/// Tangent planes in the coordinates of a [`Frame`]. Each is stored as a jet: its *foot*, which is its point nearest
/// the centre, followed by an orthonormal basis.
pub(super) struct ProjectedPlanes {
    pub slabs: usize,
    pub depth: usize,
    /// As in [`Frame`].
    pub margin: f32,
    /// `[jet][slab][depth]`, with rows padded by zeros to [`ProjectedPlanes::stride`].
    pub values: Vec<f32>,
    /// For each plane, the squared length of its foot minus its slack.
    pub heights: Vec<f32>,
    /// For each plane, its *slack*: the most that its rounding errors could add to a squared distance.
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

    /// The row length, padded because shaders read whole `vec4`s.
    pub fn stride(&self) -> usize {
        self.depth.next_multiple_of(4)
    }

    pub fn values_of(&self, jets: std::ops::Range<usize>) -> &[f32] {
        let len = self.slabs * self.stride();
        &self.values[jets.start * len..jets.end * len]
    }

    /// Appends a plane, given as a point and an orthonormal basis. Its slack must already be in `slacks`.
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
