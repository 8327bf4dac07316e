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

/// Writes names as numbers where all of `classes` are numbers, and else as text.
pub fn write_classes(out: &mut dyn Write, names: &[&str], classes: &[String]) -> io::Result<()> {
    fn parsed<T: std::str::FromStr>(names: &[&str], classes: &[String]) -> Option<Vec<T>> {
        classes
            .iter()
            .all(|class| class.parse::<T>().is_ok())
            .then(|| names.iter().flat_map(|name| name.parse()).collect())
    }
    if let Some(whole) = parsed::<i64>(names, classes) {
        return write(out, &[names.len()], &whole);
    }
    if let Some(numbers) =
        parsed::<f64>(names, classes).filter(|numbers| numbers.iter().all(|number| number.is_finite()))
    {
        return write(out, &[names.len()], &numbers);
    }
    let longest = classes.iter().map(|class| class.chars().count()).max().unwrap_or(0).max(1);
    header(out, &format!("U{longest}"), &[names.len()])?;
    let mut letters = names.iter().flat_map(|name| name.chars().chain(std::iter::repeat('\0')).take(longest));
    letters.try_for_each(|letter| out.write_all(&u32::from(letter).to_ne_bytes()))
}
