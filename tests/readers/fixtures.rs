//! Writing small files, and reading them back.

use std::io::{Cursor, Write};
use std::path::PathBuf;
use tangentprop::{Dataset, Labels, Loaded, ReadOptions, Result, read};

pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

pub fn load(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Loaded> {
    read(Folder::new().write("data", bytes), options)
}

#[track_caller]
pub fn data(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Dataset {
    load(bytes, options).unwrap().data
}

pub fn plain() -> ReadOptions {
    ReadOptions::default()
}

pub fn unlabelled() -> ReadOptions {
    ReadOptions { labels: Labels::Ignored, target_columns: words("none"), ..plain() }
}

pub fn words(list: &str) -> Vec<String> {
    list.split(',').map(Into::into).collect()
}

/// Asserts that a call failed with a message that has all these parts.
#[track_caller]
pub fn refused<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}

#[track_caller]
pub fn noted(loaded: &Loaded, part: &str) {
    assert!(loaded.notes.iter().any(|note| note.contains(part)), "`{part}` is not in {:?}", loaded.notes);
}

pub fn classes(data: &Dataset) -> Vec<&str> {
    data.labels().unwrap().iter().map(|&label| data.class_names().unwrap()[label as usize].as_str()).collect()
}

/// Compares everything, including the tangents and slopes, which have no getters.
#[track_caller]
pub fn assert_same(read: &Dataset, expected: &Dataset) {
    assert_eq!(format!("{read:?}"), format!("{expected:?}"));
}

pub fn npy_of(description: &str, fortran: bool, axes: &[usize], elements: &[u8]) -> Vec<u8> {
    let axes: String = axes.iter().map(|axis| format!("{axis}, ")).collect();
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{description}', 'fortran_order': {order}, 'shape': ({axes}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), elements].concat()
}

pub fn npy(axes: &[usize], values: &[f64]) -> Vec<u8> {
    npy_of("<f8", false, axes, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (at, (name, bytes)) in arrays.iter().enumerate() {
        let method = [zip::CompressionMethod::Deflated, zip::CompressionMethod::Stored][at % 2];
        let options = zip::write::SimpleFileOptions::default().compression_method(method);
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn idx(axes: &[usize], bytes: &[u8]) -> Vec<u8> {
    let lengths: Vec<u8> = axes.iter().flat_map(|&axis| (axis as u32).to_be_bytes()).collect();
    [&[0, 0, 8, axes.len() as u8], &lengths[..], bytes].concat()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
