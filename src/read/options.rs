//! What [`read`](super::read) takes and gives.

use crate::{Dataset, Schema, Shape, Task};
use std::path::PathBuf;

/// How to read a data file. Each field up to `per_class` is the command's option of the same name.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// A file of classes or values, N or N×K. The data's own table then has no target column.
    pub targets: Option<PathBuf>,
    /// A file of directions: N×L×D, N×D or 1×L×D.
    pub tangents: Option<PathBuf>,
    /// A file of wanted derivatives along the tangents, N×L×K.
    pub slopes: Option<PathBuf>,
    /// A file of wanted derivatives along the input axes, N×D or N×K×D.
    pub dydx: Option<PathBuf>,
    /// A file of transformed examples s(x, ξ), N×L×D, which give the tangents (s − x)/ξ.
    pub transformed: Option<PathBuf>,
    /// The ξ of `transformed`.
    pub step: Option<f64>,
    /// The geometry, in place of what the file implies. Pictures are resized to it.
    pub shape: Option<Shape>,
    /// The task, in place of what the targets imply.
    pub task: Option<Task>,
    /// A table's target columns: names, numbers from 1, `first`, `last`, ranges such as `3-7`, or `none`. Empty means the last.
    pub target_columns: Vec<String>,
    /// How a table's derivative columns are named, such as `d{y}_d{x}`; or the columns themselves, target by target and
    /// input by input, such as `J11,J12`.
    pub dydx_columns: Option<String>,
    /// A table's columns to leave out: names, numbers from 1, `first`, `last` or ranges.
    pub ignore: Vec<String>,
    /// Leave out a table's rows that have missing cells, where they would be refused.
    pub drop_incomplete: bool,
    /// The encoding of text that is not in UTF-8 and has no byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// Take the numbers as they are, even where their scale looks like a mistake.
    pub any_scale: bool,
    /// Keep only the first so many examples of each class.
    pub per_class: Option<usize>,
    /// The model or training set that this file must fit. Columns are matched to it by name where both have names,
    /// and else by count. The task, and the shape if the file has none, follow it. Class names stay the file's own.
    pub like: Option<Schema>,
    /// Which half of a Keras-style archive to read. Other files have only one.
    pub part: Part,
    /// Whether targets are needed.
    pub labels: Labels,
}

impl ReadOptions {
    /// The shape that was given outright, or else that of the schema to fit.
    pub(super) fn expected_shape(&self) -> Option<Shape> {
        self.shape.or(self.like.as_ref().and_then(|like| like.shape))
    }

    /// The origins for the inputs of a set that is to get answers. Sets that are learned from choose their own.
    pub(super) fn origins(&self) -> Option<Vec<f64>> {
        self.like.as_ref().filter(|_| self.part == Part::Test)?.scale.origins()
    }

    /// The task, as far as it is known before the targets are seen.
    pub(super) fn expected_task(&self) -> Option<Task> {
        let has_slopes = self.slopes.is_some() || self.dydx.is_some() || self.dydx_columns.is_some();
        self.task.or(self.like.as_ref().and_then(|like| like.task)).or(has_slopes.then_some(Task::Regress))
    }

    pub(super) fn has_side_files(&self) -> bool {
        [&self.targets, &self.tangents, &self.slopes, &self.dydx, &self.transformed].iter().any(|path| path.is_some())
    }

    /// The options for tables that were given.
    pub(super) fn table_options(&self) -> impl Iterator<Item = &'static str> {
        let options = [
            ("--target-column", self.target_columns.iter().any(|word| word != "none")),
            ("--dydx-columns", self.dydx_columns.is_some()),
            ("--ignore", !self.ignore.is_empty()),
            ("--drop-incomplete", self.drop_incomplete),
            ("--encoding", self.encoding.is_some()),
        ];
        options.into_iter().filter(|&(_, is_given)| is_given).map(|(name, _)| name)
    }
}

/// A half of an archive that holds `x_train`, `y_train`, `x_test` and `y_test`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    /// The arrays whose names end in `_train`.
    #[default]
    Train,
    /// The arrays whose names end in `_test`.
    Test,
}

/// What to do about a file's targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Labels {
    /// Refuse data that has none.
    #[default]
    Required,
    /// Read them if they are there.
    Optional,
    /// Drop any target column unparsed, and open no file of targets or slopes.
    Ignored,
}

/// A dataset, and how it was read.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The examples.
    pub data: Dataset,
    /// Short lines for the user: each column's role, what was left out, which label file was found.
    pub notes: Vec<String>,
    /// Whether the file also holds a test set, which [`Part::Test`] reads.
    pub has_test_part: bool,
    /// Each example's row in the file, from 0, where some may have been left out.
    pub rows: Option<Vec<usize>>,
    /// Each example's file, where the examples are pictures; otherwise empty.
    pub pictures: Vec<PathBuf>,
    /// The options for tables that were given and had no effect here, as the command spells them.
    pub unused_options: Vec<&'static str>,
    /// Every file that was opened.
    pub files: Vec<PathBuf>,
}
