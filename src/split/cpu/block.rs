//! The size of the blocks that the CPU splits at a time, and the alignment of their arrays.

use crate::dna::MAX_K;

/// The k-mers of a block.
pub(super) const BLOCK: usize = 2048;
/// A block's m-mers, and room for a pass to read past them.
pub(super) const ROOM: usize = BLOCK + 2 * MAX_K;

/// On a cache line of its own, so that no store straddles two.
#[repr(align(64))]
pub(super) struct Aligned<T>(pub T);
