//! The block finder: looks for the header of a dynamic block at every bit. One find in some
//! thousands is a false positive.

use super::bits::{BitReader, Irregular, word};
use super::huffman::BlockCodes;

/// The positions that are tested at once. The first 13 bits of a header at the last fit a word too.
const STEP: usize = 40;
/// The bits of a header before the lengths of its code for code lengths.
const FIELDS: usize = 17;
/// A code is complete if its Kraft sum, that of 2^-length over its codewords, is 1. Sums are scaled
/// by this.
const KRAFT_ONE: u32 = 128;

/// The Kraft sum of any four lengths of 3 bits each.
static KRAFT_SUMS: [u16; 1 << 12] = {
    let mut sums = [0; 1 << 12];
    let mut lengths = 1;
    while lengths < sums.len() {
        let first = lengths % 8;
        sums[lengths] = sums[lengths / 8] + if first > 0 { KRAFT_ONE as u16 >> first } else { 0 };
        lengths += 1;
    }
    sums
};

/// The first bit before `end` at which a dynamic block seems to begin. `bits` is at a whole byte.
pub(super) fn dynamic_block(
    bits: &mut BitReader,
    end: u64,
    codes: &mut BlockCodes,
) -> Result<Option<u64>, Irregular> {
    for first in (bits.position()..end).step_by(STEP) {
        bits.seek(first);
        bits.fill()?;
        let mut candidates = with_valid_fields(bits.peek());
        while candidates != 0 {
            let offset = candidates.trailing_zeros() as usize;
            candidates &= candidates - 1;
            if has_complete_code(bits.ahead(), offset) {
                bits.skip(offset + 3);
                let is_valid = codes.read(bits).is_ok();
                bits.seek(first);
                if is_valid {
                    return Ok(Some(first + offset as u64).filter(|&start| start < end));
                }
            }
        }
    }
    Ok(None)
}

/// Marks the bits that are followed by the dynamic type, and by two numbers of codes below 30.
#[inline(always)]
fn with_valid_fields(bits: u64) -> u64 {
    let four_ones = bits & bits >> 1 & bits >> 2 & bits >> 3;
    let is_dynamic = !(bits >> 1) & bits >> 2;
    is_dynamic & !(four_ones >> 4) & !(four_ones >> 9) & ((1 << STEP) - 1)
}

/// Whether a header at the bit `start` has a complete code for its code lengths.
#[inline(always)]
fn has_complete_code(bytes: &[u8], start: usize) -> bool {
    let from = |bit: usize| word(bytes, bit / 8) >> (bit % 8);
    let count = 4 + from(start + FIELDS - 4) % 16;
    let lengths = from(start + FIELDS) & ((1 << (3 * count)) - 1);
    let sums = (0..5).map(|four| KRAFT_SUMS[(lengths >> (12 * four)) as usize % KRAFT_SUMS.len()]);
    sums.map(u32::from).sum::<u32>() == KRAFT_ONE
}
