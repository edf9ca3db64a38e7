//! The one error type.

use crate::{Message, Setting, message};
use std::path::{Path, PathBuf};

/// What went wrong, in words that name the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.message())]
pub enum Error {
    /// A file could not be opened, read or written.
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// A file's content is wrong.
    Content {
        /// The file.
        path: PathBuf,
        /// The line, from 1, where there is one to blame.
        line: Option<usize>,
        /// The cause and the remedy.
        message: Message,
    },
    /// The request cannot be met.
    Invalid(Message),
    /// The observer stopped the work before there was any result to keep.
    Interrupted,
}

/// A value or an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(message: impl Into<Message>) -> Self {
        Self::Invalid(message.into())
    }

    pub(crate) fn io(path: &Path, source: std::io::Error) -> Self {
        Self::Io { path: path.into(), source }
    }

    pub(crate) fn content(path: &Path, line: Option<usize>, message: impl Into<Message>) -> Self {
        Self::Content { path: path.into(), line, message: message.into() }
    }

    /// The whole text, with the file and the line, and the settings that it mentions.
    pub fn message(&self) -> Message {
        match self {
            Self::Io { path, source } => format!("{}: {source}", path.display()).into(),
            Self::Content { path, line, message } => {
                let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
                message![format!("{}{line}: ", path.display()), message.clone()]
            }
            Self::Invalid(message) => message.clone(),
            Self::Interrupted => "interrupted before there was a result".into(),
        }
    }

    /// The text as a front end shows it; see [`Message::spelled`].
    pub fn spelled(&self, spell: impl Fn(Setting, Option<&str>) -> String) -> String {
        self.message().spelled(spell)
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        error.message()
    }
}
