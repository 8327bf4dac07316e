//! Refusing an output path before the work starts.

use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};

/// The folder that a file is in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The same name for every way of spelling a path, whether or not its file exists yet.
pub fn resolved(path: &Path) -> PathBuf {
    let by_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(by_folder).unwrap_or_else(|| path.into())
}

/// The files that a command is going to write.
pub struct Outputs(Vec<PathBuf>);

impl Outputs {
    /// Refuses any that cannot be written.
    pub fn new<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<Self> {
        let mut all: Vec<PathBuf> = Vec::new();
        for path in paths {
            let path = path.as_ref();
            check_writable(path).with_context(|| format!("{} cannot be written", path.display()))?;
            ensure!(!all.contains(&resolved(path)), "{} is named for two outputs", path.display());
            all.push(resolved(path));
        }
        Ok(Self(all))
    }

    /// Refuses to overwrite any of these.
    pub fn spare<P: AsRef<Path>>(&self, inputs: impl IntoIterator<Item = P>) -> Result<()> {
        match inputs.into_iter().find(|input| self.0.contains(&resolved(input.as_ref()))) {
            Some(input) => {
                bail!("{} is an input, so it cannot be an output too; choose another name", input.as_ref().display())
            }
            None => Ok(()),
        }
    }
}

fn check_writable(path: &Path) -> Result<()> {
    let names_a_folder =
        path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) || path.file_name().is_none();
    ensure!(!names_a_folder && !path.is_dir(), "it is a folder; name a file");
    match path.metadata() {
        Ok(found) if found.permissions().readonly() => bail!("it is read-only"),
        Ok(found) if !found.is_file() => Ok(()),
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(cause.into()),
        _ => {
            let folder = folder_of(&resolved(path)).to_path_buf();
            ensure!(folder.is_dir(), "there is no folder {}", folder.display());
            // It is first written under a longer name.
            ensure!(path.file_name().is_some_and(|name| name.len() <= 240), "its name is too long");
            Ok(tempfile::tempfile_in(folder).map(drop)?)
        }
    }
}

/// Which of these extensions the path has.
pub fn format_of(path: &Path, known: &[&'static str]) -> Result<&'static str> {
    let extension = path.extension().unwrap_or_default();
    let found = known.iter().find(|known| extension.eq_ignore_ascii_case(known));
    found.copied().with_context(|| format!("{} must end in .{}", path.display(), known.join(" or .")))
}
