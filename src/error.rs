//! What can go wrong, and how it is worded.

use std::path::{Path, PathBuf};

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message names the cause and, where there is one, the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system could not read or write a file.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// A file does not hold what it should.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where in the file.
        problem: String,
    },
    /// Arrays do not fit each other or the model, or hold values that cannot be used.
    #[error("{0}")]
    Data(String),
    /// A setting is out of range, or does not suit the data.
    #[error("{0}")]
    Setting(String),
    /// The GPU is missing, out of memory or lost.
    #[error("{0}")]
    Device(String),
    /// The loss or the parameters stopped being finite.
    #[error(
        "the loss stopped being finite in epoch {epoch}; lower the learning rate or the penalty weights, \
         and leave normalisation on"
    )]
    Diverged {
        /// The epoch in which it happened, counted from 1.
        epoch: usize,
    },
    /// Training was asked to stop before its last step.
    #[error("training was interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    /// Says which file a problem with data was found in.
    pub(crate) fn in_file(path: &Path) -> impl Fn(Self) -> Self {
        move |error| match error {
            Self::Data(problem) => Self::file(path, problem),
            other => other,
        }
    }

    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }
}

/// Returns the named kind of [`Error`], with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    }};
}
pub(crate) use ensure;
