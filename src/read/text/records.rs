//! Splitting text into rows and cells.

use super::cells::Cell;
use crate::Result;
use crate::error::ensure;
use crate::read::source::damaged;
use std::io::{self, BufRead, Read};

/// The maximum size of a row in bytes, so that a file with no line breaks cannot exhaust memory.
pub(super) const LONGEST_ROW: u64 = 16 << 20;
const MOST_CELLS: usize = 1 << 20;

/// Converts `\r\n` and `\r` line endings to `\n`, so that line numbers are counted the same way in every file.
pub(super) struct UnixLines<R> {
    text: R,
    after_return: bool,
}

impl<R> UnixLines<R> {
    pub fn new(text: R) -> Self {
        Self { text, after_return: false }
    }
}

impl<R: Read> Read for UnixLines<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(bytes)?;
            if count == 0 || !(self.after_return || bytes[..count].contains(&b'\r')) {
                return Ok(count);
            }
            let mut kept = 0;
            for at in 0..count {
                let byte = bytes[at];
                bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

/// Whether a line or its first cell starts with `# ` or `% `. A cell such as `#3` or `#N/A` is data.
fn starts_comment(text: &[u8]) -> bool {
    matches!(text.trim_ascii(), [b'#' | b'%'] | [b'#' | b'%', b' ' | b'\t' | b'#' | b'%', ..])
}

/// Prepares each line for the CSV parser. It strips the quotes from a comment that leaves one open, and turns tabs into
/// spaces if the table is whitespace-separated.
struct Lines<R> {
    text: R,
    tabs_are_spaces: bool,
    line: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            self.line.set_position(0);
            let line = self.line.get_mut();
            line.clear();
            self.text.by_ref().take(LONGEST_ROW).read_until(b'\n', line)?;
            if starts_comment(line) && line.iter().filter(|&&byte| byte == b'"').count() % 2 == 1 {
                line.retain(|&byte| byte != b'"');
            }
            if self.tabs_are_spaces {
                line.iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
            }
        }
        self.line.read(bytes)
    }
}

/// Reads the non-empty rows of a text one at a time.
pub(super) struct Records<R> {
    reader: csv::Reader<io::Take<Lines<R>>>,
    record: csv::ByteRecord,
    separator: u8,
    /// The line that the previous row ended on.
    last_line: u64,
    /// The numbers of the lines since `last_line` that contain only separators.
    empty_rows: Vec<u64>,
}

impl<R: BufRead> Records<R> {
    /// A space as `separator` means any run of spaces and tabs. The text must end with a newline.
    pub fn new(text: R, separator: u8) -> Self {
        let text = Lines { text, tabs_are_spaces: separator == b' ', line: io::Cursor::default() }.take(LONGEST_ROW);
        let reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
        Self { reader, record: csv::ByteRecord::new(), separator, last_line: 0, empty_rows: Vec::new() }
    }

    /// Moves to the next row. Returns false at the end of the text.
    pub fn advance(&mut self) -> Result<bool> {
        self.last_line = self.line();
        self.empty_rows.clear();
        loop {
            self.reader.get_mut().set_limit(LONGEST_ROW);
            let line = self.line() + 1;
            let more = self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => damaged(cause),
                other => damaged(io::Error::other(format!("{other:?}"))),
            })?;
            let limit = LONGEST_ROW >> 20;
            ensure!(
                self.reader.get_ref().limit() > 0,
                Data,
                "line {line} is longer than the limit of {limit} MiB, or leaves a quote open"
            );
            ensure!(self.record.len() <= MOST_CELLS, Data, "line {line} has more than {MOST_CELLS} cells");
            if !more || self.cells().any(|cell| !cell.is_empty()) {
                return Ok(more);
            }
            if self.cells().nth(1).is_some() {
                self.empty_rows.push(self.line());
            }
        }
    }

    /// The row's cells, trimmed.
    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.record.iter().filter(|cell| self.separator != b' ' || !cell.is_empty()).map(|cell| {
            // The CSV parser does not unquote a cell that has a space before its opening quote.
            match cell.trim_ascii() {
                [b'"', inner @ .., b'"'] if cell[0] == b' ' => inner.trim_ascii(),
                trimmed => trimmed,
            }
        })
    }

    /// The line that the current row ends on, counted from 1.
    pub fn line(&self) -> u64 {
        self.reader.position().line() - 1
    }

    fn first_line(&self) -> u64 {
        if self.line() == self.last_line + 1 {
            return self.line();
        }
        let breaks = self.record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        // A quote that is never closed also swallows the file's final newline.
        self.line() - breaks + u64::from(self.record.as_slice().ends_with(b"\n"))
    }

    /// The line numbers of the empty rows just above this row. In a one-column table, a blank line is an empty row.
    pub fn empty_rows_above(&self, width: usize) -> Vec<u64> {
        if width == 1 && self.last_line > 0 {
            (self.last_line + 1..self.first_line()).collect()
        } else {
            self.empty_rows.clone()
        }
    }

    /// Fails if an unclosed quote has swallowed later rows. A real multi-line cell, such as a note, is accepted because
    /// it contains fewer numbers than the row does.
    pub fn check_quotes(&self) -> Result<()> {
        if self.first_line() == self.line() {
            return Ok(());
        }
        let count =
            |cells: &mut dyn Iterator<Item = &[u8]>| cells.filter(|cell| Cell::read(cell).number().is_some()).count();
        let spanning = self.record.iter().filter(|cell| cell.contains(&b'\n'));
        let swallowed =
            count(&mut spanning.flat_map(|cell| cell.split(|&byte| byte == self.separator || byte == b'\n')));
        ensure!(
            swallowed < count(&mut self.cells()).max(1),
            Data,
            "line {} leaves a quote open, which takes in the rows up to line {}; close it or delete it",
            self.first_line(),
            self.line()
        );
        Ok(())
    }

    /// Whether the row is a ruled line such as `----- -----`.
    pub fn is_ruled(&self) -> bool {
        let mut cells = self.cells().filter(|cell| !cell.is_empty() && !matches!(cell, [b'#' | b'%'])).peekable();
        cells.peek().is_some() && cells.all(|cell| cell.len() >= 3 && cell.iter().all(|byte| b"-=_+:# ".contains(byte)))
    }

    pub fn starts_comment(&self) -> bool {
        self.cells().next().is_some_and(starts_comment)
    }

    /// Whether the row is a comment or a ruled line, in a table of this width.
    pub fn is_remark(&self, width: usize) -> bool {
        self.starts_comment() && !is_marked_row(self.cells(), width) || width > 1 && self.is_ruled()
    }
}

/// Whether a row that starts like a comment is really an example whose class is `#` or `%`.
pub(super) fn is_marked_row<'a>(cells: impl Iterator<Item = &'a [u8]>, width: usize) -> bool {
    let cells: Vec<&[u8]> = cells.collect();
    let has_numbers = width == 1 || cells.iter().any(|cell| Cell::read(cell).number().is_some());
    cells.len() == width
        && cells[0].len() == 1
        && has_numbers
        && cells[1..].iter().all(|cell| Cell::read_as_number(cell) != Cell::Text)
}
