//! Reading a table's rows.

use super::cells::quoted;
use super::layout::Layout;
use super::records::{LONGEST_ROW, Records, UnixLines};
use super::roles::Roles;
use super::row::{Missing, RowReader};
use crate::data::Matrix;
use crate::data::files::source::{Source, damaged};
use crate::data::files::targets::RawTargets;
use crate::data::files::{Labels, ReadOptions, Rows};
use crate::data::matrix::{Content, MatrixBuilder, reserve};
use crate::data::schema::{counted, listed};
use crate::error::ensure;
use crate::{Error, Result};
use std::io::{BufRead, BufReader, Cursor, Read};

/// The layout is found from so many lines that are not blank, or from fewer if they are long.
const SAMPLE_LINES: usize = 100;
const SAMPLE_BYTES: usize = 1 << 18;

/// A table whose layout is known, standing before its first row of data.
pub(in crate::data::files) struct Table {
    layout: Layout,
    records: Records<Box<dyn Read>>,
}

/// What a table holds, without its incomplete rows.
pub(in crate::data::files) struct Examples {
    pub inputs: Matrix,
    pub input_names: Vec<String>,
    pub targets: Option<RawTargets>,
    pub target_names: Vec<String>,
    pub target_positions: Vec<usize>,
    pub dydx: Option<Matrix>,
    pub rows: Rows,
    /// How many lines among the rows were comments.
    comments: usize,
}

