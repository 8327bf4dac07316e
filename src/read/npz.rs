//! Reads NumPy's `.npz` archives, and finds the array for each role, such as `x` or `y`.

use super::array::Array;
use super::source::{Source, buffered, check_length, check_unpacked};
use super::{Part, npy, refuse};
use crate::data::schema::listed;
use crate::error::ensure;
use crate::{Error, Result};
use std::fs::File;
use std::io::{BufReader, Read};
use zip::{CompressionMethod, ZipArchive, result::ZipError};

pub(super) struct Archive {
    zip: ZipArchive<BufReader<File>>,
    /// The archive's own length in bytes.
    length: u64,
    entries: Vec<Entry>,
    /// The suffix of the array names in the selected split: `_train`, `_test` or empty.
    suffix: &'static str,
}

struct Entry {
    index: usize,
    /// The array's name, without `.npy`.
    name: String,
    used: bool,
}

impl Archive {
    /// Opens an archive. `role` is the main array, such as `x`, whose suffix shows whether there is a train/test split.
    pub fn open(source: Source, role: &str, part: Part) -> Result<Self> {
        let file = source.into_file()?;
        let length = file.metadata().map_err(|cause| broken(cause.into()))?.len();
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(broken)?;
        let members = 0..zip.len();
        let entry = |index| {
            let (name, mut start) = (zip.name_for_index(index)?.ok()?.to_string(), [0; 6]);
            let is_array = name.ends_with(".npy")
                || zip
                    .by_index(index)
                    .is_ok_and(|mut file| file.read_exact(&mut start).is_ok() && &start == b"\x93NUMPY");
            is_array.then(|| Entry { index, name: name.strip_suffix(".npy").unwrap_or(&name).into(), used: false })
        };
        let entries: Vec<Entry> = members.filter_map(entry).collect();
        ensure!(
            !entries.is_empty(),
            Data,
            "this zip archive holds no NumPy arrays; unpack it, or if it is a spreadsheet, save it as CSV"
        );
        let mut archive = Self { zip, length, entries, suffix: "" };
        ensure!(
            archive.find("format").is_none() || archive.find("data").is_none(),
            Data,
            "this is a SciPy sparse matrix; save it dense, with numpy.save(path, matrix.toarray())"
        );
        let suffixes = if part == Part::Test { ["_test", "", "_train"] } else { ["_train", "", "_test"] };
        archive.suffix = suffixes.into_iter().find(|end| archive.find(&format!("{role}{end}")).is_some()).unwrap_or("");
        Ok(archive)
    }

    /// Whether the archive has a test set with targets or slopes, as well as training inputs.
    pub fn has_test_part(&self) -> bool {
        let has_any = |names: &[&str]| names.iter().any(|name| self.find(name).is_some());
        has_any(&["x_test"]) && has_any(&["y_test", "slopes_test", "dydx_test"]) && has_any(&["x_train", "x"])
    }

    pub fn has(&self, role: &str) -> bool {
        self.find_role(role).is_some()
    }

    /// Opens the array for this role. An archive's only array is used whatever its name.
    pub fn array(&mut self, role: &str) -> Result<Array<'_>> {
        let Some(at) = self.find_role(role).or((self.entries.len() == 1).then_some(0)) else {
            let names = self.names(|_| true);
            refuse!(
                "the archive has no array named `{role}`, only {names}; name them, as in numpy.savez(path, x=…, y=…)"
            )
        };
        self.entries[at].used = true;
        let Entry { index, name, .. } = &self.entries[at];
        let file = self.zip.by_index(*index).map_err(broken)?;
        let (size, packed, method) = (file.size(), file.compressed_size().min(self.length), file.compression());
        let mut stream = buffered(file);
        let checked = npy::header(&mut stream).and_then(|header| {
            check_length(header.file_length()?, size)?;
            if method == CompressionMethod::Stored {
                check_length(size, packed)
            } else {
                check_unpacked(size, packed)
            }?;
            Ok(header)
        });
        let header = checked.map_err(|problem| Error::Data(format!("{name}: {problem}")))?;
        Array::new(header, name, Box::new(stream))
    }

    /// A note for the user that lists which arrays were read and which were not.
    pub fn note(&self) -> String {
        let (used, unused) =
            (self.names(|entry| entry.used), self.names(|entry| !entry.used && !self.in_other_part(entry)));
        if unused.is_empty() { format!("arrays: {used}") } else { format!("arrays: {used}; not used: {unused}") }
    }

    fn in_other_part(&self, entry: &Entry) -> bool {
        self.has_test_part() && entry.name.ends_with(if self.suffix == "_test" { "_train" } else { "_test" })
    }

    fn names(&self, wanted: impl Fn(&Entry) -> bool) -> String {
        listed(&self.entries.iter().filter(|entry| wanted(entry)).map(|entry| entry.name.clone()).collect::<Vec<_>>())
    }

    fn find_role(&self, role: &str) -> Option<usize> {
        self.find(&format!("{role}{}", self.suffix))
    }

    fn find(&self, name: &str) -> Option<usize> {
        let exact = self.entries.iter().position(|entry| entry.name == name);
        exact.or_else(|| self.entries.iter().position(|entry| entry.name.eq_ignore_ascii_case(name)))
    }
}

fn broken(cause: ZipError) -> Error {
    Error::Data(format!("the archive is cut off, damaged or not one that NumPy wrote ({cause})"))
}
