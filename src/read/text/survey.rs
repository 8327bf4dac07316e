//! Detects a table's layout from the first lines of a text: the separator, any title, and the header.

use super::cells::{Cell, quoted, text_of};
use super::layout::{Layout, plain};
use super::records::{Records, is_marked_row};
use crate::Result;
use crate::data::schema::counted;
use crate::error::ensure;
use crate::read::keys::Keys;
use crate::read::labels::is_whole;
use std::collections::{BTreeMap, HashSet};

/// The candidate separators, in order of preference. A space means any run of spaces and tabs.
const SEPARATORS: [u8; 5] = *b"\t;|, ";

/// What is known about a table before it is read, which helps to recognise its header.
#[derive(Clone, Copy, Default)]
pub(in crate::read) struct Expected<'a> {
    /// Column names that the header may contain.
    pub names: &'a [String],
    /// Example ids that the rows may contain.
    pub keys: Option<&'a Keys>,
}

struct Row {
    line: u64,
    comment: bool,
    ruled: bool,
    texts: Vec<Vec<u8>>,
    cells: Vec<Cell>,
}

impl Row {
    fn filled(&self) -> usize {
        self.texts.iter().filter(|text| !text.is_empty()).count()
    }

    fn numbers(&self) -> impl Iterator<Item = f64> {
        self.cells.iter().filter_map(|cell| cell.number())
    }

    /// Strips the comment marker from this row, since NumPy and many solvers write their header as a comment.
    fn unmark(&mut self, separator: u8, width: usize) {
        let line = self.texts.join(&separator);
        let marks = line.iter().take_while(|byte| b"#%".contains(byte)).count();
        let by_commas: Vec<Vec<u8>> =
            line[marks..].split(|&byte| byte == b',').map(|text| text.trim_ascii().to_vec()).collect();
        self.texts[0] = self.texts[0][marks..].trim_ascii().to_vec();
        if separator != b',' && width > 1 && by_commas.len() == width {
            self.texts = by_commas;
        } else if separator == b' ' && self.texts[0].is_empty() {
            self.texts.remove(0);
        }
        self.cells = self.texts.iter().map(|text| Cell::read_as_number(text)).collect();
    }

    fn fits(&self, width: usize) -> bool {
        self.texts.get(width..).is_some_and(|rest| rest.iter().all(Vec::is_empty))
    }
}

/// The first lines of a text, split with one candidate separator.
struct Sample {
    separator: u8,
    rows: Vec<Row>,
    width: usize,
    /// The indices of the later half of the full-width rows. These are assumed to be data rather than a title or
    /// header.
    body: Vec<usize>,
}

impl Layout {
    /// Detects the layout from `start`, the beginning of the text, which must consist of whole lines.
    pub fn find(start: &[u8], expected: Expected) -> Result<Self> {
        let mut best = (0.0, None);
        for separator in SEPARATORS.into_iter().filter(|separator| start.contains(separator)) {
            let sample = Sample::split(start, separator)?;
            let score = sample.score();
            // If another separator splits every line evenly, commas are decimal marks, even if they score higher.
            let is_outranked = separator == b',' && best.1.as_ref().is_some_and(Sample::splits_every_line);
            if score > best.0 && !is_outranked {
                best = (score, Some(sample));
            }
        }
        let mut sample = best.1.map_or_else(|| Sample::split(start, b','), Ok)?;
        if sample.splits_decimals() {
            sample = Sample::split(start, b'\t')?;
        }
        ensure!(sample.width > 0, Data, "the file has no rows of data");
        sample.layout(start, expected)
    }
}

