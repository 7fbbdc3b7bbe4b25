//! Letters to 2-bit codes and a mask of breaks, 64 at a time.

use super::letters::{LETTERS, QUADS};
use crate::simd::Level;

/// Whether a sequence may hold this byte: a base, or something that breaks the sequence.
#[inline(always)]
pub(crate) fn is_sequence_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte == b'.') | (byte == b'-') | (byte == b'*')
}

/// Packs `letters`, a multiple of 64, and rewrites them with `ACGT` and, for breaks, `N`.
///
/// A packed byte holds four bases, the first in its high bits, and code 0 at a break. Bit i of
/// word j of `breaks` stands for letter 64j + i. Returns whether every byte was allowed.
pub(super) fn pack(
    level: Level,
    letters: &mut [u8],
    packed: &mut [u8],
    breaks: &mut [u64],
) -> bool {
    let (letters, packed) = (letters.as_chunks_mut().0, packed.as_chunks_mut().0);
    #[cfg(target_arch = "x86_64")]
    if level.has_avx2() {
        // SAFETY: the level proves that the processor has AVX2.
        return unsafe { pack_avx2(letters, packed, breaks) };
    }
    level.run(|| pack_portable(letters, packed, breaks))
}

/// Replaces `letters` with those that `pack` leaves.
pub(crate) fn unpack(packed: &[u8], breaks: &[u64], letters: &mut Vec<u8>) {
    letters.resize(4 * packed.len(), 0);
    for (quad, &byte) in letters.as_chunks_mut().0.iter_mut().zip(packed) {
        *quad = QUADS[usize::from(byte)];
    }
    for (letters, &(mut breaks)) in letters.as_chunks_mut::<64>().0.iter_mut().zip(breaks) {
        while breaks != 0 {
            letters[breaks.trailing_zeros() as usize] = b'N';
            breaks &= breaks - 1;
        }
    }
}

fn pack_portable(letters: &mut [[u8; 64]], packed: &mut [[u8; 16]], breaks: &mut [u64]) -> bool {
    let mut allowed = true;
    for ((letters, packed), breaks) in letters.iter_mut().zip(packed).zip(breaks) {
        (*packed, *breaks) = ([0; 16], 0);
        for (index, letter) in letters.iter_mut().enumerate() {
            allowed &= is_sequence_byte(*letter);
            let is_base = matches!(*letter | 0x20, b'a' | b'c' | b'g' | b't' | b'u');
            let code = ((*letter >> 1 ^ *letter >> 2) & 3) * u8::from(is_base);
            packed[index / 4] |= code << (6 - 2 * (index % 4));
            *breaks |= u64::from(!is_base) << index;
            *letter = if is_base { LETTERS[usize::from(code)] } else { b'N' };
        }
    }
    allowed
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn pack_avx2(letters: &mut [[u8; 64]], packed: &mut [[u8; 16]], breaks: &mut [u64]) -> bool {
    use bytemuck::cast;
    use std::arch::x86_64::*;

    let table = |entries: &[u8; 16]| -> __m256i { cast([*entries; 2]) };
    let all = |byte: u8| _mm256_set1_epi8(byte as i8);
    // These letters differ in their low four bits, which index the tables.
    let plain_letters = table(b"\xffA\0CT\0\0G\0\0\0\0\0\0N\0");
    let base_letters = table(b"\0a\0ctu\0g\0\0\0\0\0\0\0\0");
    let base_codes = table(&[0, 0, 0, 1, 3, 3, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0]);
    let marks = table(b"\xff\0\0\0\0\0\0\0\0\0*\0\0-.\0");
    let letters_of_codes = table(b"ACGT\0\0\0\0\0\0\0\0\0\0\0\0");
    let is_in = |table, bytes| _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes);
    let mut allowed = all(0xff);
    for ((letters, packed), breaks) in letters.iter_mut().zip(packed).zip(breaks) {
        let mut vectors: [__m256i; 2] = cast(*letters);
        let are_plain =
            _mm256_and_si256(is_in(plain_letters, vectors[0]), is_in(plain_letters, vectors[1]));
        // Reads seldom have other letters than `ACGTN`.
        if _mm256_movemask_epi8(are_plain) != -1 {
            for bytes in &mut vectors {
                let lower = _mm256_or_si256(*bytes, all(0x20));
                let is_base = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(base_letters, *bytes), lower);
                let from_a = _mm256_sub_epi8(lower, all(b'a'));
                let is_letter = _mm256_cmpeq_epi8(_mm256_min_epu8(from_a, all(25)), from_a);
                allowed =
                    _mm256_and_si256(allowed, _mm256_or_si256(is_letter, is_in(marks, *bytes)));
                let codes = _mm256_shuffle_epi8(base_codes, *bytes);
                let bases = _mm256_shuffle_epi8(letters_of_codes, codes);
                *bytes = _mm256_blendv_epi8(all(b'N'), bases, is_base);
            }
            *letters = cast(vectors);
        }
        let mut quads = [all(0); 2];
        *breaks = 0;
        for (index, &bytes) in vectors.iter().enumerate() {
            let is_break = _mm256_cmpeq_epi8(bytes, all(b'N'));
            *breaks |= u64::from(_mm256_movemask_epi8(is_break) as u32) << (32 * index);
            let codes = _mm256_shuffle_epi8(base_codes, bytes);
            let pairs = _mm256_maddubs_epi16(codes, _mm256_set1_epi16(0x0104));
            quads[index] = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x0001_0010));
        }
        // Narrowing works within 128-bit lanes, so the groups of four bytes need reordering.
        let words = _mm256_packus_epi32(quads[0], quads[1]);
        let bytes = _mm256_packus_epi16(words, words);
        let in_order =
            _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0));
        *packed = cast(_mm256_castsi256_si128(in_order));
    }
    _mm256_movemask_epi8(allowed) == -1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_packs_every_byte_at_every_place() {
        for level in Level::available() {
            let cases = (0..=255).flat_map(|byte| (0..64).map(move |at| (byte, at)));
            for ((byte, at), other) in cases.flat_map(|case| [(case, b'a'), (case, b'A')]) {
                let (mut letters, mut packed, mut breaks) = ([other; 64], [9; 16], [9]);
                letters[at] = byte;
                let allowed = pack(level, &mut letters, &mut packed, &mut breaks);

                let context = format!("{level}, byte {byte} at {at}");
                let expected = byte.is_ascii_alphabetic() || b".-*".contains(&byte);
                assert_eq!(allowed, expected, "{context}");
                let code = b"AaCcGgTtUu".iter().position(|&base| base == byte);
                let code = code.map(|index| (index / 2).min(3));
                let mut expected = [b'A'; 64];
                expected[at] = code.map_or(b'N', |code| LETTERS[code]);
                assert_eq!(letters, expected, "{context}");
                let bits = (code.unwrap_or(0) as u128) << (126 - 2 * at);
                assert_eq!(u128::from_be_bytes(packed), bits, "{context}");
                assert_eq!(breaks[0], u64::from(code.is_none()) << at, "{context}");
            }
        }
    }
}
