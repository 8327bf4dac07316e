//! Chooses the tile shape of each tiled matrix product, and fits it to the device.

use super::shader::Source;
use super::{Capacity, MOST_THREADS, QUAD_BYTES};
use crate::Error;

/// A dot product is split among at most `MOST_PARTS` threads, which each get at least `LEAST_PART_DEPTH` terms.
const MOST_PARTS: usize = 4;
const LEAST_PART_DEPTH: usize = 32;
/// The threads in a warp. A smaller workgroup would leave part of one idle.
const WARP: usize = 32;
/// The most quads of the next slice that a thread prefetches into registers.
const MOST_FETCHES: usize = 8;

/// The shape of the GPU products' tiles, written `ACROSSxDOWNxROWSxCOLUMNS`: `ACROSS` × `DOWN` threads, each of which
/// sums about `ROWS` × `COLUMNS` results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    across: usize,
    down: usize,
    rows: usize,
    vectors: usize,
}

impl Tile {
    /// The shapes that are chosen from, largest first.
    pub const CHOICES: [Self; 7] = [
        Self::new(16, 16, 8, 2),
        Self::new(8, 16, 8, 2),
        Self::new(8, 8, 8, 2),
        Self::new(8, 4, 8, 2),
        Self::new(8, 8, 8, 1),
        Self::new(8, 4, 8, 1),
        Self::new(8, 4, 4, 1),
    ];

    const fn new(across: usize, down: usize, rows: usize, vectors: usize) -> Self {
        Self { across, down, rows, vectors }
    }

    fn threads(self) -> usize {
        self.across * self.down
    }
}

/// How the tiles are picked.
#[derive(Clone, Copy)]
pub(crate) enum Tiles<'a> {
    /// Every product uses the user's tile, and no product is fused.
    Forced(Tile),
    /// The function looks up a tile by the product's [name](ProductShape::name). If it has none, the size decides.
    Preferred(&'a dyn Fn(&str) -> Option<Tile>),
}

/// The dimensions of one or more matrix products that share a kernel. `depth` is the dimension that is summed over.
pub(crate) struct ProductShape {
    /// The rows and columns of each result.
    pub results: Vec<[usize; 2]>,
    pub depth: usize,
    /// The number of rows that a thread computes must be a multiple of this.
    pub joined: usize,
    /// How many workgroups share each tile's depth.
    pub slots: usize,
    /// Whether the rows of the left and of the right matrix run along the depth.
    pub along_depth: [bool; 2],
}

impl ProductShape {
    /// The key under which this shape's best tile is cached.
    pub fn name(&self) -> String {
        let Self { results, depth, joined, slots, along_depth } = self;
        format!("{results:?} depth {depth} joined {joined} slots {slots} along {along_depth:?}")
    }

    /// The ratio of the threads that would fill the device to those that the product needs, at 8×8 results per thread.
    fn shortfall(&self, capacity: Capacity) -> f64 {
        let results: f64 = self.results.iter().map(|&[rows, columns]| rows as f64 * columns as f64).sum();
        (capacity.cores * MOST_THREADS * 64) as f64 / results.max(1.0)
    }

    /// How many threads of a workgroup share each dot product. This sets the order of summation, so it must not depend
    /// on the tile.
    fn parts(&self, capacity: Capacity) -> usize {
        1 << (self.shortfall(capacity) as usize).min(self.depth / LEAST_PART_DEPTH).clamp(1, MOST_PARTS).ilog2()
    }

    /// The fewest slots that fill the device.
    pub fn wanted_slots(&self, capacity: Capacity) -> usize {
        let parts = self.parts(capacity);
        let wanted = (self.shortfall(capacity) / parts as f64).round() as usize;
        wanted.min(self.depth / (parts * LEAST_PART_DEPTH)).max(1)
    }