impl Sample {
    fn split(start: &[u8], separator: u8) -> Result<Self> {
        let (mut records, mut rows) = (Records::new(start, separator), Vec::new());
        while records.advance()? {
            let texts: Vec<Vec<u8>> = records.cells().map(<[u8]>::to_vec).collect();
            let cells = texts.iter().map(|text| Cell::read_as_number(text)).collect();
            rows.push(Row {
                line: records.line(),
                comment: records.starts_comment(),
                ruled: records.is_ruled(),
                texts,
                cells,
            });
        }
        // Lines above a ruled line are a banner or a header, so they do not count towards the table's width.
        let ruled = rows
            .iter()
            .position(|row| row.ruled)
            .filter(|&at| rows[at..].iter().any(|row| row.numbers().next().is_some()));
        let mut cells_by_length = BTreeMap::new();
        for row in rows[ruled.unwrap_or(0)..].iter().filter(|row| !(row.comment || row.ruled && ruled.is_some())) {
            *cells_by_length.entry(row.texts.len()).or_insert(0) += row.texts.len();
        }
        let length = cells_by_length.into_iter().max_by_key(|&(_, cells)| cells).map_or(0, |(length, _)| length);
        let usual = rows.iter().filter(|row| row.texts.len() == length);
        let width = usual.filter_map(|row| row.texts.iter().rposition(|text| !text.is_empty())).max();
        let width = width.map_or(0, |last| last + 1);
        for row in &mut rows {
            row.ruled &= width > 1 || ruled.is_some();
            row.comment &= !is_marked_row(row.texts.iter().map(Vec::as_slice), width);
            if row.comment {
                row.unmark(separator, width);
            }
            row.comment |= row.ruled;
        }
        let mut full: Vec<usize> = (0..rows.len()).filter(|&at| !rows[at].comment && rows[at].fits(width)).collect();
        Ok(Self { separator, rows, width, body: full.split_off(full.len() / 2) })
    }

    fn body(&self) -> impl Iterator<Item = &Row> {
        self.body.iter().map(|&at| &self.rows[at])
    }

    /// The fraction of cells that are not text, which is highest for the right separator. It is 0 if no row is split.
    fn score(&self) -> f64 {
        let cells = || self.body().flat_map(|row| &row.cells);
        let share = cells().filter(|&&cell| cell != Cell::Text).count() as f64 / cells().count() as f64;
        if !self.body().any(|row| row.cells.len() > 1) {
            0.0
        } else if self.separator == b' ' {
            share
        } else {
            // Stay above 0, so that the separator is still chosen for a table that is all text.
            share + 1e-9
        }
    }

    fn splits_every_line(&self) -> bool {
        let is_split = |row: &Row| row.fits(self.width) && !row.texts.iter().any(|text| text.ends_with(b","));
        self.width > 1 && self.rows.len() > 1 && self.rows.iter().filter(|row| !row.comment).all(is_split)
    }

    /// Whether two comma-separated columns are really one column with decimal commas. The evidence is a header with a
    /// single name, or a value such as `0,05`.
    fn splits_decimals(&self) -> bool {
        let (Some(first), b',', 2) = (self.rows.first(), self.separator, self.width) else { return false };
        let one_name = first.cells == [Cell::Text] && !first.comment;
        let rows = &self.rows[usize::from(one_name)..];
        let is_number = |row: &Row| Cell::read(&row.texts.join(&b',')).number().is_some();
        let has_leading_zero = |row: &Row| matches!(row.texts.get(1).map(Vec::as_slice), Some([b'0', _, ..]));
        rows.iter().all(is_number) && (one_name || rows.iter().any(has_leading_zero))
    }

