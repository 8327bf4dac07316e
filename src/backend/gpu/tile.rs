//! The shapes of the product kernels' tiles, and the choice among them.

use super::source::Source;
use crate::Error;

/// Enough workgroups to give each multiprocessor of a large card one.
pub(crate) const FULL_CARD: usize = 132;
/// The most planes of one example that a thread keeps in registers.
pub(super) const MOST_JOINED: usize = 12;
/// What every adapter offers a workgroup.
const WORKGROUP_BYTES: usize = 16 << 10;

/// The shape of the GPU products' tiles, written `ACROSSxDOWNxROWSxCOLUMNS`: a workgroup of `ACROSS` × `DOWN`
/// threads, each of which sums about `ROWS` × `COLUMNS` results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    across: usize,
    down: usize,
    rows: usize,
    vectors: usize,
}

impl Tile {
    /// The shapes that are chosen from, largest first.
    pub const CHOICES: [Self; 6] = [
        Self::new(16, 16, 8, 2),
        Self::new(8, 16, 8, 2),
        Self::new(8, 8, 8, 2),
        Self::new(8, 8, 8, 1),
        Self::new(8, 4, 8, 1),
        Self::new(8, 4, 4, 1),
    ];

    const fn new(across: usize, down: usize, rows: usize, vectors: usize) -> Self {
        Self { across, down, rows, vectors }
    }

    /// The largest tile whose `workgroups` fill a card, or else the smallest.
    pub(crate) fn choose(fit: impl Fn(Self) -> Self, workgroups: impl Fn(Self) -> usize) -> Self {
        let fitted = Self::CHOICES.map(fit);
        fitted.into_iter().find(|&tile| workgroups(tile) >= FULL_CARD).unwrap_or(fitted[fitted.len() - 1])
    }

    /// Shrinks to a small result, and gives each thread whole groups of `joined` rows.
    pub(crate) fn fitted(mut self, rows: usize, columns: usize, joined: usize) -> Self {
        self.rows = (self.rows.min(rows) / joined).max(1) * joined;
        self.vectors = self.vectors.min(columns.div_ceil(32));
        self.across = self.across.min(columns.div_ceil(4 * self.vectors).next_power_of_two());
        self.down = self.down.max(32 / self.across).min(rows.div_ceil(self.rows).next_power_of_two().max(4));
        while self.bytes(8) > WORKGROUP_BYTES {
            self.down /= 2;
        }
        self
    }

    pub(crate) fn height(self) -> usize {
        self.down * self.rows
    }

    pub(crate) fn tiles_across(self, columns: usize) -> usize {
        columns.div_ceil(4 * self.vectors * self.across)
    }

    pub(crate) fn count(self, rows: usize, columns: usize) -> usize {
        rows.div_ceil(self.height()).max(1) * self.tiles_across(columns)
    }

    pub(crate) fn threads(self) -> usize {
        self.across * self.down
    }

    fn bytes(self, slice: usize) -> usize {
        4 * slice * (self.height() + 4 * self.vectors * self.across)
    }

    /// Adds the constants that `shaders/shared/product.wgsl` needs.
    pub(crate) fn describe(self, source: Source, depth: usize, joined: usize) -> Source {
        let fetches = |slice: usize, quads: usize| (slice / 4 * quads).div_ceil(self.threads());
        let quads = [self.height() / 4, self.vectors * self.across];
        // A fetched quad waits in sixteen registers. A thread with fewer sums has room for more, and since its tile
        // serves a launch of few threads, it needs more in flight to hide the wait for memory.
        let room = if self.rows * self.vectors <= MOST_JOINED { 2 } else { 1 };
        let suits =
            |slice| self.bytes(slice) <= WORKGROUP_BYTES && quads.iter().all(|&quads| fetches(slice, quads) <= room);
        let slice = [32, 16].into_iter().find(|&slice| suits(slice)).unwrap_or(8).min(depth.next_multiple_of(4));
        source
            .with("ACROSS", self.across)
            .with("DOWN", self.down)
            .with("ROWS", self.rows)
            .with("ITEMS", self.rows / joined)
            .with("VECTORS", self.vectors)
            .with("SLICE", slice)
            .with("LEFT_FETCHES", fetches(slice, quads[0]))
            .with("RIGHT_FETCHES", fetches(slice, quads[1]))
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
            Error::Setting(format!("`{text}` is not one of the tile shapes {choices}"))
        })
    }
}
