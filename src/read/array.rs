//! Streaming the elements of a NumPy or IDX array.

use super::header::{Decoder, Element, Header};
use super::labels::LabelColumn;
use super::source::{Format, Source, damaged};
use super::targets::RawTargets;
use super::{Rows, idx, npy, refuse};
use crate::Result;
use crate::data::Matrix;
use crate::data::matrix::{Content, MatrixBuilder, axes_text, rows_and_width, unusable};
use crate::error::ensure;
use crate::memory::allocate;
use std::collections::HashMap;
use std::io::{self, Read};

/// An array whose header has been read, and checked against the length of its file.
pub(super) struct Array<'a> {
    header: Header,
    /// The array's name, for use in messages.
    name: String,
    rows: usize,
    width: usize,
    stream: Box<dyn Read + 'a>,
    /// The bytes of the elements that were read last, converted to little-endian.
    bytes: Vec<u8>,
}

impl<'a> Array<'a> {
    /// Opens a `.npy` or IDX file.
    pub fn open(mut source: Source, name: &str) -> Result<Self> {
        let read_header = if source.format == Format::Idx { idx::header } else { npy::header };
        let header = read_header(&mut source.stream()?)?;
        source.check_length(header.file_length()?)?;
        let mut stream = source.stream()?;
        skip(&mut stream, header.length)?;
        Self::new(header, name, stream)
    }

    /// `stream` must be positioned just after the header.
    pub fn new(header: Header, name: &str, stream: Box<dyn Read + 'a>) -> Result<Self> {
        let (rows, width) = rows_and_width(&header.axes, name)?;
        Ok(Self { header, name: name.into(), rows, width, stream, bytes: Vec::new() })
    }

    pub fn axes(&self) -> &[usize] {
        &self.header.axes
    }

    /// Converts the selected `rows` to a matrix, and stops reading after the last of them.
    pub fn into_matrix(mut self, content: Content, origins: Option<&[f64]>, rows: &Rows) -> Result<Matrix> {
        let decode = self.decoder()?;
        if self.header.fortran && self.width > 1 {
            return self.read_columns(content, origins, rows, decode);
        }
        let Element { kind, size, .. } = self.header.element;
        let mut builder = MatrixBuilder::new(content, &self.name, rows.count(), self.width)?.with_origins(origins);
        let (mut values, mut next) = (allocate(self.width)?, 0);
        for row in rows.iter() {
            if row > next {
                skip(&mut self.stream, ((row - next) * self.width * size) as u64)?;
            }
            next = row + 1;
            let bytes = self.read(self.width)?;
            if (kind, size) == ('u', 1) {
                builder.push(row, bytes)?;
            } else {
                values.clear();
                decode(bytes, &mut values);
                builder.push(row, &values)?;
            }
        }
        if next == self.rows {
            self.finish()?;
        }
        builder.finish()
    }

    /// `content` says whether NaN is allowed.
    pub fn into_targets(mut self, content: Content) -> Result<RawTargets> {
        let (name, rows) = (&self.name, self.rows);
        ensure!(self.axes().len() <= 2, Data, "{name} is {}, but targets must be N or N×K", axes_text(self.axes()));
        if self.width > 1 {
            return Ok(RawTargets::Columns(self.into_matrix(content, None, &Rows::all(rows))?));
        }
        let Element { kind, size, .. } = self.header.element;
        let mut column = LabelColumn::typed(false);
        if self.header.element.is_text() {
            for _ in 0..rows {
                let text = self.read_text()?;
                column
                    .push_text(&text, || format!("{} holds the text `{}`", self.name, text.trim_end_matches('\0')))?;
            }
        } else {
            let (decode, mut values, mut long) = (self.decoder()?, allocate(rows)?, Vec::new());
            while values.len() < rows {
                let (first, bytes) = (values.len(), self.read(CHUNK.min(rows - values.len()))?);
                decode(bytes, &mut values);
                // An f64 would round integers above 2⁵³, such as 19-digit ids, so their exact values are kept too.
                if size == 8 && kind != 'f' {
                    let exact = |&bytes| {
                        if kind == 'u' {
                            u64::from_le_bytes(bytes).into()
                        } else {
                            i128::from(i64::from_le_bytes(bytes))
                        }
                    };
                    long.extend(
                        (first..).zip(bytes.as_chunks().0.iter().map(exact)).filter(|(_, id)| id.abs() > 1 << 53),
                    );
                }
            }
            if let Some(row) = values.iter().position(|&value| !value.is_finite() && !content.admits(value as f32)) {
                return Err(unusable(&self.name, row, 0, values[row]));
            }
            if long.is_empty() {
                column = LabelColumn::of_numbers(values);
            } else {
                let long: HashMap<usize, i128> = long.into_iter().collect();
                for (row, value) in values.into_iter().enumerate() {
                    column.push_number(value, &long.get(&row).map_or(value as i128, |&id| id).to_string(), None)?;
                }
            }
        }
        self.finish()?;
        Ok(RawTargets::One(column))
    }

