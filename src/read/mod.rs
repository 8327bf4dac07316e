//! Reading datasets from files.
//!
//! `source` opens a file and tells its format. `npy`, `npz` and `idx` read headers, after which `array` streams the
//! numbers; `text` reads tables and `images` folders. `targets` and `labels` settle the task, `keys` matches rows by name,
//! and `load` puts it all together.
//! These report `Error::Data`, and `Error::in_file` adds the path.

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

/// What a read has to tell its caller besides the data.
#[derive(Default)]
struct Log {
    notes: Vec<String>,
    files: Vec<PathBuf>,
    /// The options for tables that have had an effect.
    used: Vec<&'static str>,
}

/// Which of a file's rows are wanted.
struct Rows {
    total: usize,
    /// Ascending; `None` for all.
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

    /// Those that are not wanted.
    fn others(&self) -> impl Iterator<Item = usize> {
        let mut kept = self.iter().peekable();
        (0..self.total).filter(move |row| kept.next_if_eq(row).is_none())
    }

    fn nth(&self, at: usize) -> usize {
        self.kept.as_ref().map_or(at, |kept| kept[at])
    }

    /// The rows that remain after a second choice among these.
    fn narrow(self, chosen: Self) -> Self {
        match chosen.kept {
            Some(kept) => Self { kept: Some(kept.into_iter().map(|at| self.nth(at)).collect()), ..self },
            None => self,
        }
    }

    /// Drops the other rows in place, so that memory does not peak.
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
