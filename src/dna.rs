//! Bases, 2-bit batches and minimizer orders. Nothing here does I/O.

mod batch;
mod kmer;
mod pack;
mod params;
mod simple;

pub use batch::{Batch, Packed};
pub(crate) use batch::{LEAD, PADDING, PairFlag, Tail, first_word};
pub(crate) use kmer::{Kmer, LANES, Shape, drop_bases, load_bases, spell_word, with_words};
pub(crate) use pack::is_sequence_byte;
pub use params::MAX_K;
pub(crate) use params::{HASH_32, HASH_64};
pub use params::{Order, Params};
#[cfg(test)]
pub(crate) use simple::is_plainly_simple;
pub(crate) use simple::is_simple;

/// The letter of each 2-bit code.
pub(crate) const LETTERS: [u8; 4] = *b"ACGT";

/// The letters of each packed byte, whose first base is in the high bits.
pub(crate) const QUADS: [[u8; 4]; 256] = {
    let mut quads = [[0; 4]; 256];
    let mut index = 0;
    while index < 1024 {
        quads[index / 4][index % 4] = LETTERS[(index / 4) >> (6 - 2 * (index % 4)) & 3];
        index += 1;
    }
    quads
};

/// The complement of an upper-case base. Any other byte stays as it is.
pub(crate) fn complement(letter: u8) -> u8 {
    match letter {
        b'A' => b'T',
        b'C' => b'G',
        b'G' => b'C',
        b'T' => b'A',
        other => other,
    }
}

/// One SplitMix64 output from this state. It spreads minimizers over bins.
#[inline(always)]
pub(crate) fn mix(state: u64) -> u64 {
    let bits = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}
