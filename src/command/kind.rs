//! Identifies a file's type from its first bytes, so that an output only overwrites a file of the same type.

use serde_json::Value;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

/// The types of file that the commands write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Model,
    Encoder,
    Csv,
    Npy,
    Npz,
    Png,
    Onnx,
    Header,
    Wgsl,
}

impl Kind {
    /// The kind that a path's extension implies.
    pub fn named_by(path: &Path) -> Option<Self> {
        let kinds = [
            ("csv", Self::Csv),
            ("npy", Self::Npy),
            ("npz", Self::Npz),
            ("png", Self::Png),
            ("onnx", Self::Onnx),
            ("h", Self::Header),
            ("wgsl", Self::Wgsl),
        ];
        let extension = path.extension()?;
        kinds.into_iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)).map(|(_, kind)| kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "a tangentprop model",
            Self::Encoder => "a tangentprop encoder",
            Self::Csv => "a text table",
            Self::Npy => "a NumPy array",
            Self::Npz => "a NumPy archive",
            Self::Png => "a PNG picture",
            Self::Onnx => "an ONNX model",
            Self::Header => "just a C header that `export` wrote",
            Self::Wgsl => "just a WGSL function that `export` wrote",
        }
    }

    /// Whether the file is of this kind.
    pub fn is_in(self, path: &Path) -> io::Result<bool> {
        let (mut file, mut head) = (File::open(path)?, Vec::new());
        file.by_ref().take(512).read_to_end(&mut head)?;
        Ok(match self {
            Self::Model => stored_kind(file).is_some_and(|kind| kind == "model"),
            Self::Encoder => stored_kind(file).is_some_and(|kind| kind == "encoder"),
            Self::Csv => !head.contains(&0),
            Self::Npy => head.starts_with(b"\x93NUMPY"),
            Self::Npz => head.starts_with(b"PK"),
            Self::Png => head.starts_with(b"\x89PNG"),
            // ONNX has no magic bytes, but its first field is a small version number.
            Self::Onnx => matches!(head[..], [0x08, 1..0x20, ..]),
            Self::Header => is_exported("C header", &head, path)?,
            Self::Wgsl => is_exported("WGSL function", &head, path)?,
        })
    }
}

/// Whether a file is exported source from its first line to its last, and not a user's own with some pasted in.
fn is_exported(what: &str, head: &[u8], path: &Path) -> io::Result<bool> {
    if !head.starts_with(format!("// {what} written by tangentprop export.").as_bytes()) {
        return Ok(false);
    }
    let bytes = std::fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.split_once("\n// End of what tangentprop export wrote.").is_some_and(|(_, rest)| rest.trim().is_empty()))
}

/// Reads `kind` from the JSON header of a tangentprop safetensors file. The header follows an eight-byte length.
fn stored_kind(mut file: File) -> Option<Value> {
    file.seek(SeekFrom::Start(8)).ok()?;
    let header: Value = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter().next()?.ok()?;
    let about: Value = serde_json::from_str(header["__metadata__"]["tangentprop"].as_str()?).ok()?;
    about.get("kind").cloned()
}
