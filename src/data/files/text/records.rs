//! Splitting text into rows and cells.

use crate::Result;
use crate::data::files::source::damaged;
use crate::error::ensure;
use std::io::{self, Read};

/// The most bytes that one row may take, so that a file with no line ends cannot fill the memory.
pub(super) const LONGEST_ROW: u64 = 16 << 20;
const MOST_CELLS: usize = 1 << 20;

/// Replaces Windows' and old Macs' line ends by `\n`, so that lines are counted alike.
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

/// Makes tabs into spaces, where any run of blanks separates cells.
struct Blanks<R> {
    text: R,
    tabs_are_spaces: bool,
}

impl<R: Read> Read for Blanks<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(bytes)?;
        if self.tabs_are_spaces {
            bytes[..count].iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        Ok(count)
    }
}

/// The rows of a text that are not empty, one at a time.
pub(super) struct Records<R> {
    reader: csv::Reader<io::Take<Blanks<R>>>,
    record: csv::ByteRecord,
    separator: u8,
}

impl<R: Read> Records<R> {
    /// A space as the separator stands for any run of blanks. The text's last line must end.
    pub fn new(text: R, separator: u8) -> Self {
        let text = Blanks { text, tabs_are_spaces: separator == b' ' }.take(LONGEST_ROW);
        let reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
        Self { reader, record: csv::ByteRecord::new(), separator }
    }

    /// Moves to the next row, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            self.reader.get_mut().set_limit(LONGEST_ROW);
            let line = self.line() + 1;
            let more = self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => damaged(cause),
                other => damaged(io::Error::other(format!("{other:?}"))),
            })?;
            let limit = LONGEST_ROW >> 20;
            ensure!(self.reader.get_ref().limit() > 0, Data, "line {line} is longer than the limit of {limit} MiB");
            ensure!(self.record.len() <= MOST_CELLS, Data, "line {line} has more than {MOST_CELLS} cells");
            if !more || self.cells().any(|cell| !cell.is_empty()) {
                return Ok(more);
            }
        }
    }

    /// The row's cells, trimmed.
    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.record.iter().filter(|cell| self.separator != b' ' || !cell.is_empty()).map(|cell| {
            // The splitter leaves the quotes on a cell that has a space before them.
            match cell.trim_ascii() {
                [b'"', inner @ .., b'"'] if cell[0] == b' ' => inner.trim_ascii(),
                trimmed => trimmed,
            }
        })
    }

    /// The line that the row ends on, from 1.
    pub fn line(&self) -> u64 {
        self.reader.position().line() - 1
    }

    /// Whether the row starts with `# `. A cell such as `#3` or `#N/A` is data.
    pub fn is_comment(&self) -> bool {
        matches!(self.cells().next(), Some([b'#'] | [b'#', b' ' | b'#', ..]))
    }
}
