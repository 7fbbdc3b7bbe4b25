//! Finds what looks like the start of a dynamic block. One in some thousands is none.

use super::bits::{Bits, Regular, word};
use super::codes::Codes;

/// The bits that are sieved at once. The 13 bits of the last one's first fields fit a word too.
const STEP: usize = 40;
/// The bits of a header before the lengths of its code for code lengths.
const FIELDS: usize = 17;
/// A code is complete if this is the sum of it over 2^length.
const WHOLE: u32 = 128;

/// That sum for four lengths of 3 bits each.
static SHARES: [u16; 1 << 12] = {
    let mut shares = [0; 1 << 12];
    let mut lengths = 1;
    while lengths < shares.len() {
        let first = lengths % 8;
        shares[lengths] = shares[lengths / 8] + if first > 0 { WHOLE as u16 >> first } else { 0 };
        lengths += 1;
    }
    shares
};

/// The first such bit from the position on, which is that of a byte, and before `end`.
pub(super) fn dynamic_block(bits: &mut Bits, end: u64, codes: &mut Codes) -> Regular<Option<u64>> {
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

#[inline(always)]
fn has_complete_code(bytes: &[u8], start: usize) -> bool {
    let from = |bit: usize| word(bytes, bit / 8) >> (bit % 8);
    let count = 4 + from(start + FIELDS - 4) % 16;
    let lengths = from(start + FIELDS) & ((1 << (3 * count)) - 1);
    let shares = (0..5).map(|four| SHARES[(lengths >> (12 * four)) as usize % SHARES.len()]);
    shares.map(u32::from).sum::<u32>() == WHOLE
}
