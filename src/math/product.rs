//! The matrix product. Weights are stored in the panels that it reads, so nothing is packed or allocated.

use super::Team;
use super::real::{Real, lanes, prefetch};
use pulp::Simd;
use std::ops::Range;

/// A tile of the result is this many rows by one panel, and its sums stay in registers.
const TILE_ROWS: usize = 6;
/// A panel is this many vectors wide. Twelve sums fit AVX2's 16 registers and keep two multiply-add units busy. NEON
/// has 32 narrow registers and up to four such units, so it takes 24 sums, and loads 10 operands for them in place of
/// 16.
pub(crate) const PANEL_VECTORS: usize = if cfg!(target_arch = "aarch64") { 4 } else { 2 };
/// With at most this many rows, a large right matrix is not used for long enough to hide the wait for its next part.
const FEW_ROWS: usize = 96;
const LARGE_BYTES: usize = 1 << 20;
/// A panel of this depth stays in the first-level cache while the tiles of a band pass over it.
const PANEL_BYTES: usize = 16 << 10;
/// A band of the left matrix stays in the second-level cache while the panels pass over it.
const BAND_ROWS: usize = 64 * TILE_ROWS;
/// So does the band's part of this many panels of the result, while each slice of depth is added to it.
const GROUP_PANELS: usize = 8;
/// Less work than this is not worth handing to another thread.
pub(crate) const LEAST_SHARE_FLOPS: usize = 400_000;

/// The number of columns in a panel.
pub(crate) fn panel_width<T: Real>() -> usize {
    PANEL_VECTORS * lanes::<T>()
}

/// The left matrix: entry (row, depth) is at row × `row_step` + depth × `depth_step`.
#[derive(Clone, Copy)]
pub(crate) struct Left<'a, T> {
    pub values: &'a [T],
    pub row_step: usize,
    pub depth_step: usize,
}

/// Where the right matrix or the result keeps its panels. Rows are padded to whole vectors.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    pub row: usize,
    pub panel: usize,
}

impl Steps {
    /// An ordinary matrix whose rows are `stride` apart.
    pub fn rows<T: Real>(stride: usize) -> Self {
        Self { row: stride, panel: panel_width::<T>() }
    }

    /// One whole panel of `rows` rows after another.
    pub fn panels<T: Real>(rows: usize) -> Self {
        Self { row: panel_width::<T>(), panel: panel_width::<T>() * rows }
    }

    fn extent(self, rows: usize, vectors: usize, lanes: usize) -> usize {
        let end_of = |vector: usize| {
            (rows - 1) * self.row + vector / PANEL_VECTORS * self.panel + (vector % PANEL_VECTORS + 1) * lanes
        };
        end_of(vectors - 1).max(end_of(((vectors - 1) / PANEL_VECTORS * PANEL_VECTORS).saturating_sub(1)))
    }
}

/// result = left × right, or with `add` result += left × right. The padding of the result's rows is overwritten.
pub(crate) struct Product<'a, T> {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub left: Left<'a, T>,
    pub right: (&'a [T], Steps),
    pub result: (&'a mut [T], Steps),
    pub add: bool,
}

impl<'a, T: Real> Product<'a, T> {
    pub fn run(self) {
        if self.rows > 0 && self.columns > 0 {
            pulp::Arch::new().dispatch(self.all_panels());
        }
    }

    /// The same, with the columns shared among a team. Each entry is summed as it would be by one thread.
    #[inline(always)]
    pub fn run_on(self, team: &mut Team) {
        // However few the rows are, fetching the right matrix takes as long as the arithmetic of several.
        let flops =
            2usize.saturating_mul(self.rows.max(TILE_ROWS + 1)).saturating_mul(self.depth).saturating_mul(self.columns);
        if team.size() == 1 || flops < 2 * LEAST_SHARE_FLOPS {
            return self.run();
        }
        let (width, Steps { row, panel }) = (panel_width::<T>(), self.result.1);
        let lie_side_by_side = panel == width && row >= self.columns.next_multiple_of(lanes::<T>());
        assert!(lie_side_by_side || panel >= row * self.rows && row >= width, "the result's panels overlap");
        let (count, all) = (self.columns.div_ceil(width), self.all_panels());
        let size = count.div_ceil(team.size().min(flops / LEAST_SHARE_FLOPS));
        let shares = (0..count).step_by(size).map(|first| Panels { panels: first..first + size, ..all });
        team.for_each(shares.collect::<Vec<_>>().into_iter(), |share| pulp::Arch::new().dispatch(share));
    }

    fn all_panels(self) -> Panels<'a, T> {
        let Self { rows, depth, columns, left, right, result: (result, steps), add } = self;
        Panels { rows, depth, columns, left, right, result: (result, steps), add, panels: 0..usize::MAX }
    }
}

