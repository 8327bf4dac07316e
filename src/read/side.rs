//! Reads the side data that accompanies the inputs: targets, tangents, slopes and weights, from the same archive or
//! from separate files.

use super::array::Array;
use super::keys::Keys;
use super::npz::Archive;
use super::source::{Format, Source};
use super::targets::RawTargets;
use super::text::{Expected, TextTable};
use super::{Labels, Log, ReadOptions, Rows, refuse};
use crate::data::Matrix;
use crate::data::matrix::Content;
use crate::data::weights::{check_weight_axes, refuse_negative_weights};
use crate::error::ensure;
use crate::{Dataset, Result};
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
enum Derivative {
    Tangents,
    Transformed,
    Slopes,
    Dydx,
}

impl Derivative {
    /// The array's name in a `.npz` archive, and the kind of values that it holds.
    fn name_and_content(self) -> (&'static str, Content) {
        match self {
            Self::Tangents => ("tangents", Content::Directions),
            Self::Transformed => ("transformed", Content::Positions),
            Self::Slopes => ("slopes", Content::Slopes),
            Self::Dydx => ("dydx", Content::Slopes),
        }
    }
}

/// An open file of side data.
enum Side<'a> {
    Array(Array<'a>),
    TextTable(Box<TextTable>),
}

/// Opens a file in any array or text format, and hands it to `read`. In an archive, `role` names the array.
fn with_side<T>(
    path: &Path,
    role: &str,
    expected: Expected,
    options: &ReadOptions,
    log: &mut Log,
    read: impl FnOnce(Side) -> Result<T>,
) -> Result<T> {
    let opened = Source::open(path, log).and_then(|source| match source.format {
        Format::Npy | Format::Idx => read(Side::Array(Array::open(source, role)?)),
        Format::Npz => read(Side::Array(Archive::open(source, role, options.part)?.array(role)?)),
        Format::Text => {
            let table = TextTable::open(&source, expected, options, log)?;
            log.notes.extend(table.notes().map(|note| format!("{}: {note}", path.display())));
            read(Side::TextTable(Box::new(table)))
        }
        Format::Picture => refuse!("this is a picture, where an array or a table is needed"),
    });
    opened.map_err(crate::Error::in_file(path))
}

/// Reads a file that holds the targets of `examples` examples. Returns them with their column names.
pub(super) fn read_targets(
    path: &Path,
    content: Content,
    (examples, keys): (usize, Option<&Keys>),
    options: &ReadOptions,
    log: &mut Log,
) -> Result<(RawTargets, Vec<String>)> {
    let mut is_table = false;
    let targets = with_side(path, "y", Expected { names: &[], keys }, options, log, |side| {
        is_table = matches!(side, Side::TextTable(_));
        let (targets, names) = match side {
            Side::Array(array) => (array.into_targets(content)?, Vec::new()),
            Side::TextTable(table) => table.into_targets(content, examples, keys, options)?,
        };
        ensure!(
            names.is_empty() || targets.rows() + 1 != examples,
            Data,
            "there is one row too few for {examples} examples, since `{}` was taken for a header",
            names[0]
        );
        check_rows("y", targets.rows(), examples)?;
        Ok((targets, names))
    });
    log.used.extend(["--target-column", "--ignore"].into_iter().filter(|_| is_table));
    targets
}

/// Adds the selected rows of the weights file to `data`, if there is such a file.
pub(super) fn add_weights(
    data: Dataset,
    (rows, keys): (&Rows, Option<&Keys>),
    options: &ReadOptions,
    log: &mut Log,
) -> Result<Dataset> {
    let Some(path) = options.weights.as_ref().filter(|_| options.labels != Labels::Ignored) else { return Ok(data) };
    let mut is_table = false;
    let data = with_side(path, "weights", Expected { names: &[], keys }, options, log, |side| {
        is_table = matches!(side, Side::TextTable(_));
        let weights = match side {
            Side::Array(array) => {
                check_weight_axes(array.axes())?;
                let all = Rows::all(array.axes()[0]);
                array.into_matrix(Content::Directions, None, &all)?
            }
            Side::TextTable(table) => table.into_weights(keys, options)?,
        };
        check_rows("weights", weights.rows(), rows.total)?;
        // Checked before any row is left out, so that the error names the file's own row.
        refuse_negative_weights(&weights.values)?;
        data.set_weights(rows.retain(weights).values)
    });
    log.used.extend(is_table.then_some("--weight-column"));
    data
}

