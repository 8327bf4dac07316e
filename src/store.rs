//! Writing files whole, and the safetensors container that models, encoders and checkpoints share.

use crate::error::ensure;
use crate::{Error, Result};
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The metadata entry that holds our JSON.
const KEY: &str = "tangentprop";
const FORMAT: u32 = 1;

/// Writes a file that appears whole or not at all: a kill or a full disk leaves what was at `path` as it was.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    fn buffered<W: Write>(file: W, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<W> {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)
    }
    // A device or a pipe is written to, never replaced, and a link stays a link.
    let written = if path.metadata().is_ok_and(|found| !found.is_file()) {
        std::fs::File::create(path).and_then(|file| buffered(file, write).map(drop))
    } else {
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        atomic_write_file::AtomicWriteFile::open(target).and_then(|file| buffered(file, write)?.commit())
    };
    written.map_err(Error::io(path))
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

/// An array to be stored.
pub(crate) enum Numbers<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

pub(crate) fn pack(kind: &str, about: &impl Serialize, arrays: &[(String, Vec<usize>, Numbers)]) -> Vec<u8> {
    let header = Header { label: Label { format: FORMAT, kind: kind.into() }, about };
    let metadata = [(KEY.to_string(), serde_json::to_string(&header).expect("plain data"))].into();
    let views = arrays.iter().map(|(name, shape, numbers)| {
        let (dtype, bytes) = match numbers {
            Numbers::Single(values) => (Dtype::F32, bytemuck::cast_slice(values)),
            Numbers::Double(values) => (Dtype::F64, bytemuck::cast_slice(values)),
        };
        (name, TensorView::new(dtype, shape.clone(), bytes).expect("a shape that fits its numbers"))
    });
    safetensors::serialize(views, Some(metadata)).expect("a header far below the format's limit")
}

/// A safetensors file's contents. Its problems are [`Error::Data`], to which [`open`] adds the path.
pub(crate) struct Container<'a> {
    arrays: SafeTensors<'a>,
    header: Option<String>,
}

impl<'a> Container<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let broken = |cause| Error::Data(format!("not a whole safetensors file ({cause})"));
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(broken)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY).cloned());
        Ok(Self { arrays: SafeTensors::deserialize(bytes).map_err(broken)?, header })
    }

    /// Whether this crate wrote it.
    pub fn is_ours(&self) -> bool {
        self.header.is_some()
    }

    pub fn about<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        let Some(header) = &self.header else {
            return Err(Error::Data(format!(
                "not a tangentprop {kind}; PyTorch's weights can only start a run (--init)"
            )));
        };
        let damaged = |cause| Error::Data(format!("its description is damaged ({cause})"));
        let label: Label = serde_json::from_str(header).map_err(damaged)?;
        let Label { format, kind: found } = label;
        ensure!(format <= FORMAT, Data, "its format, {format}, is newer than this release reads; upgrade tangentprop");
        ensure!(found == kind, Data, "this file's kind is `{found}`, but `{kind}` is needed here");
        serde_json::from_str(header).map_err(damaged)
    }

    pub fn names(&self) -> Vec<&str> {
        self.arrays.names()
    }

    /// An array's shape and values.
    pub fn array(&self, name: &str) -> Result<(Vec<usize>, Vec<f64>)> {
        let array = self.arrays.tensor(name).map_err(|_| Error::Data(format!("it has no array `{name}`")))?;
        let values: Vec<f64> = match array.dtype() {
            Dtype::F32 => array.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into()).collect(),
            Dtype::F64 => array.data().as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect(),
            other => return Err(Error::Data(format!("`{name}` is {other}; save it as 32-bit or 64-bit floats"))),
        };
        Ok((array.shape().into(), values))
    }
}

/// Reads a file, and names it in whatever is found wrong.
pub(crate) fn open<T>(path: &Path, unpack: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    unpack(&std::fs::read(path).map_err(Error::io(path))?).map_err(Error::in_file(path))
}
