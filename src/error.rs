//! The one error type of the library and the command.

use std::{fmt, io};

/// Why superk stopped. The message is complete: it names the file, the place and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The parameters make no sense, alone or together.
    #[error("{0}")]
    Usage(String),
    /// A file's content is not what its format allows.
    #[error("{file}: {cause}")]
    #[non_exhaustive]
    Input {
        /// The file's name as it was given.
        file: String,
        /// The line or record, and what is wrong there.
        cause: String,
    },
    /// A file could not be opened, read, decompressed or written.
    #[error("{file}: {cause}")]
    #[non_exhaustive]
    Io {
        /// The file's name as it was given.
        file: String,
        /// What the system or the decompressor reported.
        cause: io::Error,
    },
    /// There is no usable GPU, or it failed.
    #[error("{0}")]
    Device(String),
    /// The work does not fit the memory that there is, or that is allowed.
    #[error("{0}")]
    OutOfMemory(String),
    /// The system refused to start threads.
    #[error("cannot start {threads} threads: {cause}")]
    #[non_exhaustive]
    Threads {
        /// How many were asked for.
        threads: usize,
        /// What the system reported.
        cause: String,
    },
    /// The caller asked for the work to stop.
    #[error("cancelled")]
    Cancelled,
    /// A result failed superk's own check: the hardware or superk is at fault.
    #[error("{0}")]
    Internal(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn input(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::Input { file: file.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// Attaches a file's name to an I/O error.
pub(crate) trait InFile<T> {
    fn in_file(self, file: impl fmt::Display) -> Result<T>;
}

impl<T> InFile<T> for io::Result<T> {
    fn in_file(self, file: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::Io { file: file.to_string(), cause })
    }
}
