//! Validates output paths before the work starts, so that a bad path does not waste a run.

use crate::command::kind::Kind;
use anyhow::{Context, Result, bail, ensure};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The folder that a file is in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The canonical form of a path, with symbolic links followed. It works even if the file does not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let by_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    match (path.canonicalize(), path.read_link()) {
        (Ok(found), _) => found,
        (Err(cause), Ok(target)) if cause.kind() == ErrorKind::NotFound => resolved(&folder_of(path).join(target)),
        _ => by_folder().unwrap_or_else(|| path.into()),
    }
}

/// The files that a command is going to write.
#[derive(Debug, Default)]
pub struct Outputs(Vec<PathBuf>);

impl Outputs {
    /// Checks and collects these paths, taking each file's kind from its extension.
    pub fn new<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<Self> {
        paths.into_iter().try_fold(Self::default(), |all, path| all.and(path.as_ref(), Kind::named_by(path.as_ref())))
    }

    /// Adds a file. Fails if it cannot be written, is already listed, or would overwrite a file of another kind.
    pub fn and(mut self, path: &Path, kind: Option<Kind>) -> Result<Self> {
        let checked = check_writable(path).and_then(|()| kind.map_or(Ok(()), |kind| check_kind(path, kind)));
        checked.with_context(|| format!("{} cannot be written", path.display()))?;
        ensure!(!self.0.contains(&resolved(path)), "{} is named for two outputs", path.display());
        self.0.push(resolved(path));
        Ok(self)
    }

    /// Fails if any output would overwrite one of these inputs.
    pub fn refuse_to_overwrite<P: AsRef<Path>>(&self, inputs: impl IntoIterator<Item = P>) -> Result<()> {
        match inputs.into_iter().find(|input| self.0.contains(&resolved(input.as_ref()))) {
            Some(input) => {
                bail!("{} is an input, so it cannot be an output too; choose another name", input.as_ref().display())
            }
            None => Ok(()),
        }
    }
}

fn check_kind(path: &Path, kind: Kind) -> Result<()> {
    let has_contents = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
    ensure!(
        !has_contents || kind.is_in(path)?,
        "it exists and is not {}; choose another name, or remove it first",
        kind.name()
    );
    Ok(())
}

fn check_writable(path: &Path) -> Result<()> {
    let names_a_folder =
        path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) || path.file_name().is_none();
    ensure!(!names_a_folder && !path.is_dir(), "it is a folder; name a file");
    match path.metadata() {
        Ok(found) if found.permissions().readonly() => bail!("it is read-only"),
        Ok(found) if !found.is_file() => Ok(()),
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause.into()),
        _ => {
            let path = resolved(path);
            let folder = folder_of(&path);
            ensure!(folder.is_dir(), "there is no folder {}", folder.display());
            // Leave room for the longer temporary name that the file is first written under.
            ensure!(path.file_name().is_some_and(|name| name.len() <= 240), "its name is too long");
            Ok(tempfile::tempfile_in(folder).map(drop)?)
        }
    }
}

/// Returns the path's extension, which must be one of `known`.
pub fn format_of(path: &Path, known: &[&'static str]) -> Result<&'static str> {
    let extension = path.extension().unwrap_or_default();
    let found = known.iter().find(|known| extension.eq_ignore_ascii_case(known));
    found.copied().with_context(|| format!("{} must end in .{}", path.display(), known.join(" or .")))
}
