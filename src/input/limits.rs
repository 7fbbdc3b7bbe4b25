//! The largest records that any parser accepts.

/// The most bytes in a header.
pub(super) const MAX_HEADER: usize = 1 << 20;
/// The most bases in a FASTQ or BAM read.
pub(super) const MAX_READ: usize = 1 << 28;
