//! What can go wrong, and how it is worded.

use std::fmt;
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
    Setting(SettingError),
    /// The GPU is missing, cannot take the job, or was lost.
    #[error("{0}")]
    Device(String),
    /// The computer or the GPU has too little memory for the job.
    #[error("{0}")]
    OutOfMemory(String),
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

/// What is wrong with a setting. The setting's name is kept apart from the text, so that a command line or another
/// language can spell it in its own way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SettingError {
    /// The setting to change, such as `smooth`, where there is one. Those of training are fields of
    /// [`Settings`](crate::Settings).
    pub name: Option<&'static str>,
    /// The cause and the cure.
    pub problem: String,
}

impl fmt::Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)?;
        self.name.map_or(Ok(()), |name| write!(f, " (the setting `{name}`)"))
    }
}

impl Error {
    pub(crate) fn setting(name: impl Into<Option<&'static str>>, problem: impl ToString) -> Self {
        Self::Setting(SettingError { name: name.into(), problem: problem.to_string() })
    }

    /// Says which setting a problem was found in, unless the error already names another.
    pub(crate) fn in_setting(name: &'static str) -> impl Fn(Self) -> Self {
        move |error| match error {
            Self::Setting(SettingError { name: None, problem }) => Self::setting(name, problem),
            other => other,
        }
    }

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
/// `Setting` is followed by the setting's name in brackets, or by `(None)`.
macro_rules! ensure {
    ($condition:expr, Setting($name:expr), $($message:tt)+) => {
        ensure!($condition, or $crate::Error::setting($name, format!($($message)+)))
    };
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        ensure!($condition, or $crate::Error::$kind(format!($($message)+)))
    };
    ($condition:expr, or $error:expr) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($error);
        }
    }};
}
pub(crate) use ensure;
