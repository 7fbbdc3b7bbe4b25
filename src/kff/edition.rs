//! The editions of superk's tables, and the messages for one that is not as superk wrote it.

use super::frame::TableFrame;

/// What is wrong with a table of version 1 or 2 whose k-mers show that its head has changed.
pub(crate) const MISFIT: &str = "its k-mers do not fit the k and the strands that it declares";
pub(super) const WRONG_HEAD: &str = "its header and variables are not those that superk wrote";
pub(super) const WRONG_TAIL: &str =
    "its checksums, index and footer are not those that superk wrote";

/// Who wrote a KFF file, and in which format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edition {
    /// Another tool's file, or a file of super-k-mers.
    Other,
    /// A table of version 1 or 2.
    Unpaged,
    /// A table of version 3.
    Paged(TableFrame),
}

/// What the bytes so far show of a file's [`Edition`].
#[derive(Clone, Copy)]
pub(super) enum Evidence {
    /// No section of blocks has begun.
    None,
    /// There is one section of blocks so far. Only the ending tells versions 1 and 2 from other files.
    OneSection {
        frame: TableFrame,
        entries: u64,
        has_unpaged_head: bool,
    },
    Paged {
        frame: TableFrame,
        entries: u64,
    },
    Unpaged,
    Other,
}
