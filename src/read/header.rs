//! The header of an array file: the array's axes and its element type.

use super::refuse;
use crate::Result;
use crate::data::matrix::axes_text;

/// A function that decodes little-endian elements and appends them to a vector.
pub(super) type Decoder = fn(&[u8], &mut Vec<f64>);

/// The type of an array's elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Element {
    /// NumPy's type letter: `b`, `i`, `u` or `f`, or `S` or `U` for text.
    pub kind: char,
    /// In bytes.
    pub size: usize,
    pub big_endian: bool,
}

impl Element {
    pub fn is_text(self) -> bool {
        matches!(self.kind, 'S' | 'U')
    }

    pub fn decoder(self) -> Option<Decoder> {
        macro_rules! each {
            ($type:ty) => {
                each!(|bytes| <$type>::from_le_bytes(bytes) as f64)
            };
            (|$bytes:ident| $value:expr) => {
                |bytes, values| values.extend(bytes.as_chunks().0.iter().map(|&$bytes| $value))
            };
        }
        let decoder: Decoder = match (self.kind, self.size) {
            ('b' | 'u', 1) => each!(u8),
            ('u', 2) => each!(u16),
            ('u', 4) => each!(u32),
            ('u', 8) => each!(u64),
            ('i', 1) => each!(i8),
            ('i', 2) => each!(i16),
            ('i', 4) => each!(i32),
            ('i', 8) => each!(i64),
            ('f', 2) => each!(|bytes| half::f16::from_le_bytes(bytes).to_f64()),
            ('f', 4) => each!(f32),
            ('f', 8) => each!(|bytes| f64::from_le_bytes(bytes)),
            // The file does not say which long double format it uses. Like NumPy, assume this processor's.
            ('f', 16) if cfg!(target_arch = "x86_64") => each!(|bytes| extended(u128::from_le_bytes(bytes))),
            _ => return None,
        };
        Some(decoder)
    }
}

/// Decodes x87 extended precision: a 64-bit significand, a 15-bit exponent, a sign bit and padding.
fn extended(bits: u128) -> f64 {
    let size = match (bits >> 64) as i32 & 0x7fff {
        0x7fff if (bits as u64) << 1 != 0 => f64::NAN,
        exponent => bits as u64 as f64 / 2f64.powi(63) * 2f64.powi(exponent - 16383),
    };
    if bits >> 79 & 1 == 1 { -size } else { size }
}

#[derive(Debug)]
pub(super) struct Header {
    pub axes: Vec<usize>,
    pub element: Element,
    /// Whether the array is column-major, so that the first axis varies fastest.
    pub fortran: bool,
    /// The header's own length in bytes.
    pub length: u64,
}

impl Header {
    /// The expected size of the file in bytes: the header plus the elements.
    pub fn file_length(&self) -> Result<u64> {
        let bytes = self.axes.iter().try_fold(self.element.size, |bytes, &axis| bytes.checked_mul(axis));
        match bytes.and_then(|bytes| self.length.checked_add(bytes as u64)) {
            Some(length) => Ok(length),
            None => refuse!("the header calls for {} values, more than a file can hold", axes_text(&self.axes)),
        }
    }
}
