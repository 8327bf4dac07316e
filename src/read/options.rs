//! The options and the result of [`read`](super::read).

use crate::{Dataset, Schema, Shape, Task};
use std::path::PathBuf;

/// How to read a data file. Each field up to `per_class` corresponds to the command-line option of the same name.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// A file of classes or values, N or N×K. If it is given, the main table is read as having no target column.
    pub targets: Option<PathBuf>,
    /// A file of tangents (directions in input space): N×L×D, N×D or 1×L×D.
    pub tangents: Option<PathBuf>,
    /// A file of target derivatives along the tangents, N×L×K.
    pub slopes: Option<PathBuf>,
    /// A file of target derivatives with respect to the inputs, N×D or N×K×D.
    pub dydx: Option<PathBuf>,
    /// A file of transformed examples s(x, ξ), N×L×D, which give the tangents (s − x)/ξ.
    pub transformed: Option<PathBuf>,
    /// The step ξ that `transformed` was made with.
    pub step: Option<f64>,
    /// A file with a weight for each example, N.
    pub weights: Option<PathBuf>,
    /// The column that holds the examples' weights: a name, a number counted from 1, `first` or `last`. It is in the
    /// `weights` table if that is given, and otherwise in the main table. With `like`, the main table may lack it. It
    /// is left out unread with [`Labels::Ignored`], or with `like` and [`Part::Test`].
    pub weight_column: Option<String>,
    /// The shape of each example, overriding what the file implies. Pictures are resized to it.
    pub shape: Option<Shape>,
    /// The task, overriding what the targets imply.
    pub task: Option<Task>,
    /// A table's target columns: names, numbers counted from 1, `first`, `last`, ranges such as `3-7`, or `none`. Empty
    /// means the last column.
    pub target_columns: Vec<String>,
    /// A table's derivative columns: either a pattern for their names, such as `d{y}_d{x}`, or a list, such as
    /// `J11,J12`. A list has one column per input for the first target, then the same for the next target, and so on.
    pub dydx_columns: Option<String>,
    /// Table columns to leave out: names, numbers counted from 1, `first`, `last` or ranges.
    pub ignore: Vec<String>,
    /// Leave out table rows that have missing cells, instead of failing.
    pub drop_incomplete: bool,
    /// The encoding of text that is not in UTF-8 and has no byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// Take the numbers as they are, even where their scale looks like a mistake.
    pub any_scale: bool,
    /// Keep only the first N examples of each class.
    pub per_class: Option<usize>,
    /// The schema of the model or training set that this file must match. Columns are matched by name if both have
    /// names, and otherwise by position. The schema also supplies the task, and the shape if the file has none. Class
    /// names still come from the file.
    pub like: Option<Schema>,
    /// Which split of a Keras-style archive to read. Other files have no splits.
    pub part: Part,
    /// Whether targets are needed.
    pub labels: Labels,
}

impl ReadOptions {
    /// The shape that was given explicitly, or else that of the expected schema.
    pub(super) fn expected_shape(&self) -> Option<Shape> {
        self.shape.or(self.like.as_ref().and_then(|like| like.shape))
    }

    /// The model's column origins, which test and prediction inputs must be stored relative to. `None` for training
    /// data, which chooses its own.
    pub(super) fn origins(&self) -> Option<Vec<f64>> {
        self.trained_schema()?.scale.origins()
    }

    /// The schema of the trained model that the data is for, if it is for one.
    pub(super) fn trained_schema(&self) -> Option<&Schema> {
        self.like.as_ref().filter(|_| self.part == Part::Test)
    }

    /// The task, if it is known before the targets are read.
    pub(super) fn expected_task(&self) -> Option<Task> {
        let has_slopes = self.has_slope_files() || self.dydx_columns.is_some();
        self.task.or(self.like.as_ref().and_then(|like| like.task)).or(has_slopes.then_some(Task::Regress))
    }

    pub(super) fn has_slope_files(&self) -> bool {
        self.slopes.is_some() || self.dydx.is_some()
    }

    /// Whether values may be unknown or absent, given whether the main file has slopes of its own.
    pub(super) fn allows_unknown_values(&self, has_own_slopes: bool) -> bool {
        (has_own_slopes || self.has_slope_files())
            && self.labels == Labels::Required
            && self.expected_task() != Some(Task::Classify)
    }

    pub(super) fn has_side_files(&self) -> bool {
        [&self.targets, &self.tangents, &self.slopes, &self.dydx, &self.transformed, &self.weights]
            .iter()
            .any(|path| path.is_some())
    }

    /// The command-line names of the table options that were given.
    pub(super) fn table_options(&self) -> impl Iterator<Item = &'static str> {
        let options = [
            ("--target-column", self.target_columns.iter().any(|word| word != "none")),
            ("--dydx-columns", self.dydx_columns.is_some()),
            ("--weight-column", self.weight_column.is_some()),
            ("--ignore", !self.ignore.is_empty()),
            ("--drop-incomplete", self.drop_incomplete),
            ("--encoding", self.encoding.is_some()),
        ];
        options.into_iter().filter(|&(_, is_given)| is_given).map(|(name, _)| name)
    }
}

/// The training or test split of an archive that holds `x_train`, `y_train`, `x_test` and `y_test`.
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
    /// Fail if the data has neither targets nor slopes. With slopes, a missing value is unknown.
    #[default]
    Required,
    /// Read the targets if there are any.
    Optional,
    /// Skip any target column without parsing it, and do not open files of targets, slopes or weights.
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
    /// The row of the file that each example came from, counted from 0. `None` unless rows may have been left out.
    pub rows: Option<Vec<usize>>,
    /// Each example's file, where the examples are pictures; otherwise empty.
    pub pictures: Vec<PathBuf>,
    /// The command-line names of the table options that were given but had no effect on this file.
    pub unused_options: Vec<&'static str>,
    /// Every file that was opened.
    pub files: Vec<PathBuf>,
}