/// Some panels of a [`Product`].
struct Panels<'a, T> {
    rows: usize,
    depth: usize,
    columns: usize,
    left: Left<'a, T>,
    right: (&'a [T], Steps),
    /// The whole result, borrowed for `'a`. Only these panels of it are touched.
    result: (*mut [T], Steps),
    add: bool,
    panels: Range<usize>,
}

// SAFETY: the shares of one product have different panels, and `run_on` asserts that panels do not overlap.
unsafe impl<T: Real> Send for Panels<'_, T> {}

impl<T: Real> pulp::WithSimd for Panels<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            rows,
            depth,
            columns,
            left,
            right: (right, right_steps),
            result: (result, result_steps),
            add,
            panels,
        } = self;
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let vectors = columns.div_ceil(lanes);
        assert!(depth > 0 && (rows - 1) * left.row_step + (depth - 1) * left.depth_step < left.values.len());
        assert!(right_steps.extent(depth, vectors, lanes) <= right.len());
        assert!(result_steps.extent(rows, vectors, lanes) <= result.len());

        // Read across its rows, the left matrix takes a cache line for each step of depth, as the panel does.
        // Long rows are too large for any cache, and stream from memory better in longer runs.
        let in_cache = PANEL_BYTES / (PANEL_VECTORS * size_of::<T::Vector<S>>()).max(64);
        let deepest = match left.depth_step {
            1 if depth > 1024 => 2 * in_cache,
            1 => in_cache,
            _ => (in_cache / 2).max(128),
        };
        let (slice, end) = (depth.div_ceil(depth.div_ceil(deepest)), panels.end.min(vectors.div_ceil(PANEL_VECTORS)));
        let fetches_ahead = (TILE_ROWS + 1..=FEW_ROWS).contains(&rows)
            && size_of_val(right) >= LARGE_BYTES
            && right_steps.panel > right_steps.row;
        for band in (0..rows).step_by(BAND_ROWS) {
            let band_end = rows.min(band + BAND_ROWS);
            for group in (panels.start..end).step_by(GROUP_PANELS) {
                for from_depth in (0..depth).step_by(slice) {
                    for panel in group..end.min(group + GROUP_PANELS) {
                        let mut row = band;
                        // Each tile fetches its share of the part of the right matrix that comes next.
                        let (next_panel, next_depth) = match panel + 1 {
                            next if next < end.min(group + GROUP_PANELS) => (next, from_depth),
                            _ if from_depth + slice < depth => (group, from_depth + slice),
                            next => (next, 0),
                        };
                        let start = next_panel * right_steps.panel + next_depth * right_steps.row;
                        let next = right.get(start..start + slice * right_steps.row).filter(|_| fetches_ahead);
                        let mut ahead = next
                            .unwrap_or_default()
                            .chunks((slice * right_steps.row).div_ceil(rows.div_ceil(TILE_ROWS)));
                        while row < band_end {
                            // A tile of one or two rows would wait on its own sums, so the last two share their rows.
                            let height = match band_end - row {
                                7 | 8 => 4,
                                rest => rest.min(TILE_ROWS),
                            };
                            prefetch(ahead.next().unwrap_or_default());
                            // SAFETY: the tile lies within the three matrices, whose extents were asserted above.
                            unsafe {
                                let tile = Tile {
                                    depth: slice.min(depth - from_depth),
                                    left: left.values.as_ptr().add(row * left.row_step + from_depth * left.depth_step),
                                    left_steps: (left.row_step, left.depth_step),
                                    right: right.as_ptr().add(panel * right_steps.panel + from_depth * right_steps.row),
                                    right_step: right_steps.row,
                                    result: result.cast::<T>().add(panel * result_steps.panel + row * result_steps.row),
                                    result_step: result_steps.row,
                                    add: add || from_depth > 0,
                                };
                                match vectors - PANEL_VECTORS * panel {
                                    rest if rest >= PANEL_VECTORS => tile.run_rows::<S, PANEL_VECTORS>(simd, height),
                                    3 if PANEL_VECTORS > 3 => tile.run_rows::<S, 3>(simd, height),
                                    2 if PANEL_VECTORS > 2 => tile.run_rows::<S, 2>(simd, height),
                                    _ => tile.run_rows::<S, 1>(simd, height),
                                }
                            }
                            row += height;
                        }
                    }
                }
            }
        }
    }
}

struct Tile<T> {
    depth: usize,
    left: *const T,
    left_steps: (usize, usize),
    right: *const T,
    right_step: usize,
    result: *mut T,
    result_step: usize,
    add: bool,
}

