//! Reads a file's bits from any position on, the lowest of each byte first, as deflate packs them.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// The bytes that are read at a time.
const BUFFER: usize = 1 << 17;
/// The bytes that `BitReader::fill` leaves ahead. The header of any block is shorter.
pub(super) const MARGIN: usize = 1 << 10;

/// Anything that the sequential decoder has to judge: damage, an unusual form, a failed read.
#[derive(Debug)]
pub(super) struct Irregular;

/// A buffered position in a file, in bits. Only `fill` reads from the file.
pub(super) struct BitReader<'a> {
    file: &'a File,
    /// The file's size in bytes.
    size: u64,
    /// The file's bytes from `offset` on, and zeros past the file's end.
    buffer: Vec<u8>,
    offset: u64,
    /// The next bit of `buffer`.
    at: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(file: &'a File, size: u64) -> Self {
        Self { file, size, buffer: Vec::new(), offset: 0, at: 0 }
    }

    /// The next bit of the file.
    pub fn position(&self) -> u64 {
        8 * self.offset + self.at as u64
    }

    pub fn seek(&mut self, position: u64) {
        if !(self.offset..self.offset + self.buffer.len() as u64).contains(&(position / 8)) {
            self.buffer.clear();
            self.offset = position / 8;
        }
        self.at = (position - 8 * self.offset) as usize;
    }

    /// Fails if any of the zeros past the file's end have been taken.
    pub fn check(&self) -> Result<(), Irregular> {
        if self.position() <= 8 * self.size { Ok(()) } else { Err(Irregular) }
    }

    /// Makes sure of a margin of bytes ahead.
    pub fn fill(&mut self) -> Result<(), Irregular> {
        self.check()?;
        if self.at / 8 + MARGIN <= self.buffer.len() {
            return Ok(());
        }
        self.offset += (self.at / 8) as u64;
        self.at %= 8;
        let present = (self.size - self.offset).min(BUFFER as u64) as usize;
        self.buffer.resize(present + MARGIN * usize::from(present < BUFFER), 0);
        self.buffer[present..].fill(0);
        self.file.read_exact_at(&mut self.buffer[..present], self.offset).map_err(|_| {
            self.buffer.clear();
            Irregular
        })
    }

    /// The bytes from the one that holds the next bit on.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.at / 8..]
    }

    /// The next 57 bits or more, which must lie within the margin.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        word(&self.buffer, self.at / 8) >> (self.at % 8)
    }

    #[inline(always)]
    pub fn skip(&mut self, bits: usize) {
        self.at += bits;
    }

    #[inline(always)]
    pub fn take(&mut self, bits: usize) -> usize {
        let value = self.peek() & ((1 << bits) - 1);
        self.skip(bits);
        value as usize
    }

    pub fn skip_to_byte(&mut self) {
        self.at = self.at.next_multiple_of(8);
    }

    /// A faster reader of the bits ahead. The caller then has this one `catch_up` with it.
    #[inline(always)]
    pub fn bit_buffer(&self) -> BitBuffer<'_> {
        let mut bit_buffer = BitBuffer { bytes: self.ahead(), bits: 0, count: 0 };
        bit_buffer.refill();
        bit_buffer.skip(self.at as u32 % 8);
        bit_buffer
    }

    /// Moves to where a `BitBuffer` has these bits `left`.
    pub fn catch_up(&mut self, left: usize) {
        self.at = 8 * self.buffer.len() - left;
    }
}

/// The next bits in one machine word, which is refilled without a branch on their number.
pub(super) struct BitBuffer<'a> {
    /// The bytes that follow the low `count` of `bits`.
    bytes: &'a [u8],
    bits: u64,
    count: u32,
}

impl BitBuffer<'_> {
    /// Fills the word, of which 56 bits or more then count, or returns false.
    #[inline(always)]
    pub fn refill(&mut self) -> bool {
        let Some(bytes) = self.bytes.first_chunk() else { return false };
        self.bits |= u64::from_le_bytes(*bytes).wrapping_shl(self.count);
        self.bytes = &self.bytes[!self.count as usize / 8 % 8..];
        self.count |= 56;
        true
    }

    #[inline(always)]
    pub fn peek(&self) -> u64 {
        self.bits
    }

    #[inline(always)]
    pub fn skip(&mut self, bits: u32) {
        self.bits = self.bits.wrapping_shr(bits);
        self.count -= bits;
    }

    /// The bits that have not been skipped.
    #[inline(always)]
    pub fn left(&self) -> usize {
        8 * self.bytes.len() + self.count as usize
    }
}

/// The little-endian word that begins at a byte.
#[inline(always)]
pub(super) fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("8 bytes"))
}
