//! A disk cache that keeps timings and compiled kernels between runs. Losing any of it costs only time.

use crate::write_whole;
use serde::{Serialize, de::DeserializeOwned};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// A key-value store with one file for each key.
pub(crate) struct Cache {
    folder: Option<PathBuf>,
    /// An in-memory copy of the values recalled or remembered so far. It works even if the folder is not writable.
    seen: Mutex<HashMap<String, Option<Vec<u8>>>>,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Cache {
    /// Uses the folder that `TANGENTPROP_CACHE` names, or else a subfolder of the system's cache folder.
    pub fn of_user() -> Self {
        let named = std::env::var_os("TANGENTPROP_CACHE").filter(|folder| !folder.is_empty());
        Self::new(named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("tangentprop"))))
    }

    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, seen: Mutex::default() }
    }

    /// The file for a key. Its name depends on the crate's version, because each release has different kernels.
    fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:016x}", hash((env!("CARGO_PKG_VERSION"), key)))))
    }

    /// Returns the bytes written under this key, or `None` if they are missing or fail their checksum.
    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        let file = std::fs::read(self.path(key)?).ok()?;
        let (contents, checksum) = file.split_last_chunk()?;
        (u64::from_le_bytes(*checksum) == hash((key, contents))).then(|| contents.to_vec())
    }

    pub fn write(&self, key: &str, contents: &[u8]) {
        if let Some((folder, path)) = self.folder.as_ref().zip(self.path(key))
            && self.read(key).is_none_or(|written| written != contents)
            && std::fs::create_dir_all(folder).is_ok()
        {
            _ = write_whole(&path, |file| file.write_all(&[contents, &hash((key, contents)).to_le_bytes()].concat()));
        }
    }

    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        serde_json::from_slice(seen.entry(key.into()).or_insert_with(|| self.read(key)).as_ref()?).ok()
    }

    pub fn remember(&self, key: &str, value: &impl Serialize) {
        let contents = serde_json::to_vec(value).expect("plain data");
        self.write(key, &contents);
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(key.into(), Some(contents));
    }
}

#[cfg(test)]
mod tests {
    use super::Cache;

    impl Cache {
        /// Every key that has been recalled or remembered.
        pub(crate) fn keys(&self) -> Vec<String> {
            self.seen.lock().unwrap().keys().cloned().collect()
        }
    }

    #[test]
    fn a_value_outlasts_its_process_but_not_any_damage() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Cache::new(Some(folder.path().join("new")));
        open().remember("speed", &125);
        assert_eq!((open().recall("speed"), open().recall::<u32>("other")), (Some(125), None));

        let path = open().path("speed").unwrap();
        let whole = std::fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                std::fs::write(&path, damaged).unwrap();
                assert_eq!(open().recall::<u32>("speed"), None);
            }
        }
        open().remember("speed", &7);
        assert_eq!(open().recall("speed"), Some(7));
    }

    #[test]
    fn a_folder_that_cannot_be_written_still_serves_one_process() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::new(Some(file.path().join("inside a file")));
        cache.remember("speed", &125);
        assert_eq!(cache.recall("speed"), Some(125));
    }
}