    /// Returns the index of the header row, if there is one, and the index of the first row of data.
    fn header(&self, start: &[u8], expected: Expected) -> Result<(Option<usize>, usize)> {
        let mostly_numbers = |column: usize| {
            let count = |wanted: fn(Cell) -> bool| self.body().filter(|row| wanted(row.cells[column])).count();
            count(|cell| cell.number().is_some()) > count(|cell| cell == Cell::Text)
        };
        let numeric: Vec<bool> = (0..self.width).map(mostly_numbers).collect();
        let has_row_names = self.has_row_names(start);
        let (mut rows_above, mut header) = (0, None::<usize>);
        // Set after a line that is clearly neither a title nor data. Such a line is skipped only if a header follows.
        let mut in_doubt = false;
        for (at, row) in self.rows.iter().enumerate() {
            let short = has_row_names && row.texts.len() + 1 == self.width;
            let is_header = if row.ruled || !row.comment && names_an_example(row, expected) {
                false
            } else if row.fits(self.width) && has_expected_names(row, expected) {
                true
            } else if numeric.contains(&true) {
                (short || row.fits(self.width)) && self.names_columns(row, &numeric[usize::from(short)..])
            } else {
                header.is_none() && self.width > 1 && row.fits(self.width) && !self.is_title(row)
            };
            // A header may have rows of groups, names and units. The row of names is the one without duplicates.
            if is_header && (header.is_none() || all_differ(&row.texts)) {
                if let Some(above) = header.map(|at| &self.rows[at]) {
                    // In a one-column table every title is as wide as the header, so a line is ambiguous only if it
                    // could be a malformed number.
                    let could_be_data = self.width > 1 || row.texts[0].iter().any(u8::is_ascii_digit);
                    let rivals = could_be_data && above.line + 1 == row.line && above.filled() == row.filled();
                    ensure!(
                        !rivals
                            || self.rows.get(at + 1).is_some_and(|next| next.ruled)
                            || above.comment
                            || row.comment
                            || !all_differ(&above.texts),
                        Data,
                        "lines {} and {} could each be the header; correct or delete the one that is not",
                        above.line,
                        row.line
                    );
                }
                (header, in_doubt) = (Some(at), false);
            } else if !self.is_title(row) {
                let has_stray_text = row
                    .cells
                    .iter()
                    .zip(numeric.iter().chain([&true]).cycle())
                    .any(|(&cell, &numeric)| numeric && cell == Cell::Text);
                if !has_stray_text || self.width == 1 {
                    break;
                }
                in_doubt = true;
            }
            rows_above = if in_doubt { rows_above } else { at + 1 };
        }
        // Skip this check in a space-separated table, where the words of any title would look like column names.
        if let (None, Some(row), false) = (header, self.rows[..rows_above].last(), self.separator == b' ') {
            ensure!(
                row.comment
                    || row.numbers().next().is_some()
                    || self.width == 1
                    || 2 * row.filled() <= self.width.max(2),
                Data,
                "line {} has {} names, but the table has {}; if it is a title, start it with `# `",
                row.line,
                row.filled(),
                counted(self.width, "column")
            );
        }
        Ok((header, header.map_or(rows_above, |at| at + 1)))
    }

    fn layout(&self, start: &[u8], expected: Expected) -> Result<Layout> {
        let (header, rows_above) = self.header(start, expected)?;
        let titles = &self.rows[..header.unwrap_or(rows_above)];
        let mut notes = Vec::from_iter(titles.first().map(|first| {
            let text = quoted(first.texts.join(&b' ').trim_ascii());
            format!("skipped {} above the table, from {text}", counted(titles.len(), "line"))
        }));
        let (mut names, mut indexed) = (Vec::new(), false);
        if let Some(row) = header.map(|at| &self.rows[at]) {
            names.resize(self.width.saturating_sub(row.texts.len()), String::new());
            for name in row.texts.iter().take(self.width) {
                names.push(text_of(name, || format!("a name on line {}", row.line))?.trim().into());
            }
            indexed = self.width > 1 && matches!(names[0].as_str(), "" | "Unnamed: 0");
            if indexed {
                notes.push("left out the first column, an index with no name".into());
            }
            if row.numbers().next().is_some() {
                notes.push(format!("took line {} for a header, though it has numbers in it", row.line));
            }
            if counts_from_zero(row) {
                names.clear();
            }
        }
        if self.body().any(|row| row.texts.len() > self.width) {
            notes.push(format!("left out what follows column {}, which is empty", self.width));
        }
        let data = self.rows[rows_above..].iter().filter(|row| !row.comment && row.fits(self.width));
        let first_rows = data.map(|row| row.texts.clone()).collect();
        Ok(Layout { separator: self.separator, width: self.width, names, first_rows, indexed, rows_above, notes })
    }

