//! Atomic file writes, and the safetensors container used for models, encoders and checkpoints.

use crate::error::ensure;
use crate::{Error, Result};
use half::{bf16, f16};
use safetensors::tensor::{Dtype, Metadata, SafeTensors, TensorInfo, TensorView};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The key of the safetensors metadata entry that holds this crate's JSON description.
const KEY: &str = "tangentprop";
/// The safetensors format's limit on the header size.
const MOST_HEADER_BYTES: u64 = 100_000_000;

/// The versions of the files' format. A release refuses any that it does not know.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    First = 1,
    /// Adds committees and error bands.
    Second = 2,
}

/// Writes a file atomically: if the process is killed or the disk fills up, any existing file at `path` is unchanged. A
/// symbolic link is followed, even if its target does not exist yet.
///
/// To fail with one of this crate's [`Error`]s, `write` can wrap it in `io::Error::other`.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    fn buffered<W: Write>(file: W, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<W> {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)
    }
    // Write directly to a device or pipe instead of replacing it. For a symbolic link, replace only its target.
    let written = if path.metadata().is_ok_and(|found| !found.is_file()) {
        File::create(path).and_then(|file| buffered(file, write).map(drop))
    } else {
        let file = end_of_links(path).and_then(atomic_write_file::AtomicWriteFile::open);
        file.and_then(|file| buffered(file, write)?.commit())
    };
    written.map_err(|cause| cause.downcast().unwrap_or_else(Error::io(path)))
}

fn end_of_links(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.read_link()) {
        (Err(cause), Ok(target)) if cause.kind() == io::ErrorKind::NotFound => {
            end_of_links(&path.with_file_name("").join(target))
        }
        (Err(_), Err(_)) => Ok(path.into()),
        (found, _) => found,
    }
}

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    kind: String,
}

#[derive(Serialize)]
struct Header<'a, T> {
    #[serde(flatten)]
    label: Label,
    #[serde(flatten)]
    about: &'a T,
}

fn entries(kind: &str, format: Format, about: &impl Serialize) -> Option<HashMap<String, String>> {
    let header = Header { label: Label { format: format as u32, kind: kind.into() }, about };
    Some([(KEY.to_string(), serde_json::to_string(&header).expect("plain data"))].into())
}

fn our_entry(metadata: &Metadata) -> Option<String> {
    metadata.metadata().as_ref()?.get(KEY).cloned()
}

fn description<T: DeserializeOwned>(entry: Option<&str>, kind: &str) -> Result<T> {
    let Some(entry) = entry else {
        return Err(Error::Data(format!("not a tangentprop {kind}; PyTorch's weights can only start a run (--init)")));
    };
    let damaged = |cause| Error::Data(format!("its description is damaged ({cause})"));
    let Label { format, kind: found } = serde_json::from_str(entry).map_err(damaged)?;
    ensure!(
        format <= Format::Second as u32,
        Data,
        "its format, {format}, is newer than this release reads; upgrade tangentprop"
    );
    ensure!(found == kind, Data, "this file's kind is `{found}`, but `{kind}` is needed here");
    serde_json::from_str(entry).map_err(damaged)
}

fn broken(cause: impl Display) -> Error {
    Error::Data(format!("not a whole safetensors file ({cause})"))
}

/// Serialises f32 arrays, each given as (name, shape, values), to a safetensors file with `about` as its description.
pub(crate) fn pack(
    kind: &str,
    format: Format,
    about: &impl Serialize,
    arrays: &[(String, Vec<usize>, &[f32])],
) -> Vec<u8> {
    let views = arrays.iter().map(|(name, shape, values)| {
        let view = TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values));
        (name, view.expect("a shape that fits its numbers"))
    });
    safetensors::serialize(views, entries(kind, format, about)).expect("a header far below the format's limit")
}

/// Writes the header for flat f64 arrays with these names and lengths. The caller then writes the values in that order.
pub(crate) fn write_header(
    out: &mut dyn Write,
    kind: &str,
    about: &impl Serialize,
    arrays: &[(&str, usize)],
) -> io::Result<()> {
    let mut end = 0;
    let place = |&(name, len): &(&str, usize)| {
        end += 8 * len;
        (name.into(), TensorInfo { dtype: Dtype::F64, shape: vec![len], data_offsets: (end - 8 * len, end) })
    };
    let metadata = Metadata::new(entries(kind, Format::First, about), arrays.iter().map(place).collect());
    let mut header = serde_json::to_vec(&metadata.expect("arrays that follow one another"))?;
    header.resize(header.len().next_multiple_of(8), b' ');
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)
}