    /// Uses the forced or preferred tile if there is one. Otherwise it takes the largest tile that gives every core a
    /// workgroup or, if none does, the smallest.
    pub fn tiling(&self, capacity: Capacity, tiles: Tiles) -> Tiling {
        let parts = self.parts(capacity);
        let fit = |tile, parts| Tiling::fitted(tile, parts, self, capacity.workgroup_bytes);
        let preferred = match tiles {
            Tiles::Forced(tile) => return fit(tile, parts.min(MOST_THREADS / tile.threads())),
            Tiles::Preferred(find) => find(&self.name()),
        };
        let fills = |tile: &Tile| {
            let tiling = fit(*tile, parts);
            self.results.iter().map(|&result| tiling.count(result)).sum::<usize>() * self.slots >= capacity.cores
        };
        let [.., smallest] = Tile::CHOICES;
        fit(preferred.or_else(|| Tile::CHOICES.into_iter().find(fills)).unwrap_or(smallest), parts)
    }
}

/// A tile, fitted to a product and to a device's memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tiling {
    tile: Tile,
    parts: usize,
    /// The depth that is in workgroup memory at a time, in quads.
    slice: usize,
    /// How many of each thread's partial sums pass through workgroup memory at a time when the parts are added up.
    exchanged: usize,
    along_depth: [bool; 2],
}

impl Tiling {
    fn fitted(mut tile: Tile, parts: usize, shape: &ProductShape, most_bytes: usize) -> Self {
        let [rows, columns] = [0, 1].map(|axis| shape.results.iter().map(|result| result[axis]).max().unwrap_or(1));
        tile.rows = (tile.rows.min(rows) / shape.joined).max(1) * shape.joined;
        tile.vectors = tile.vectors.min(columns.div_ceil(32));
        tile.across = tile.across.min(columns.div_ceil(4 * tile.vectors).next_power_of_two().max(4));
        tile.down = tile.down.min(rows.div_ceil(tile.rows).next_power_of_two()).max(WARP / tile.across).max(4);
        let mut tiling = Self { tile, parts, slice: parts.max(2), exchanged: 1, along_depth: shape.along_depth };
        while (tiling.threads() > MOST_THREADS || tiling.bytes() > most_bytes) && tiling.tile.threads() > WARP {
            let Tile { across, down, .. } = &mut tiling.tile;
            *(if down >= across { down } else { across }) /= 2;
        }
        let suits = |deeper: &Self| {
            deeper.bytes() <= most_bytes
                && deeper.groups().iter().map(|&groups| deeper.fetches(groups)).sum::<usize>() <= MOST_FETCHES
                && 2 * deeper.slice < shape.depth.div_ceil(shape.slots)
        };
        let slices = [8, 4].into_iter().filter(|&slice| slice > tiling.slice);
        let tiling = slices.map(|slice| Self { slice, ..tiling }).find(suits).unwrap_or(tiling);
        let wider = [4, 2].map(|exchanged| Self { exchanged, ..tiling });
        wider.into_iter().find(|wider| wider.bytes() <= most_bytes.min(20 << 10)).unwrap_or(tiling)
    }

    pub fn threads(self) -> usize {
        self.tile.threads() * self.parts
    }

    /// The number of result rows that one thread computes.
    pub fn thread_rows(self) -> usize {
        self.tile.rows
    }

    pub fn height(self) -> usize {
        self.tile.down * self.tile.rows
    }

    pub fn tiles_across(self, columns: usize) -> usize {
        columns.div_ceil(4 * self.tile.vectors * self.tile.across)
    }

    pub fn count(self, [rows, columns]: [usize; 2]) -> usize {
        rows.div_ceil(self.height()) * self.tiles_across(columns)
    }

    /// How many groups of four rows the tile takes from the left operand, and of four columns from the right.
    fn groups(self) -> [usize; 2] {
        [self.tile.down * self.tile.rows.div_ceil(4), self.tile.across * self.tile.vectors]
    }

    fn fetches(self, groups: usize) -> usize {
        (4 * self.slice * groups).div_ceil(self.threads())
    }

    /// The quads of padding that prevent bank conflicts. Eight quads cover all the banks, and eight threads that store
    /// along the depth write to `slice` rows of the tile. So the distance between those rows must be an odd multiple
    /// of 8 / `slice` quads.
    fn padding(self, side: usize) -> usize {
        let (run, groups) = (8 / self.slice, self.groups()[side]);
        if self.along_depth[side] { (groups.div_ceil(run) | 1) * run - groups } else { 0 }
    }

