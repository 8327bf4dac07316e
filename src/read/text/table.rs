//! Reading a table's rows.

use super::cells::{Cell, quoted, text_of};
use super::layout::Layout;
use super::records::{LONGEST_ROW, Records, UnixLines};
use super::roles::Roles;
use super::row::{Missing, RowReader};
use super::survey::Expected;
use crate::data::Matrix;
use crate::data::matrix::{Content, MatrixBuilder};
use crate::data::schema::{counted, listed};
use crate::error::ensure;
use crate::memory::reserve;
use crate::read::foreign::refuse_foreign;
use crate::read::keys::Keys;
use crate::read::labels::LabelColumn;
use crate::read::source::{Source, damaged};
use crate::read::targets::RawTargets;
use crate::read::{Labels, Log, ReadOptions, Rows};
use crate::{Error, Result, Task};
use std::io::{BufRead, BufReader, Cursor, Read};

/// The layout is detected from this many non-blank lines, or from fewer if they exceed `SAMPLE_BYTES`.
const SAMPLE_LINES: usize = 100;
const SAMPLE_BYTES: usize = 1 << 18;

/// A table whose layout has been detected, with the reader positioned at its first row of data.
pub(in crate::read) struct TextTable {
    layout: Layout,
    records: Records<Box<dyn BufRead>>,
}

/// The contents of a table, without any rows that were dropped as incomplete.
pub(in crate::read) struct ParsedTable {
    pub inputs: Matrix,
    pub input_names: Vec<String>,
    pub targets: Option<RawTargets>,
    pub target_names: Vec<String>,
    pub target_positions: Vec<usize>,
    pub dydx: Option<Matrix>,
    pub weights: Option<Matrix>,
    pub rows: Rows,
    /// The id of every row, including dropped ones, if rows of other tables may need to be matched to them.
    pub keys: Option<Keys>,
    ids: Vec<String>,
    /// The number of comment lines that were skipped between the rows.
    comments: usize,
}

impl TextTable {
    pub fn open(source: &Source, expected: Expected, options: &ReadOptions, log: &mut Log) -> Result<Self> {
        ensure!(source.unpacked_length()? > 0, Data, "the file is empty");
        let named = |name: &String| {
            let unknown =
                || Error::setting("encoding", format!("`{name}` is not an encoding such as windows-1252 or shift_jis"));
            encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(unknown)
        };
        let encoding = options.encoding.as_ref().map(named).transpose()?;
        log.used.push("--encoding");
        let mut decoding = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let text =
            decoding.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(source.stream()?);
        let mut text = BufReader::new(UnixLines::new(text).chain(&b"\n"[..]));
        let (mut start, mut lines) = (Vec::new(), 0);
        while lines < SAMPLE_LINES && start.len() < if lines < 4 { LONGEST_ROW as usize } else { SAMPLE_BYTES } {
            let length = start.len();
            if text.by_ref().take(LONGEST_ROW).read_until(b'\n', &mut start).map_err(damaged)? == 0 {
                break;
            }
            lines += usize::from(!start[length..].trim_ascii().is_empty());
        }
        refuse_foreign(&start)?;
        ensure!(
            !start.trim_ascii_start().split(|&byte| byte == b'\n').next().is_some_and(|line| line.contains(&0)),
            Data,
            "this is not a .npz, .npy or IDX file, nor text in UTF-8; save it as one of those, or give its --encoding"
        );
        let layout = Layout::find(&start, expected)?;
        let mut records = Records::new(Box::new(Cursor::new(start).chain(text)) as Box<dyn BufRead>, layout.separator);
        for _ in 0..layout.rows_above {
            records.advance()?;
            records.check_quotes()?;
        }
        Ok(Self { layout, records })
    }

