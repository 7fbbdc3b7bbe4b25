//! The K-mer File Format, version 1.
//!
//! Integers are big-endian. A block's bases are packed four a byte, with the padding in the high
//! bits of the first byte.

mod checksum;
mod reader;
#[cfg(test)]
pub(crate) mod sample;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use checksum::{Checksum, WRONG_CHECKSUM};
pub(crate) use reader::{Block, Reader};
pub(crate) use writer::*;

/// A file begins and ends with this.
pub(crate) const MAGIC: &[u8] = b"KFF";
/// A=0, C=1, G=2, T=3.
const ENCODING: u8 = 0x1B;