    fn bytes(self) -> usize {
        let operands: usize = (0..2).map(|side| 4 * self.slice * (self.groups()[side] + self.padding(side))).sum();
        QUAD_BYTES * (operands + if self.parts > 1 { self.exchanged * self.threads() } else { 0 })
    }

    /// Adds what `shaders/parts/product.wgsl` needs.
    pub fn describe(self, source: Source) -> Source {
        let Self { tile, parts, slice, exchanged, along_depth } = self;
        let operand = |side: usize, name| {
            Source::new("parts/operand")
                .with("GROUPS", self.groups()[side])
                .with("PADDING", self.padding(side))
                .with("FETCHES", self.fetches(self.groups()[side]))
                .with("ALONG_DEPTH", along_depth[side])
                .buffer_functions("matrix", name)
                .named(name)
        };
        source
            .including(operand(0, "left"))
            .including(operand(1, "right"))
            .with_partial_sums(tile.rows * tile.vectors, [parts, tile.threads()], exchanged)
            .with("THREADS", self.threads())
            .with("EXCHANGED", exchanged)
            .with("ACROSS", tile.across)
            .with("DOWN", tile.down)
            .with("ROWS", tile.rows)
            .with("ROW_GROUPS", tile.rows.div_ceil(4))
            .with("VECTORS", tile.vectors)
            .with("SLICE_QUADS", slice)
            .with("STEPS", slice / parts)
            .with("LEFT_ALONG_DEPTH", along_depth[0])
            .with("RIGHT_ALONG_DEPTH", along_depth[1])
    }
}

impl Source {
    /// Adds what `shaders/parts/partial_sums.wgsl` needs. Workgroup memory has room for `exchanged` sums per thread.
    pub(super) fn with_partial_sums(self, sums: usize, [parts, apart]: [usize; 2], exchanged: usize) -> Self {
        let batch = (1..=exchanged).rfind(|&batch| sums.is_multiple_of(batch)).unwrap_or(1);
        let source = self.with("SUMS", sums).with("PARTS", parts).with("APART", apart);
        source.with("BATCH", batch).with("BATCHES", if parts > 1 { sums / batch } else { 0 })
    }
}

impl std::fmt::Display for Tile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{}x{}x{}x{}", self.across, self.down, self.rows, 4 * self.vectors))
    }
}

impl std::str::FromStr for Tile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::CHOICES.into_iter().find(|tile| tile.to_string() == text).ok_or_else(|| {
            let choices = Self::CHOICES.map(|tile| tile.to_string()).join(", ");
            Error::setting(None, format!("`{text}` is not one of the tile shapes {choices}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_tiling_has_whole_warps_fits_the_least_memory_and_stores_to_different_banks(
            (rows, columns, depth, joined) in (1..3000usize, 1..3000usize, 1..3000usize, 1..13usize),
            (shrink, along_depth) in (0..9usize, any::<[bool; 2]>()),
        ) {
            let results = vec![[rows.div_ceil(1 << shrink) * joined, columns.div_ceil(1 << shrink)]];
            let shape = ProductShape { results, depth, joined, slots: 1, along_depth };
            let capacity = Capacity { workgroup_bytes: 16 << 10, ..Capacity::LARGE_CARD };
            for tile in Tile::CHOICES {
                let tiling = shape.tiling(capacity, Tiles::Preferred(&|_| Some(tile)));
                prop_assert_eq!(tiling.parts, shape.parts(capacity));
                prop_assert!(tiling.tile.threads().is_multiple_of(WARP) && tiling.threads() <= MOST_THREADS);
                prop_assert!(tiling.bytes() <= capacity.workgroup_bytes, "{tiling:?}");
                for side in (0..2).filter(|&side| along_depth[side]) {
                    let stride = tiling.groups()[side] + tiling.padding(side);
                    let banks = (0..8).map(|thread| (thread % tiling.slice * stride + thread / tiling.slice) % 8);
                    let distinct = banks.collect::<std::collections::BTreeSet<_>>().len();
                    prop_assert_eq!(distinct, 8, "{:?}", tiling);
                }
            }
        }
    }
}
