//! Saves a file under an unused name, even if other processes are choosing names at the same time.

use crate::command::outputs::folder_of;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use tangentprop::Error;
use tempfile::TempPath;

/// Calls `save` to write a temporary file, then renames it to the first unused path in `names`. `names` must be endless
/// and all in one folder. A name is claimed only once the file is complete, so a failure leaves nothing behind.
pub fn save_as_new(
    names: impl Iterator<Item = PathBuf>,
    mut save: impl FnMut(&Path) -> tangentprop::Result<()>,
) -> tangentprop::Result<PathBuf> {
    let mut names = names.peekable();
    let first = names.peek().expect("endless").clone();
    let failure = |cause| Error::Io { path: first.clone(), cause };
    let draft = tempfile::Builder::new()
        .prefix(".tangentprop-")
        .rand_bytes(16)
        .make_in(folder_of(&first), |path| Ok(save(path)));
    let (saved, mut draft) = draft.map_err(failure)?.into_parts();
    saved.map_err(|error| if let Error::Io { cause, .. } = error { failure(cause) } else { error })?;
    loop {
        let name = names.next().expect("endless");
        let Err(refusal) = draft.persist_noclobber(&name) else { return Ok(name) };
        draft = refusal.path;
        if refusal.error.kind() == ErrorKind::AlreadyExists {
            continue;
        }
        // Some file systems have no rename that refuses to overwrite. There, reserve the name by creating an empty file
        // exclusively, and then replace that file.
        match std::fs::File::create_new(&name).map(drop) {
            Ok(()) => return replace(draft, &name).map(|()| name).map_err(failure),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(failure(cause)),
        }
    }
}

fn replace(draft: TempPath, empty: &Path) -> io::Result<()> {
    draft.persist(empty).map_err(|refusal| refusal.error).inspect_err(|_| _ = std::fs::remove_file(empty))
}