impl Table {
    pub fn open(source: &Source) -> Result<Self> {
        ensure!(source.unpacked_length()? > 0, Data, "the file is empty");
        let text =
            encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source.stream()?);
        let mut text = BufReader::new(UnixLines::new(text).chain(&b"\n"[..]));
        let (mut start, mut lines) = (Vec::new(), 0);
        while lines < SAMPLE_LINES && start.len() < if lines < 4 { LONGEST_ROW as usize } else { SAMPLE_BYTES } {
            let length = start.len();
            if text.by_ref().take(LONGEST_ROW).read_until(b'\n', &mut start).map_err(damaged)? == 0 {
                break;
            }
            ensure!(
                lines > 0 || !start[length..].contains(&0),
                Data,
                "this is not a .npz, .npy or IDX file, nor text in UTF-8; save it as one of those"
            );
            lines += usize::from(!start[length..].trim_ascii().is_empty());
        }
        let layout = Layout::find(&start)?;
        let mut records = Records::new(Box::new(Cursor::new(start).chain(text)) as Box<dyn Read>, layout.separator);
        for _ in 0..layout.rows_above {
            records.advance()?;
        }
        Ok(Self { layout, records })
    }

    /// What was made of the lines above the data.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.layout.notes.iter().cloned()
    }

    pub fn into_examples(mut self, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Examples> {
        let mut roles = Roles::of_examples(&self.layout, options)?;
        let target_positions = roles.target_positions();
        if options.labels == Labels::Ignored {
            roles = Roles { inputs: roles.inputs, input_names: roles.input_names, ..Roles::default() };
        }
        notes.extend(self.notes().chain(roles.notes(&self.layout)));
        let missing = if options.drop_incomplete { Missing::Drop } else { Missing::Offer };
        let examples = self.read(&roles, Content::Positions, missing)?;
        if examples.comments > 0 {
            notes.push(format!("skipped {} among the rows", counted(examples.comments, "comment")));
        }
        let dropped: Vec<String> = examples.rows.others().map(|row| (row + 1).to_string()).collect();
        if !dropped.is_empty() {
            let rows = counted(dropped.len(), "row");
            notes.push(format!("left out {rows} with missing cells, counting from 1: {}", listed(&dropped)));
        }
        if let (true, None, Some(RawTargets::Numbers(last))) = (roles.by_default, &options.like, &examples.targets) {
            ensure!(
                last.len() < 2 || last.iter().any(|&value| value != last[0]),
                Data,
                "the last column, {}, is the target by default, but is always {}; \
                 choose one with --target-column NAME|first",
                self.layout.title(roles.targets[0]),
                last[0]
            );
        }
        Ok(Examples { target_positions, ..examples })
    }

    /// Reads a table of nothing but the targets of so many examples, and its columns' names.
    pub fn into_targets(mut self, examples: usize, options: &ReadOptions) -> Result<(RawTargets, Vec<String>)> {
        let roles = Roles::of_targets(&self.layout, options)?;
        let Examples { mut targets, mut target_names, .. } = self.read(&roles, Content::Positions, Missing::Refuse)?;
        // Over a column of text, a header shows only as one row too many.
        if let Some(RawTargets::Text { classes, .. }) = &mut targets
            && target_names.is_empty()
            && classes.len() == examples + 1
        {
            target_names.extend(classes.remove_unique_first());
        }
        Ok((targets.ok_or_else(|| Error::Data("the table has no columns".into()))?, target_names))
    }

    /// Reads a table of nothing but numbers.
    pub fn into_matrix(mut self, content: Content) -> Result<Matrix> {
        let roles = Roles::of_array(&self.layout);
        Ok(self.read(&roles, content, Missing::Refuse)?.inputs)
    }

    fn read(&mut self, roles: &Roles, content: Content, missing: Missing) -> Result<Examples> {
        let Self { layout, records } = self;
        let builder =
            |content, width: usize| (width > 0).then(|| MatrixBuilder::new(content, "the table", 0, width)).transpose();
        let label_column = if let [column] = roles.targets[..] { Some(column) } else { None };
        let mut inputs = builder(content, roles.inputs.len())?;
        let mut values = builder(Content::Positions, if label_column.is_some() { 0 } else { roles.targets.len() })?;
        let mut dydx = builder(Content::Slopes, roles.dydx.len())?;
        let mut labels = RawTargets::Numbers(Vec::new());
        let mut reader = RowReader::new(layout, roles, content, missing);
        let (mut rows, mut picked) = (Rows { total: 0, kept: (missing == Missing::Drop).then(Vec::new) }, Vec::new());
        let mut comments = 0;
        while records.advance()? {
            if records.is_comment() {
                comments += 1;
                continue;
            }
            let row = rows.total;
            rows.total += 1;
            if !reader.read(records.cells(), records.line())? {
                continue;
            }
            for (builder, columns) in [(&mut inputs, &roles.inputs), (&mut values, &roles.targets)] {
                if let Some(builder) = builder {
                    picked.clear();
                    picked.extend(columns.iter().map(|&column| reader.numbers[column]));
                    builder.push(row, &picked)?;
                }
            }
            if let Some(builder) = &mut dydx {
                picked.clear();
                picked.extend(roles.dydx.iter().map(|column| column.map_or(f64::NAN, |column| reader.numbers[column])));
                builder.push(row, &picked)?;
            }
            match (label_column, reader.label.as_str()) {
                (None, _) => {}
                (Some(column), "") => labels.push_number(reader.numbers[column])?,
                (Some(column), text) => {
                    labels.push_text(text, || format!("{} is {}", reader.place(column), quoted(text.as_bytes())))?;
                }
            }
            if let Some(kept) = &mut rows.kept {
                reserve(kept, 1)?;
                kept.push(row);
            }
        }
        reader.finish(rows.total)?;
        ensure!(rows.total > 0, Data, "the file has no rows of data");
        ensure!(rows.count() > 0, Data, "every row has a missing cell; leave out an empty column with --ignore COLUMN");
        let values = values.map(MatrixBuilder::finish).transpose()?.map(RawTargets::Columns);
        Ok(Examples {
            inputs: inputs.map(MatrixBuilder::finish).transpose()?.unwrap_or_default(),
            input_names: roles.input_names.clone(),
            targets: values.or(label_column.map(|_| labels)),
            target_names: roles.target_names.clone(),
            target_positions: Vec::new(),
            dydx: dydx.map(MatrixBuilder::finish).transpose()?,
            rows,
            comments,
        })
    }
}
