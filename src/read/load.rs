//! Assembles a dataset from its main file and any files of targets, derivatives and weights.

use super::array::Array;
use super::geometry::shape_of;
use super::images::Pictures;
use super::keys::Keys;
use super::labels::LabelColumn;
use super::npz::Archive;
use super::side::{add_derivatives, add_weights, check_rows, read_targets};
use super::source::{Format, Source};
use super::targets::{RawTargets, note_lone_classes};
use super::text::{Expected, TextTable};
use super::{Labels, Loaded, Log, ReadOptions, Rows, idx, refuse};
use crate::data::Targets;
use crate::data::classes::first_of_each;
use crate::data::matrix::Content;
use crate::error::ensure;
use crate::{Dataset, Result, Shape, Task};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Reads a `.npz`, `.npy`, IDX or delimited text file, gzipped or not, or a folder of PNG or JPEG pictures.
///
/// The format is detected from the contents. Error messages refer to command-line options, which correspond to the
/// fields of [`ReadOptions`].
///
/// ```no_run
/// use tangentprop::{ReadOptions, read};
///
/// let options = ReadOptions { per_class: Some(100), ..ReadOptions::default() };
/// let digits = read("train-images-idx3-ubyte.gz", &options)?.data;
/// # Ok::<(), tangentprop::Error>(())
/// ```
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Loaded> {
    let path = path.as_ref();
    ensure!(
        options.transformed.is_some() == options.step.is_some(),
        Setting("step"),
        "transformed examples and the step that made them must be given together"
    );
    ensure!(
        options.dydx.is_none() || options.dydx_columns.is_none(),
        Setting("dydx_columns"),
        "derivatives can come from a file or from columns, but not from both"
    );
    let mut loader = Loader {
        options,
        task: options.expected_task(),
        has_own_slopes: false,
        keys: None,
        target_file: options.targets.clone(),
        has_test_part: false,
        pictures: Vec::new(),
        log: Log::default(),
    };
    let (data, rows) = loader.load(path).map_err(crate::Error::in_file(path))?;
    let Loader { has_test_part, pictures, log: Log { notes, mut files, used }, .. } = loader;
    files.dedup();
    let unused_options = options.table_options().filter(|name| !used.contains(name)).collect();
    let shape_is_stated = options.expected_shape().is_some() || !pictures.is_empty();
    let data = Dataset { any_scale: options.any_scale, shape_is_stated, ..data };
    Ok(Loaded { data, notes, has_test_part, rows: rows.kept, pictures, unused_options, files })
}

struct Loader<'a> {
    options: &'a ReadOptions,
    /// The task, if it is known before the targets are read.
    task: Option<Task>,
    /// Whether the main file holds slopes or dydx.
    has_own_slopes: bool,
    target_file: Option<PathBuf>,
    /// The examples' ids or file names, for matching the rows of other tables to them.
    keys: Option<Keys>,
    has_test_part: bool,
    pictures: Vec<PathBuf>,
    log: Log,
}

/// The targets of all the rows, with their columns' names.
type NamedTargets = (Targets, Vec<String>);