impl<T: Real> Tile<T> {
    /// # Safety
    /// As for [`Tile::run`], with `rows` rows.
    #[inline(always)]
    unsafe fn run_rows<S: Simd, const VECTORS: usize>(self, simd: S, rows: usize) {
        // SAFETY: passed on from the caller.
        unsafe {
            match rows {
                6 => self.run::<S, 6, VECTORS>(simd),
                5 => self.run::<S, 5, VECTORS>(simd),
                4 => self.run::<S, 4, VECTORS>(simd),
                3 => self.run::<S, 3, VECTORS>(simd),
                2 => self.run::<S, 2, VECTORS>(simd),
                _ => self.run::<S, 1, VECTORS>(simd),
            }
        }
    }

    /// # Safety
    /// The pointers must be valid for `ROWS` × `depth`, `depth` × `VECTORS` and `ROWS` × `VECTORS` at their steps.
    #[inline(always)]
    unsafe fn run<S: Simd, const ROWS: usize, const VECTORS: usize>(self, simd: S) {
        // SAFETY: every access is within the bounds that the caller promised.
        unsafe {
            let result = |row: usize| self.result.add(row * self.result_step).cast::<[T::Vector<S>; VECTORS]>();
            let mut sums = [[T::splat(simd, T::zero()); VECTORS]; ROWS];
            let (mut left, mut right) = (self.left, self.right);
            macro_rules! step {
                () => {
                    let across = right.cast::<[T::Vector<S>; VECTORS]>().read_unaligned();
                    for (row, sums) in sums.iter_mut().enumerate() {
                        let factor = T::splat(simd, *left.add(row * self.left_steps.0));
                        for vector in 0..VECTORS {
                            sums[vector] = T::fused(simd, factor, across[vector], sums[vector]);
                        }
                    }
                    left = left.wrapping_add(self.left_steps.1);
                    right = right.wrapping_add(self.right_step);
                };
            }
            for _ in 0..self.depth / 2 {
                step!();
                step!();
            }
            for _ in 0..self.depth % 2 {
                step!();
            }
            for (row, mut sums) in sums.into_iter().enumerate() {
                if self.add {
                    let earlier = result(row).read_unaligned();
                    for vector in 0..VECTORS {
                        sums[vector] = T::fused(simd, T::splat(simd, T::one()), earlier[vector], sums[vector]);
                    }
                }
                result(row).write_unaligned(sums);
            }
        }
    }
}

/// Writes the panels of the transpose of a `rows` × `columns` matrix that is itself stored in panels.
pub(crate) fn transpose_panels<T: Real>(from: &[T], rows: usize, columns: usize, into: &mut [T], team: &mut Team) {
    let width = panel_width::<T>();
    team.for_each(into.chunks_mut(width * columns).take(rows.div_ceil(width)).enumerate(), |(band, into)| {
        for (from, into) in from.chunks(width * rows).zip(into.chunks_mut(width * width)) {
            let square = &from[band * width * width..from.len().min((band + 1) * width * width)];
            for (column, into) in into.chunks_exact_mut(width).enumerate() {
                for (into, row) in into.iter_mut().zip(square.chunks_exact(width)) {
                    *into = row[column];
                }
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::op::random::Key;
    use pulp::WithSimd;

    #[test]
    fn products_of_odd_sizes_match_a_plain_loop_with_and_without_vectors() {
        for (case, [rows, depth, columns]) in
            [[1, 1, 1], [7, 3, 9], [13, 300, 17], [200, 531, 70]].into_iter().enumerate()
        {
            for lanes in [1, lanes::<f32>()] {
                let (key, stride) = (Key(case as u32), usize::next_multiple_of(columns, lanes));
                let left: Vec<f32> = (0..rows * depth).map(|at| key.uniform(at)).collect();
                let right: Vec<f32> = (0..depth * stride).map(|at| key.fork(1).uniform(at)).collect();
                let mut result = vec![1.0; rows * stride];
                let steps = Steps { row: stride, panel: PANEL_VECTORS * lanes };
                let product = Product {
                    rows,
                    depth,
                    columns,
                    left: Left { values: &left, row_step: depth, depth_step: 1 },
                    right: (&right, steps),
                    result: (&mut result, steps),
                    add: true,
                };
                if lanes == 1 {
                    product.all_panels().with_simd(pulp::Scalar::new())
                } else {
                    product.run()
                }
                for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                    let wanted: f32 = (0..depth).map(|at| left[row * depth + at] * right[at * stride + column]).sum();
                    assert!((result[row * stride + column] - 1.0 - wanted).abs() < 1e-4);
                }
            }
        }
    }
}
