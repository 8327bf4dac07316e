//! The IDX format of MNIST and its relatives.

use super::header::{Element, Header};
use super::refuse;
use super::source::damaged;
use crate::Result;
use std::io::Read;
use std::path::{Path, PathBuf};

pub(super) fn header(stream: &mut dyn Read) -> Result<Header> {
    let mut word = || {
        let mut bytes = [0; 4];
        stream.read_exact(&mut bytes).map(|()| bytes).map_err(damaged)
    };
    let [_, _, code, axis_count] = word()?;
    let (kind, size) = match code {
        8 => ('u', 1),
        9 => ('i', 1),
        11 => ('i', 2),
        12 => ('i', 4),
        13 => ('f', 4),
        14 => ('f', 8),
        _ => refuse!("{code} is not one of IDX's element types"),
    };
    let axes = (0..axis_count).map(|_| Ok(u32::from_be_bytes(word()?) as usize)).collect::<Result<_>>()?;
    let element = Element { kind, size, big_endian: true };
    Ok(Header { axes, element, fortran: false, length: 4 + 4 * u64::from(axis_count) })
}

/// Finds `train-labels-idx1-ubyte`, gzipped or not, beside `train-images-idx3-ubyte`.
pub(super) fn label_file(images: &Path) -> Option<PathBuf> {
    let name = images.file_name()?.to_str()?;
    let (before, after) = name.rsplit_once("images")?;
    let after = ["idx2", "idx3", "idx4"].iter().fold(after.to_owned(), |after, axes| after.replace(axes, "idx1"));
    let alike = format!("{before}labels{after}");
    let other_packing = alike.strip_suffix(".gz").map_or_else(|| format!("{alike}.gz"), str::to_owned);
    [alike, other_packing].into_iter().map(|name| images.with_file_name(name)).find(|path| path.is_file())
}