impl Loader<'_> {
    fn load(&mut self, path: &Path) -> Result<(Dataset, Rows)> {
        if path.is_dir() {
            let pictures = Pictures::list(path, &mut self.log)?;
            return self.load_pictures(&pictures);
        }
        let source = Source::open(path, &mut self.log)?;
        if source.format == Format::Idx && self.target_file.is_none() && self.options.labels != Labels::Ignored {
            self.target_file = idx::label_file(path);
            self.log.notes.extend(self.target_file.iter().map(|found| format!("labels: {}", found.display())));
        }
        match source.format {
            Format::Text => {
                let names = self.options.like.as_ref().map_or(&[][..], |like| &like.input_names);
                let table = TextTable::open(&source, Expected { names, keys: None }, self.options, &mut self.log)?;
                self.load_table(table)
            }
            Format::Picture => self.load_pictures(&Pictures::one(path)),
            Format::Npz => self.load_archive(Archive::open(source, "x", self.options.part)?),
            Format::Npy | Format::Idx => {
                let x = Array::open(source, "x")?;
                let targets = self.targets(x.axes()[0], None)?;
                let (data, rows) = self.load_array(x, targets)?;
                self.with_side_data(data, rows, None)
            }
        }
    }

    fn load_archive(&mut self, mut archive: Archive) -> Result<(Dataset, Rows)> {
        self.has_own_slopes = archive.has("slopes") || archive.has("dydx");
        if self.has_own_slopes {
            self.task = self.task.or(Some(Task::Regress));
        }
        let examples = archive.array("x")?.axes()[0];
        let mut own = None;
        if self.wants_own_targets() && archive.has("x") && archive.has("y") {
            let y = archive.array("y")?;
            check_rows("y", y.axes()[0], examples)?;
            own = Some((y.into_targets(self.target_content())?, Vec::new()));
        }
        let targets = self.targets(examples, own)?;
        let (data, rows) = self.load_array(archive.array("x")?, targets)?;
        let loaded = self.with_side_data(data, rows, Some(&mut archive))?;
        self.has_test_part = archive.has_test_part();
        self.log.notes.push(archive.note());
        Ok(loaded)
    }

    /// Loads the inputs. The targets are read first, so that only the examples that are kept need to be converted.
    fn load_array(&mut self, x: Array, (targets, names): NamedTargets) -> Result<(Dataset, Rows)> {
        let shape = shape_of(&x.axes()[1..], self.options, &mut self.log)?;
        let (targets, rows) = self.choose_rows(targets, x.axes()[0])?;
        let data = Dataset::new(x.into_matrix(Content::Positions, self.options.origins().as_deref(), &rows)?, None);
        Ok((self.complete(data, shape, Vec::new(), (targets, names))?, rows))
    }

    fn load_pictures(&mut self, pictures: &Pictures) -> Result<(Dataset, Rows)> {
        let mut own = None;
        if self.wants_own_targets() && !pictures.classes.is_empty() {
            let mut classes = LabelColumn::typed(false);
            for class in &pictures.classes {
                classes.push_text(class, || "the subfolders' names are classes".into())?;
            }
            own = Some((RawTargets::One(classes), Vec::new()));
            self.task = self.task.or(Some(Task::Classify));
        }
        self.keys = self.options.has_side_files().then(|| Keys::of_pictures(&pictures.paths));
        let (targets, names) = self.targets(pictures.paths.len(), own)?;
        let (targets, rows) = self.choose_rows(targets, pictures.paths.len())?;
        let (inputs, shape) = pictures.read(&rows, self.options.expected_shape(), &mut self.log)?;
        shape_of(&[shape.height, shape.width, shape.channels], self.options, &mut self.log)?;
        self.pictures = rows.iter().map(|row| pictures.paths[row].clone()).collect();
        let data = self.complete(Dataset::new(inputs, None), Some(shape), Vec::new(), (targets, names))?;
        self.with_side_data(data, rows, None)
    }

    fn load_table(&mut self, table: TextTable) -> Result<(Dataset, Rows)> {
        let table = table.into_examples(self.options, &mut self.log)?;
        (self.keys, self.has_own_slopes) = (table.keys, table.dydx.is_some());
        let shape = shape_of(&[table.inputs.width()], self.options, &mut self.log)?;
        let own = table.targets.map(|targets| (targets, table.target_names));
        let (mut targets, names) = self.targets(table.rows.total, own)?;
        if let (Some(kept), Some(_)) = (&table.rows.kept, &self.target_file) {
            targets = targets.select(kept)?;
        }
        let (targets, chosen) = self.choose_rows(targets, table.rows.count())?;
        let inputs = chosen.retain(table.inputs);
        let data = Dataset { target_positions: table.target_positions, ..Dataset::new(inputs, None) };
        let mut data = self.complete(data, shape, table.input_names, (targets, names))?;
        if let Some(dydx) = table.dydx {
            let axes = [data.len(), dydx.width() / data.input_count(), data.input_count()];
            data = data.set_dydx(&axes, dydx)?;
        }
        if let Some(weights) = table.weights {
            data = data.set_weights(chosen.retain(weights).values)?;
        }
        self.with_side_data(data, table.rows.narrow(chosen), None)
    }

    fn with_side_data(&mut self, data: Dataset, rows: Rows, archive: Option<&mut Archive>) -> Result<(Dataset, Rows)> {
        let examples = (&rows, self.keys.as_ref());
        let data = add_derivatives(data, examples, archive, self.options, &mut self.log)?;
        Ok((add_weights(data, examples, self.options, &mut self.log)?, rows))
    }

    fn target_content(&self) -> Content {
        if self.options.allows_unknown_values(self.has_own_slopes) { Content::PartlyKnown } else { Content::Positions }
    }

    fn wants_own_targets(&self) -> bool {
        self.target_file.is_none() && self.options.labels != Labels::Ignored
    }

    /// Reads the targets from their separate file if there is one, or else uses `own`, and determines the task.
    fn targets(&mut self, examples: usize, own: Option<(RawTargets, Vec<String>)>) -> Result<NamedTargets> {
        let content = self.target_content();
        match (&self.target_file, own, self.options.labels) {
            (_, _, Labels::Ignored) | (None, None, Labels::Optional) => Ok((Targets::None, Vec::new())),
            (Some(path), ..) => {
                let (raw, names) =
                    read_targets(path, content, (examples, self.keys.as_ref()), self.options, &mut self.log)?;
                Ok((raw.resolve(self.task, &names).map_err(crate::Error::in_file(path))?, names))
            }
            (None, Some((raw, names)), _) => Ok((raw.resolve(self.task, &names)?, names)),
            // The slopes will say how many outputs there are.
            (None, None, Labels::Required) if content == Content::PartlyKnown => Ok((Targets::None, Vec::new())),
            (None, None, Labels::Required) => refuse!(
                "found no targets; name their file with --targets (--test-targets for a test set), or supply them \
                 as a table's column, an archive's `y` or a subfolder for each class"
            ),
        }
    }

    /// Applies `per_class` to the targets of `total` rows.
    fn choose_rows(&mut self, targets: Targets, total: usize) -> Result<(Targets, Rows)> {
        self.log.notes.extend(note_lone_classes(&targets));
        let Some(count) = self.options.per_class else { return Ok((targets, Rows::all(total))) };
        let kept = first_of_each(&targets, count)?;
        self.log.notes.push(format!("kept the first {count} of each class: {} of {total} examples", kept.len()));
        Ok((targets.select(&kept)?, Rows { total, kept: Some(kept) }))
    }

    fn complete(
        &self,
        data: Dataset,
        shape: Option<Shape>,
        input_names: Vec<String>,
        (targets, mut target_names): NamedTargets,
    ) -> Result<Dataset> {
        match (&targets, &self.options.like) {
            // The names of one-hot columns have become class names, so they are not target names.
            (Targets::Classes { .. }, _) if target_names.len() > 1 => target_names.clear(),
            (Targets::Values(values), Some(like)) if like.task == Some(Task::Regress) => {
                let (held, expected) = (values.width(), like.outputs);
                ensure!(held == expected, Data, "each example has {held} target values, but {expected} are expected");
            }
            _ => {}
        }
        // A separate targets file may happen to reuse an input's name. Drop the target names rather than fail.
        let inputs: HashSet<&String> = input_names.iter().collect();
        if self.target_file.is_some() && target_names.iter().any(|name| inputs.contains(name)) {
            target_names.clear();
        }
        Dataset { shape, ..data }.with_targets(targets)?.with_names(input_names, target_names)
    }
}