/// Streams f64 arrays from a safetensors file without loading all of it. Bad contents give [`Error::Data`].
pub(crate) struct Reader<'a> {
    path: &'a Path,
    file: BufReader<File>,
    metadata: Metadata,
    /// The file offset of the first array.
    start: u64,
}

impl<'a> Reader<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        let (mut file, mut header_len) = (BufReader::with_capacity(1 << 16, file), [0; 8]);
        file.read_exact(&mut header_len).map_err(broken)?;
        let header_len = u64::from_le_bytes(header_len).min(MOST_HEADER_BYTES);
        let metadata: Metadata = serde_json::from_reader(file.by_ref().take(header_len)).map_err(broken)?;
        let start = 8 + header_len;
        if size.checked_sub(start) != Some(metadata.data_len() as u64) {
            return Err(broken("its size is not what its header says"));
        }
        Ok(Self { path, file, metadata, start })
    }

    pub fn about<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        description(our_entry(&self.metadata).as_deref(), kind)
    }

    fn offsets(&self, name: &str) -> Result<(usize, usize)> {
        let array = self.metadata.info(name).filter(|array| array.dtype == Dtype::F64);
        Ok(array.ok_or_else(|| Error::Data(format!("it has no f64 array `{name}`")))?.data_offsets)
    }

    pub fn len(&self, name: &str) -> Result<usize> {
        self.offsets(name).map(|(start, end)| (end - start) / 8)
    }

    /// Passes `take` an iterator over an array's values. If a read fails, the iterator still yields the full count,
    /// padded with placeholders, and the error is returned afterwards.
    pub fn read<T>(&mut self, name: &str, take: impl FnOnce(&mut dyn Iterator<Item = f64>) -> T) -> Result<T> {
        let (start, len) = (self.start + self.offsets(name)?.0 as u64, self.len(name)?);
        let mut outcome = self.file.seek(SeekFrom::Start(start)).map(drop);
        let taken = take(&mut (0..len).map(|_| {
            let mut bytes = [0; 8];
            if outcome.is_ok() {
                outcome = self.file.read_exact(&mut bytes);
            }
            f64::from_le_bytes(bytes)
        }));
        outcome.map(|()| taken).map_err(Error::io(self.path))
    }
}

/// A safetensors file held in memory. Bad contents give [`Error::Data`], to which [`open`] adds the path.
pub(crate) struct Container<'a> {
    arrays: SafeTensors<'a>,
    header: Option<String>,
}

impl<'a> Container<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let header = our_entry(&SafeTensors::read_metadata(bytes).map_err(broken)?.1);
        Ok(Self { arrays: SafeTensors::deserialize(bytes).map_err(broken)?, header })
    }

    /// Whether this crate wrote it.
    pub fn is_ours(&self) -> bool {
        self.header.is_some()
    }

    pub fn about<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        description(self.header.as_deref(), kind)
    }

    pub fn names(&self) -> Vec<&str> {
        self.arrays.names()
    }

    /// An array's shape and values.
    pub fn array(&self, name: &str) -> Result<(Vec<usize>, Vec<f32>)> {
        fn decode<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f32) -> Vec<f32> {
            bytes.as_chunks().0.iter().copied().map(number).collect()
        }
        let array = self.arrays.tensor(name).map_err(|_| Error::Data(format!("it has no array `{name}`")))?;
        let values = match array.dtype() {
            Dtype::F16 => decode(array.data(), |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => decode(array.data(), |bytes| bf16::from_le_bytes(bytes).to_f32()),
            Dtype::F32 => decode(array.data(), f32::from_le_bytes),
            Dtype::F64 => decode(array.data(), |bytes| f64::from_le_bytes(bytes) as f32),
            other => return Err(Error::Data(format!("`{name}` is {other}; save it as F16, BF16, F32 or F64"))),
        };
        Ok((array.shape().into(), values))
    }
}

/// Reads a file and parses it with `unpack`, adding the path to any error.
pub(crate) fn open<T>(path: &Path, unpack: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    unpack(&std::fs::read(path).map_err(Error::io(path))?).map_err(Error::in_file(path))
}
