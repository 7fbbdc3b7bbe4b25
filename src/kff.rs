//! The K-mer File Format, version 1.
//!
//! Integers are big-endian. A block's bases are packed four a byte, with the padding in the high
//! bits of the first byte.

mod checksum;
mod frame;
mod reader;
#[cfg(test)]
pub(crate) mod sample;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use checksum::{Checksum, WRONG_CHECKSUM};
pub(crate) use frame::{PAGE_SUM_SIZE, PageSums, TableFrame, page_sum};
pub(crate) use reader::{Block, Edition, Reader};
pub(crate) use writer::{BLOCK_KMERS, cut_blocks, pack_block, raw_section, sequences_header};

/// A file begins and ends with this.
pub(crate) const MAGIC: &[u8] = b"KFF";
/// What is wrong with a table of version 1 or 2 whose k-mers show that its head has changed.
pub(crate) const MISFIT: &str = "its k-mers do not fit the k and the strands that it declares";
/// A=0, C=1, G=2, T=3.
const ENCODING: u8 = 0x1B;
