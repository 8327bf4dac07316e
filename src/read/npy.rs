//! The header of NumPy's `.npy` format: a Python dictionary that gives the type, the order and the shape.

use super::header::{Element, Header};
use super::refuse;
use super::source::damaged;
use crate::error::ensure;
use crate::{Error, Result};
use std::io::Read;

const LONGEST_HEADER: usize = 1 << 20;
/// Each type code that NumPy writes, with the aliases that it also reads and that other programs therefore write.
const OTHER_SPELLINGS: [(&str, &[&str]); 13] = [
    ("b1", &["?", "bool"]),
    ("i1", &["b", "int8", "byte"]),
    ("i2", &["h", "int16", "short"]),
    ("i4", &["i", "int32", "intc"]),
    ("i8", &["l", "q", "int64", "int"]),
    ("u1", &["B", "uint8", "ubyte"]),
    ("u2", &["H", "uint16", "ushort"]),
    ("u4", &["I", "uint32", "uintc"]),
    ("u8", &["L", "Q", "uint64", "uint"]),
    ("f2", &["e", "float16", "half"]),
    ("f4", &["f", "float32", "single"]),
    ("f8", &["d", "float64", "double", "float"]),
    ("f16", &["g", "float128", "longdouble"]),
];

pub(super) fn header(stream: &mut dyn Read) -> Result<Header> {
    let mut start = [0; 8];
    stream.read_exact(&mut start).map_err(damaged)?;
    let length_bytes = match start {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _] => 2,
        [0x93, b'N', b'U', b'M', b'P', b'Y', 2 | 3, _] => 4,
        _ => refuse!("this is not a .npy array of version 1, 2 or 3"),
    };
    let mut length = [0; 4];
    stream.read_exact(&mut length[..length_bytes]).map_err(damaged)?;
    let length = u32::from_le_bytes(length) as usize;
    ensure!(length <= LONGEST_HEADER, Data, "the .npy header claims to be {length} bytes long: the file is damaged");
    let mut text = vec![0; length];
    stream.read_exact(&mut text).map_err(damaged)?;
    let text: String = String::from_utf8_lossy(&text).replace('"', "'").split_whitespace().collect();

    let malformed = |key: &str| Error::Data(format!("the .npy header has no valid `{key}`: the file is damaged"));
    let value = |key: &str| text.split_once(&format!("'{key}':")).map(|(_, value)| value).ok_or_else(|| malformed(key));
    let description = value("descr")?;
    ensure!(
        !description.starts_with('['),
        Data,
        "this is a structured array; save a plain one, as made by numpy.lib.recfunctions.structured_to_unstructured"
    );
    let element = element(between(description, '\'', '\'').ok_or_else(|| malformed("descr"))?)?;
    let fortran = match value("fortran_order")? {
        order if order.starts_with("True") => true,
        order if order.starts_with("False") => false,
        _ => return Err(malformed("fortran_order")),
    };
    // Python 2 wrote long integers with an L.
    let axes = between(value("shape")?, '(', ')')
        .and_then(|axes| axes.split_terminator(',').map(|axis| axis.trim_end_matches('L').parse().ok()).collect())
        .ok_or_else(|| malformed("shape"))?;
    Ok(Header { axes, element, fortran, length: (start.len() + length_bytes + length) as u64 })
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}

/// Parses a NumPy type description such as `<f8`.
fn element(description: &str) -> Result<Element> {
    let code = description.trim_start_matches(['<', '>', '|', '=']);
    let spelled_out = OTHER_SPELLINGS.iter().find(|(_, others)| others.contains(&code));
    let mut letters = spelled_out.map_or(code, |(usual, _)| usual).chars();
    let kind = letters.next().map_or('\0', |kind| if kind == 'a' { 'S' } else { kind });
    let count = letters.as_str().parse::<u16>().map_or(0, usize::from);
    let size = if kind == 'U' { 4 * count } else { count };
    let element = Element { kind, size, big_endian: description.starts_with('>') };
    if element.decoder().is_some() || (element.is_text() && size > 0) {
        return Ok(element);
    }
    let (contents, cure) = match kind {
        'c' => ("complex numbers", "save the real and imaginary parts as columns of their own"),
        'O' => ("pickled Python objects", "convert it with .astype(float), or .astype(str) for class names"),
        'M' | 'm' => ("dates or durations", "convert it with .astype(float)"),
        _ => ("an unsupported type", "convert it with .astype(float)"),
    };
    refuse!("the array holds {contents} (`{description}`); {cure}")
}