    /// Reads a column-major (Fortran-order) array into a row-major matrix.
    fn read_columns(
        mut self,
        content: Content,
        origins: Option<&[f64]>,
        rows: &Rows,
        decode: Decoder,
    ) -> Result<Matrix> {
        let width = self.width;
        let mut matrix = Matrix { values: allocate(rows.count() * width)?, origin: allocate(width)? };
        matrix.values.resize(rows.count() * width, 0.0);
        matrix.origin.resize(width, 0.0);
        let mut chunk = Vec::new();
        for stored_column in 0..width {
            let column = row_major_index(stored_column, &self.axes()[1..]);
            let mut wanted = rows.iter().enumerate().peekable();
            for start in (0..self.rows).step_by(CHUNK) {
                chunk.clear();
                decode(self.read(CHUNK.min(self.rows - start))?, &mut chunk);
                if start == 0 {
                    let leading = content.leading(rows.iter().map_while(|row| chunk.get(row).copied()), width);
                    content.check_size(&leading, &self.name, column, width)?;
                    matrix.origin[column] = origins
                        .map_or_else(|| content.origin(leading.into_iter()), |given| given[column % given.len()]);
                }
                while let Some((at, row)) = wanted.next_if(|&(_, row)| row < start + CHUNK) {
                    let stored = (chunk[row - start] - matrix.origin[column]) as f32;
                    if !content.admits(stored) {
                        return Err(unusable(&self.name, row, column, chunk[row - start]));
                    }
                    matrix.values[at * width + column] = stored;
                }
            }
        }
        self.finish()?;
        Ok(matrix)
    }

    fn decoder(&self) -> Result<Decoder> {
        match self.header.element.decoder() {
            Some(decoder) => Ok(decoder),
            None => refuse!("{} holds text, where numbers are needed", self.name),
        }
    }

    fn read(&mut self, count: usize) -> Result<&[u8]> {
        let Element { kind, size, big_endian } = self.header.element;
        if self.bytes.len() != count * size {
            self.bytes = allocate(count * size)?;
            self.bytes.resize(count * size, 0);
        }
        self.stream.read_exact(&mut self.bytes).map_err(damaged)?;
        if big_endian && size > 1 && kind != 'S' {
            self.bytes.chunks_exact_mut(if kind == 'U' { 4 } else { size }).for_each(<[u8]>::reverse);
        }
        Ok(&self.bytes)
    }

    fn read_text(&mut self) -> Result<String> {
        let text = if self.header.element.kind == 'U' {
            self.read(1)?.as_chunks().0.iter().map(|&code| char::from_u32(u32::from_le_bytes(code))).collect()
        } else {
            String::from_utf8(self.read(1)?.to_vec()).ok()
        };
        match text {
            Some(text) => Ok(text),
            None => refuse!("{} holds text that is not Unicode or UTF-8", self.name),
        }
    }

    /// Reads to the end of the stream, which makes gzip and zip verify their checksums.
    fn finish(&mut self) -> Result<()> {
        let more = self.stream.read(&mut [0]).map_err(damaged)?;
        ensure!(more == 0, Data, "{} holds more than its header calls for", self.name);
        Ok(())
    }
}

/// How many elements of one column are read at a time.
const CHUNK: usize = 1 << 13;

fn skip(stream: &mut dyn Read, bytes: u64) -> Result<()> {
    io::copy(&mut stream.take(bytes), &mut io::sink()).map(drop).map_err(damaged)
}

/// Converts a flat column-major index (first axis fastest) to a row-major one (last axis fastest).
fn row_major_index(mut index: usize, axes: &[usize]) -> usize {
    axes.iter().fold(0, |row_major, axis| {
        let along = index % axis;
        index /= axis;
        row_major * axis + along
    })
}