pub(super) fn check_rows(name: &str, rows: usize, examples: usize) -> Result<()> {
    ensure!(rows == examples, Data, "the number of rows in {name} is {rows}, but in x it is {examples}");
    Ok(())
}

/// Adds the selected rows of each kind of derivative to `data`, from a separate file or else from the archive.
pub(super) fn add_derivatives(
    mut data: Dataset,
    (rows, keys): (&Rows, Option<&Keys>),
    mut archive: Option<&mut Archive>,
    options: &ReadOptions,
    log: &mut Log,
) -> Result<Dataset> {
    for (kind, path) in [
        (Derivative::Tangents, &options.tangents),
        (Derivative::Transformed, &options.transformed),
        (Derivative::Slopes, &options.slopes),
        (Derivative::Dydx, &options.dydx),
    ] {
        let (name, content) = kind.name_and_content();
        // If the slopes are skipped, skip the tangents too, or they would be mistaken for invariant directions.
        let would_mislead =
            options.labels == Labels::Ignored && archive.as_ref().is_some_and(|archive| archive.has("slopes"));
        if would_mislead
            || (content == Content::Slopes && options.labels != Labels::Required && data.output_count() == 0)
        {
            continue;
        }
        data = match (path, archive.as_deref_mut()) {
            (Some(path), _) => {
                let names =
                    if kind == Derivative::Slopes { data.target_names.clone() } else { data.input_names.clone() };
                let expected = Expected { names: &names, keys };
                with_side(path, name, expected, options, log, |side| add(data, kind, side, (rows, expected), options))?
            }
            (None, Some(archive)) if kind != Derivative::Transformed && archive.has(name) => {
                add(data, kind, Side::Array(archive.array(name)?), (rows, Expected::default()), options)?
            }
            _ => data,
        };
    }
    Ok(data)
}

fn add(
    data: Dataset,
    kind: Derivative,
    side: Side,
    (rows, expected): (&Rows, Expected),
    options: &ReadOptions,
) -> Result<Dataset> {
    let (name, content) = kind.name_and_content();
    let one_for_all = Rows::all(1);
    let wanted = |held: usize| match (kind, held) {
        (Derivative::Tangents, 1) => Ok(&one_for_all),
        _ => check_rows(name, held, rows.total).map(|()| rows),
    };
    let (mut axes, values): (Vec<usize>, Matrix) = match side {
        Side::Array(array) => {
            let rows = wanted(array.axes()[0])?;
            (array.axes().to_vec(), array.into_matrix(content, None, rows)?)
        }
        Side::TextTable(table) => {
            let vectors = if kind == Derivative::Dydx { &data.target_names[..] } else { &[] };
            let values = table.into_matrix(content, expected, vectors)?;
            // A table has only two axes, so a row holds its vectors one after another.
            let (held, width) = (values.rows(), values.width());
            let vector = match (kind, data.output_count()) {
                (Derivative::Slopes, 0) => (width / data.tangent_count().max(1)).max(1),
                (Derivative::Slopes, outputs) => outputs,
                _ => data.input_count(),
            };
            let axes = if width % vector == 0 { vec![held, width / vector, vector] } else { vec![held, width] };
            (axes, wanted(held)?.retain(values))
        }
    };
    axes[0] = values.rows();
    match kind {
        Derivative::Tangents => data.add_tangents(&axes, values),
        Derivative::Transformed => data.add_transformed(&axes, values, options.step.unwrap_or_default()),
        Derivative::Slopes => data.set_slopes(&axes, values),
        Derivative::Dydx => data.set_dydx(&axes, values),
    }
}
