//! Writing NumPy arrays.

use std::io::{self, Write};
use std::path::Path;

/// A type that NumPy knows.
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

/// Starts an array, whose values are to follow row by row in this machine's byte order.
pub fn header(out: &mut dyn Write, code: &str, shape: &[usize]) -> io::Result<()> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let axes: String = shape.iter().map(|axis| format!("{axis},")).collect();
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({axes})}}");
    // With the ten bytes before it and a newline, it fills whole 64-byte lines.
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

/// The type of an array that holds these classes, and each one's bytes in it. They are numbers only where every
/// number would be written as its class's very text, so `001` and `3.10` stay text.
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
        // Past 2⁵³, a float only comes near the whole number that it is written as.
        .or_else(|| as_numbers::<f64>(classes, |number| number.abs() < 2f64.powi(53)))
        .unwrap_or_else(as_text)
}
