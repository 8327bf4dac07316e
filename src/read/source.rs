//! Opens a file, decompressing it if it is gzipped, and detects its format from its first bytes.

use super::Log;
use crate::error::ensure;
use crate::{Error, Result};
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

/// A gzipped file or an array in an archive may decompress to `UNPACKED_BYTES`, or to `UNPACKED_RATIO` times its size
/// if that is more. Real data rarely compresses by more than 50 times, and a decompression bomb does by about 1,000.
const UNPACKED_BYTES: u64 = 1 << 30;
const UNPACKED_RATIO: u64 = 200;
/// The maximum number of bytes to read from a pipe.
const PIPED_BYTES: u64 = 16 << 30;
/// The highest compression ratio that deflate can reach.
const DEFLATE_RATIO: u64 = 1032;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Npy,
    Npz,
    Idx,
    Picture,
    Text,
}

pub(super) struct Source {
    pub format: Format,
    file: File,
    gzipped: bool,
}

impl Source {
    pub fn open(path: &Path, log: &mut Log) -> Result<Self> {
        let mut file = File::open(path).map_err(Error::io(path))?;
        log.files.push(path.into());
        let kind = file.metadata().map_err(Error::io(path))?.file_type();
        ensure!(!kind.is_dir(), Data, "this is a folder, where a file is needed");
        if !kind.is_file() {
            file = spool(Limited::new(file, PIPED_BYTES, || {
                format!("a pipe may bring {} GiB at most", PIPED_BYTES >> 30)
            }))?;
        }
        let mut source = Self { format: Format::Text, file, gzipped: false };
        let mut start = source.first_bytes()?;
        if start.starts_with(b"\x1f\x8b") {
            source.gzipped = true;
            start = source.first_bytes()?;
        }
        source.format = match start[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Format::Npy,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Npz,
            [0, 0, 8 | 9 | 11..=14, ..] => Format::Idx,
            [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => Format::Picture,
            _ => Format::Text,
        };
        Ok(source)
    }

    fn first_bytes(&self) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.unbuffered()?.take(6).read_to_end(&mut start).map_err(damaged)?;
        Ok(start)
    }

    fn unbuffered(&self) -> Result<Box<dyn Read>> {
        let mut file = self.file.try_clone().map_err(damaged)?;
        file.rewind().map_err(damaged)?;
        if !self.gzipped {
            return Ok(Box::new(file));
        }
        Ok(Box::new(Limited::new(MultiGzDecoder::new(file), unpacked_limit(self.length()?), past_limit)))
    }

    fn length(&self) -> Result<u64> {
        Ok(self.file.metadata().map_err(damaged)?.len())
    }

    /// Streams the decompressed bytes from the start. Streams share the file position, so only the newest is usable.
    pub fn stream(&self) -> Result<Box<dyn Read>> {
        Ok(Box::new(buffered(self.unbuffered()?)))
    }

    /// The decompressed bytes as a file, for readers that need to seek.
    pub fn into_file(self) -> Result<File> {
        if self.gzipped { spool(self.unbuffered()?) } else { Ok(self.file) }
    }

    /// Checks that the decompressed size is `claimed` bytes, without storing the data.
    pub fn check_length(&mut self, claimed: u64) -> Result<()> {
        let packed = self.length()?;
        if !self.gzipped {
            return check_length(claimed, packed);
        }
        check_unpacked(claimed, packed)?;
        // A gzip file ends with its decompressed length modulo 2³². A mismatch may mean that it is truncated or that it
        // has several members, so count the bytes.
        let mut length = [0; 4];
        self.file.seek(SeekFrom::End(-4)).and_then(|_| self.file.read_exact(&mut length)).map_err(damaged)?;
        if u32::from_le_bytes(length) == claimed as u32 {
            return Ok(());
        }
        check_length(claimed, self.unpacked_length()?)
    }

    /// The decompressed size. The data is discarded, so a truncated or oversized file is refused without using memory.
    pub fn unpacked_length(&self) -> Result<u64> {
        if self.gzipped {
            io::copy(&mut buffered(self.unbuffered()?), &mut io::sink()).map_err(damaged)
        } else {
            self.length()
        }
    }
}

pub(super) fn buffered<R: Read>(reader: R) -> BufReader<R> {
    BufReader::with_capacity(1 << 16, reader)
}

pub(super) fn check_length(claimed: u64, held: u64) -> Result<()> {
    let cause = if claimed > held { "it is cut off" } else { "something follows the array" };
    ensure!(claimed == held, Data, "the header calls for {claimed} bytes, but the file holds {held}: {cause}");
    Ok(())
}

pub(super) fn check_unpacked(claimed: u64, packed: u64) -> Result<()> {
    ensure!(
        claimed <= packed.saturating_mul(DEFLATE_RATIO),
        Data,
        "the header calls for {claimed} bytes, more than {packed} packed bytes can hold: the file is cut off or damaged"
    );
    ensure!(claimed <= unpacked_limit(packed), Data, "{}", past_limit());
    Ok(())
}

fn unpacked_limit(packed: u64) -> u64 {
    packed.saturating_mul(UNPACKED_RATIO).max(UNPACKED_BYTES)
}

fn past_limit() -> String {
    format!(
        "it unpacks past the limit of {} GiB and {UNPACKED_RATIO} times its own size; \
         if you trust it, save it without compression",
        UNPACKED_BYTES >> 30
    )
}

/// Converts an I/O error into a message for the user.
pub(super) fn damaged(cause: io::Error) -> Error {
    if cause.raw_os_error().is_some() || cause.kind() == io::ErrorKind::FileTooLarge {
        Error::Data(cause.to_string())
    } else {
        Error::Data(format!("the file is cut off or damaged ({cause})"))
    }
}

/// Copies a stream, such as a pipe, to an unnamed temporary file.
fn spool(mut stream: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile().map_err(Error::io(&std::env::temp_dir()))?;
    io::copy(&mut stream, &mut file).map_err(damaged)?;
    Ok(file)
}

/// A reader that fails at its limit, unlike [`io::Take`], which would report a normal end of stream.
struct Limited<R> {
    stream: io::Take<R>,
    refusal: fn() -> String,
}

impl<R: Read> Limited<R> {
    fn new(stream: R, limit: u64, refusal: fn() -> String) -> Self {
        Self { stream: stream.take(limit + 1), refusal }
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.stream.limit() == 0 {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, (self.refusal)()));
        }
        self.stream.read(bytes)
    }
}