    /// Notes for the user on how the lines above the data were interpreted.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.layout.notes.iter().cloned()
    }

    pub fn into_examples(mut self, options: &ReadOptions, log: &mut Log) -> Result<ParsedTable> {
        let (mut roles, notes) = (Roles::of_examples(&self.layout, options)?, &mut log.notes);
        log.used.extend(["--target-column", "--ignore", "--drop-incomplete"]);
        log.used.extend((!roles.dydx.is_empty()).then_some("--dydx-columns"));
        log.used.extend(roles.weights.map(|_| "--weight-column"));
        let target_positions = roles.target_positions();
        if options.labels == Labels::Ignored {
            roles = Roles { inputs: roles.inputs, input_names: roles.input_names, key: roles.key, ..Roles::default() };
        }
        notes.extend(self.notes().chain(roles.notes(&self.layout)));
        let missing = if options.drop_incomplete { Missing::Drop } else { Missing::Offer };
        // Empty rows must keep their positions if each row gets a prediction or is paired with a row of another file.
        let is_only_learned_from =
            options.labels == Labels::Required || options.labels == Labels::Ignored && options.like.is_none();
        let counts_empty_rows = options.has_side_files() || !is_only_learned_from;
        let mut examples = self.read(&roles, Content::Positions, (missing, counts_empty_rows), options)?;
        examples.keys = roles.key.map(|key| Keys::of_column(self.layout.title(key), std::mem::take(&mut examples.ids)));
        if examples.comments > 0 {
            notes.push(format!("skipped {} among the rows", counted(examples.comments, "comment")));
        }
        let dropped: Vec<String> = examples.rows.others().map(|row| (row + 1).to_string()).collect();
        if !dropped.is_empty() {
            let rows = counted(dropped.len(), "row");
            notes.push(format!("left out {rows} with missing cells, counting from 1: {}", listed(&dropped)));
        }
        if let (true, None, Some(RawTargets::One(last))) = (roles.by_default, &options.like, &examples.targets)
            && let Some(value) = last.constant()
        {
            let title = self.layout.title(roles.targets[0]);
            return Err(Error::Data(format!(
                "the last column, {title}, is the target by default, but is always {value}; choose one with \
                 --target-column NAME|first"
            )));
        }
        Ok(ParsedTable { target_positions, ..examples })
    }

    /// Reads a table that holds only the targets of `examples` examples. Returns them with their column names.
    pub fn into_targets(
        mut self,
        content: Content,
        examples: usize,
        keys: Option<&Keys>,
        options: &ReadOptions,
    ) -> Result<(RawTargets, Vec<String>)> {
        let allows_unknown_values = content == Content::PartlyKnown;
        let roles = Roles { allows_unknown_values, ..Roles::of_targets(&self.layout, keys, options)? };
        let ParsedTable { targets, mut target_names, ids, .. } =
            self.read(&roles, Content::Positions, (Missing::Refuse, true), options)?;
        let mut targets = targets.ok_or_else(|| Error::Data("the table has no columns".into()))?;
        if let Some(keys) = keys.filter(|_| roles.key.is_some()) {
            return Ok((targets.select(&keys.rows_among(&ids)?)?, target_names));
        }
        // In a column of text, the only sign of a header is that there is one row too many.
        if let RawTargets::One(column) = &mut targets
            && target_names.is_empty()
            && column.len() == examples + 1
        {
            target_names.extend(column.remove_header());
        }
        Ok((targets, target_names))
    }

    /// Reads a numeric table whose rows hold vectors, such as tangents. `vectors` has their names, if any.
    pub fn into_matrix(mut self, content: Content, expected: Expected, vectors: &[String]) -> Result<Matrix> {
        let roles = Roles::of_array(&self.layout, content, expected, vectors)?;
        let ParsedTable { inputs, dydx, ids, .. } =
            self.read(&roles, content, (Missing::Refuse, true), &ReadOptions::default())?;
        in_examples_order(dydx.unwrap_or(inputs), &roles, expected.keys, &ids)
    }

    /// Reads a table of weights, as one column.
    pub fn into_weights(mut self, keys: Option<&Keys>, options: &ReadOptions) -> Result<Matrix> {
        let roles = Roles::of_weights(&self.layout, keys, options)?;
        let ParsedTable { weights, ids, .. } =
            self.read(&roles, Content::Directions, (Missing::Refuse, true), &ReadOptions::default())?;
        in_examples_order(weights.unwrap_or_default(), &roles, keys, &ids)
    }

    /// Reads all the rows. An empty row between others is skipped or, with `counts_empty_rows`, read as missing cells.
    fn read(
        &mut self,
        roles: &Roles,
        content: Content,
        (missing, counts_empty_rows): (Missing, bool),
        options: &ReadOptions,
    ) -> Result<ParsedTable> {
        let Self { layout, records } = self;
        let builder =
            |content, width: usize| (width > 0).then(|| MatrixBuilder::new(content, "the table", 0, width)).transpose();
        let label_column = if let [column] = roles.targets[..] { Some(column) } else { None };
        let mut inputs =
            builder(content, roles.inputs.len())?.map(|inputs| inputs.with_origins(options.origins().as_deref()));
        let mut values = builder(Content::PartlyKnown, if label_column.is_some() { 0 } else { roles.targets.len() })?;
        let mut dydx = builder(Content::Slopes, roles.dydx.len())?;
        let mut weights = builder(Content::Directions, usize::from(roles.weights.is_some()))?;
        let (mut labels, task) = (LabelColumn::typed(true), options.expected_task());
        let mut reader = RowReader::new(layout, roles, content, missing);
        let known = options.like.as_ref().filter(|like| like.task.is_some()).map(|like| &like.classes[..]);
        reader.classes = known.or((options.task != Some(Task::Classify)).then_some(&[]));
        let (mut rows, mut picked) = (Rows { total: 0, kept: (missing == Missing::Drop).then(Vec::new) }, Vec::new());
        let (mut comments, mut ids) = (0, Vec::new());
        let mut keep = |reader: &RowReader, is_complete: bool| -> Result<()> {
            let row = rows.total;
            rows.total += 1;
            if !is_complete {
                return Ok(());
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
            if let (Some(builder), Some(column)) = (&mut weights, roles.weights) {
                builder.push(row, &[reader.numbers[column]])?;
            }
            if let (Some(column), (text, read)) = (label_column, &reader.label) {
                let place = || format!("{} is {}", reader.place(column), quoted(text.as_bytes()));
                match *read {
                    Cell::Number(value) => labels.push_number(value, text, task),
                    Cell::CommaNumber(value) => labels.push_number(value, &text.replace(',', "."), task),
                    Cell::Missing if roles.allows_unknown_values => labels.push_number(f64::NAN, text, task),
                    Cell::Missing => labels.push_doubtful(text, place),
                    Cell::Text => labels.push_text(text, place),
                }?;
            }
            if let Some(kept) = &mut rows.kept {
                reserve(kept, 1)?;
                kept.push(row);
            }
            Ok(())
        };
        while records.advance()? {
            records.check_quotes()?;
            // Rows that are matched by id do not need to keep their positions, so empty ones are skipped.
            for line in if counts_empty_rows && roles.key.is_none() {
                records.empty_rows_above(layout.width)
            } else {
                Vec::new()
            } {
                let is_complete = reader.read_empty(line)?;
                keep(&reader, is_complete)?;
            }
            if records.is_remark(layout.width) {
                comments += 1;
                continue;
            }
            let is_complete = reader.read(records.cells(), records.line())?;
            keep(&reader, is_complete)?;
            if let Some(key) = roles.key {
                ids.push(text_of(records.cells().nth(key).unwrap_or_default(), || reader.place(key))?.into());
            }
        }
        reader.finish(rows.total)?;
        ensure!(rows.total > 0, Data, "the file has no rows of data");
        ensure!(rows.count() > 0, Data, "every row has a missing cell; leave out an empty column with --ignore COLUMN");
        let values = values.map(MatrixBuilder::finish).transpose()?.map(RawTargets::Columns);
        Ok(ParsedTable {
            inputs: inputs.map(MatrixBuilder::finish).transpose()?.unwrap_or_default(),
            input_names: roles.input_names.clone(),
            targets: values.or(label_column.map(|_| RawTargets::One(labels))),
            target_names: roles.target_names.clone(),
            target_positions: Vec::new(),
            dydx: dydx.map(MatrixBuilder::finish).transpose()?,
            weights: weights.map(MatrixBuilder::finish).transpose()?,
            rows,
            keys: None,
            ids,
            comments,
        })
    }
}

/// Matches a side table's rows to the examples by their `ids`, if both have a key column.
fn in_examples_order(values: Matrix, roles: &Roles, keys: Option<&Keys>, ids: &[String]) -> Result<Matrix> {
    match keys.filter(|_| roles.key.is_some()) {
        Some(keys) => values.select(&keys.rows_among(ids)?),
        None => Ok(values),
    }
}
