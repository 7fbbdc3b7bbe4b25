//! The faults of gzip data, and their messages.

use std::io;

/// What is wrong with a gzip file. It travels inside an `io::Error`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(in crate::input) enum Fault {
    #[error("the gzip data is truncated")]
    Truncated,
    #[error("the gzip data is corrupt: a header is invalid")]
    Header,
    #[error("the gzip data is corrupt: it cannot be decompressed")]
    Deflate,
    #[error("the gzip data is corrupt: it does not match its checksum")]
    Checksum,
    #[error("other data follows after the end of the gzip data; was a plain file appended?")]
    DataAfter,
    /// A fault that comes after all content. A BGZF file that was cut between blocks shows in no
    /// other way.
    #[error("the BGZF end block is missing, so the file is truncated")]
    NoEndBlock {
        /// The bytes of content in the last block.
        last_size: u64,
    },
}

impl Fault {
    pub fn of(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}