    /// Whether the rows start with names or numbers that have no cell in the header, as R's `write.table` writes them.
    fn has_row_names(&self, start: &[u8]) -> bool {
        let firsts: Vec<Option<f64>> = self.body().map(|row| row.cells[0].number()).collect();
        let counting = firsts.windows(2).all(|pair| pair[0].is_some() && pair[0].map(|first| first + 1.0) == pair[1]);
        let last_line = start.trim_ascii().rsplit(|&byte| byte == b'\n').next();
        last_line.is_some_and(|line| line.starts_with(b"\"")) && start.starts_with(b"\"")
            || (self.width > 2 && firsts.len() > 1 && counting)
    }

    fn is_title(&self, row: &Row) -> bool {
        let first = row.texts.iter().position(|text| !text.is_empty());
        let words = first.is_some_and(|at| row.cells[at] == Cell::Text) && row.numbers().count() <= 3;
        row.comment || (words && (!row.fits(self.width) || 2 * row.filled() <= self.width))
    }

    /// Whether a row is a header. `numeric` says which of the columns below it hold numbers.
    fn names_columns(&self, row: &Row, numeric: &[bool]) -> bool {
        let unnamed_index = usize::from(row.texts.first().is_some_and(Vec::is_empty));
        if 2 * (row.filled() + unnamed_index) <= numeric.len() {
            return false;
        }
        let over_numbers = || row.cells.iter().zip(numeric).filter(|&(_, &numeric)| numeric).map(|(&cell, _)| cell);
        let has_text = over_numbers().any(|cell| cell == Cell::Text);
        let numbers: Vec<f64> = over_numbers().filter_map(Cell::number).collect();
        if numbers.is_empty() {
            return has_text;
        }
        if counts_from_zero(row) {
            // pandas names columns 0, 1, 2, … by default. But a short row in a table of whole numbers could be data.
            let has_fractions = |row: &Row| !row.numbers().all(is_whole);
            return unnamed_index == 1 || self.width > 16 || (self.width > 2 && self.body().any(has_fractions));
        }
        // A header may contain numbers if it is mostly names, or if they form a series (wavelengths, years or pandas'
        // column numbers) with a name at one end.
        let texts = over_numbers().filter(|&cell| cell == Cell::Text).count();
        let ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
        let counting = numbers.iter().zip(0..).all(|(&number, count)| number == f64::from(count));
        let ends = [row.cells.first(), row.cells.last()];
        let named_end = ends.contains(&Some(&Cell::Text));
        let series = if has_text { ordered && (counting || numbers.len() > 3) } else { counting && numbers.len() > 3 };
        texts > 2 * numbers.len() || (named_end && series && numbers.len() > 1)
    }
}

/// Whether a row contains all the expected column names, which makes it the header even if the names are numbers. At
/// least three are required, since fewer could match by chance.
fn has_expected_names(row: &Row, expected: Expected) -> bool {
    let names: HashSet<String> = row.texts.iter().map(|text| plain(&String::from_utf8_lossy(text))).collect();
    expected.names.len() > 2 && expected.names.iter().all(|name| names.contains(&plain(name)))
}

/// Whether a row contains an example's id, which means that it is not the header.
fn names_an_example(row: &Row, expected: Expected) -> bool {
    let mut texts = row.texts.iter().zip(&row.cells).filter(|(_, cell)| **cell == Cell::Text);
    expected.keys.is_some_and(|keys| texts.any(|(text, _)| keys.find(&String::from_utf8_lossy(text)).is_some()))
}

/// Whether a row is `0,1,2,…`, perhaps after an empty cell.
fn counts_from_zero(row: &Row) -> bool {
    let texts = row.texts.strip_prefix(&[Vec::new()]).unwrap_or(&row.texts);
    texts.iter().enumerate().all(|(count, text)| *text == count.to_string().as_bytes())
}

fn all_differ(texts: &[Vec<u8>]) -> bool {
    let mut seen = HashSet::new();
    texts.iter().all(|text| text.is_empty() || seen.insert(text))
}
