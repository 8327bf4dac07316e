//! Writing NumPy arrays.

use std::io::{self, Write};
use std::path::Path;

/// An element type with a NumPy type code.
pub trait Element: bytemuck::Pod {
    const CODE: &str;
}

impl Element for f32 {
    const CODE: &str = "f4";
}

impl Element for f64 {
    const CODE: &str = "f8";
}

impl Element for i64 {
    const CODE: &str = "i8";
}

/// Writes a `.npy` header. The caller then writes the values in row-major order and native byte order.
pub fn header(out: &mut dyn Write, code: &str, shape: &[usize]) -> io::Result<()> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let axes: String = shape.iter().map(|axis| format!("{axis},")).collect();
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({axes})}}");
    // Pad the header to a multiple of 64 bytes, counting the ten bytes before it and the final newline.
    let padded = (text.len() + 11).next_multiple_of(64) - 11;
    out.write_all(b"\x93NUMPY\x01\x00")?;
    out.write_all(&(padded as u16 + 1).to_le_bytes())?;
    writeln!(out, "{text:padded$}")
}

pub fn write<T: Element>(out: &mut dyn Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    header(out, T::CODE, shape)?;
    out.write_all(bytemuck::cast_slice(values))
}

pub fn save<T: Element>(path: &Path, shape: &[usize], values: &[T]) -> tangentprop::Result<()> {
    tangentprop::write_whole(path, |out| write(out, shape, values))
}

/// Chooses a NumPy type for these class names, and returns its code and each name's bytes in that type. The type is
/// numeric only if every name survives a round trip through a number, so `001` and `3.10` stay text.
pub fn encode_classes(classes: &[String]) -> (String, Vec<Vec<u8>>) {
    fn as_numbers<T>(classes: &[String], is_exact: impl Fn(&T) -> bool) -> Option<(String, Vec<Vec<u8>>)>
    where
        T: Element + std::str::FromStr + ToString,
    {
        let bytes = |class: &String| {
            let number = class.parse().ok().filter(|number: &T| is_exact(number) && number.to_string() == *class)?;
            Some(bytemuck::bytes_of(&number).to_vec())
        };
        Some((T::CODE.into(), classes.iter().map(bytes).collect::<Option<_>>()?))
    }
    let as_text = || {
        let longest = classes.iter().map(|class| class.chars().count()).max().unwrap_or(0).max(1);
        let bytes = |class: &String| {
            let letters = class.chars().map(u32::from).chain(std::iter::repeat(0)).take(longest);
            letters.flat_map(u32::to_ne_bytes).collect()
        };
        (format!("U{longest}"), classes.iter().map(bytes).collect())
    };
    as_numbers::<i64>(classes, |_| true)
        // Above 2⁵³, an f64 may differ from the whole number that it prints as.
        .or_else(|| as_numbers::<f64>(classes, |number| number.abs() < 2f64.powi(53)))
        .unwrap_or_else(as_text)
}
