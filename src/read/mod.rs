//! Reading datasets from files.
//!
//! `source` opens a file and detects its format. `npy`, `npz` and `idx` parse array headers, and `array` then streams
//! the numbers. `text` reads tables, and `images` reads folders of pictures. `targets` and `labels` determine the task,
//! `keys` matches rows by name, and `load` assembles the dataset.
//!
//! These modules report problems as `Error::Data`, and `Error::in_file` adds the path.

mod array;
mod foreign;
mod geometry;
mod header;
mod idx;
mod images;
mod keys;
mod labels;
mod load;
mod npy;
mod npz;
mod options;
mod side;
mod source;
mod targets;
mod text;

pub use load::read;
pub use options::{Labels, Loaded, Part, ReadOptions};

use crate::data::Matrix;
use std::path::PathBuf;

/// What a read reports besides the data: notes for the user, the files it opened and the options it used.
#[derive(Default)]
struct Log {
    notes: Vec<String>,
    files: Vec<PathBuf>,
    /// The table options that had an effect.
    used: Vec<&'static str>,
}

/// A selection of a file's rows.
struct Rows {
    total: usize,
    /// The selected rows in ascending order, or `None` for all rows.
    kept: Option<Vec<usize>>,
}

impl Rows {
    fn all(total: usize) -> Self {
        Self { total, kept: None }
    }

    fn count(&self) -> usize {
        self.kept.as_ref().map_or(self.total, Vec::len)
    }

    fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).map(|at| self.nth(at))
    }

    /// The rows that are not selected.
    fn others(&self) -> impl Iterator<Item = usize> {
        let mut kept = self.iter().peekable();
        (0..self.total).filter(move |row| kept.next_if_eq(row).is_none())
    }

    fn nth(&self, at: usize) -> usize {
        self.kept.as_ref().map_or(at, |kept| kept[at])
    }

    /// Applies a second selection, `chosen`, whose indices count only the rows selected here.
    fn narrow(self, chosen: Self) -> Self {
        match chosen.kept {
            Some(kept) => Self { kept: Some(kept.into_iter().map(|at| self.nth(at)).collect()), ..self },
            None => self,
        }
    }

    /// Removes the unselected rows from `matrix` in place, to avoid a second copy in memory.
    fn retain(&self, mut matrix: Matrix) -> Matrix {
        let (Some(kept), width) = (&self.kept, matrix.width()) else { return matrix };
        for (at, row) in kept.iter().enumerate() {
            matrix.values.copy_within(row * width..(row + 1) * width, at * width);
        }
        matrix.values.truncate(kept.len() * width);
        matrix.values.shrink_to_fit();
        matrix
    }
}

/// Returns `Error::Data` with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error::Data(format!($($message)+)))
    };
}
use refuse;
