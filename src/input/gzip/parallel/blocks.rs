//! Decodes whole blocks from any block's start, through the ends of members.

use super::bits::{BitReader, Irregular};
use super::find;
use super::huffman::BlockCodes;
use super::sizes::ParallelSizes;
use super::symbols::Symbols;
use crate::input::gzip::{Fault, MemberKind, read_header};
use crate::kff::Checksum;

const STORED: usize = 0;
const FIXED: usize = 1;
const DYNAMIC: usize = 2;

/// Why decoding has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StopReason {
    /// Decoding has reached a block that the finder of a later chunk would take.
    Reached,
    /// There are enough symbols for a part, so any block is a place to stop.
    Full,
    /// The sequential decoder has to read the next block.
    Irregular,
    /// A member has ended that no regular one follows, as at the file's end.
    LastMember,
}

/// The end of a gzip member among the decoded symbols.
#[derive(Clone, Copy)]
pub(super) struct MemberEnd {
    /// The number of symbols before the end.
    pub at: usize,
    /// What the member's trailer claims, with the length modulo 2^32.
    pub trailer: Checksum,
    /// The dialect of the next member, if a regular one follows.
    pub next: Option<MemberKind>,
}

/// A thread's decoder, with the result of its last `decode`.
pub(super) struct BlockDecoder<'a> {
    pub symbols: Symbols,
    pub member_ends: Vec<MemberEnd>,
    pub stop: StopReason,
    bits: BitReader<'a>,
    codes: Box<BlockCodes>,
    sizes: ParallelSizes,
}

impl<'a> BlockDecoder<'a> {
    pub fn new(bits: BitReader<'a>, sizes: ParallelSizes) -> Self {
        Self {
            symbols: Symbols::new(sizes.most_symbols),
            member_ends: Vec::new(),
            stop: StopReason::Reached,
            bits,
            codes: Box::new(BlockCodes::new()),
            sizes,
        }
    }

    /// The bit at which decoding has stopped.
    pub fn end(&self) -> u64 {
        self.bits.position()
    }

    /// The first bit in this range, which begins with a byte, at which a block seems to begin.
    pub fn guess_start(&mut self, start: u64, end: u64) -> Option<u64> {
        self.bits.seek(start);
        find::dynamic_block(&mut self.bits, end, &mut self.codes).ok()?
    }

    /// Decodes from the block at `start`, after a window of this many bytes, and up to the first
    /// dynamic block from `goal` on.
    pub fn decode(&mut self, start: u64, window: usize, goal: u64) {
        self.bits.seek(start);
        self.symbols.clear(window);
        self.member_ends.clear();
        self.stop = loop {
            let block = self.bits.position();
            let len = self.symbols.len();
            match self.next_block(start, goal) {
                Ok(None) => {}
                Ok(Some(stop)) => break stop,
                Err(Irregular) => {
                    self.bits.seek(block);
                    self.symbols.truncate(len);
                    break StopReason::Irregular;
                }
            }
        };
    }

    fn next_block(&mut self, start: u64, goal: u64) -> Result<Option<StopReason>, Irregular> {
        self.bits.fill()?;
        let kind = self.bits.peek() as usize / 2 % 4;
        let position = self.bits.position();
        if position >= goal && kind == DYNAMIC {
            return Ok(Some(StopReason::Reached));
        }
        let packed = (position - start) as usize / 8;
        if self.symbols.len().max(packed) >= self.sizes.full {
            return Ok(Some(StopReason::Full));
        }
        let is_last = self.bits.take(3) % 2 == 1;
        match kind {
            STORED => self.copy_stored()?,
            FIXED => self.codes.set_fixed()?,
            DYNAMIC => self.codes.read(&mut self.bits)?,
            _ => return Err(Irregular),
        }
        if kind != STORED {
            self.symbols.push_block(&mut self.bits, &self.codes)?;
        }
        self.bits.fill()?;
        if is_last { self.end_member() } else { Ok(None) }
    }

    fn copy_stored(&mut self) -> Result<(), Irregular> {
        self.bits.skip_to_byte();
        let mut left = self.bits.take(16);
        if self.bits.take(16) != left ^ 0xFFFF {
            return Err(Irregular);
        }
        while left > 0 {
            self.bits.fill()?;
            let count = left.min(self.bits.ahead().len());
            self.symbols.push_bytes(&self.bits.ahead()[..count])?;
            self.bits.skip(8 * count);
            left -= count;
        }
        Ok(())
    }

    /// Reads the trailer, and the next header if there is a regular one.
    fn end_member(&mut self) -> Result<Option<StopReason>, Irregular> {
        self.bits.skip_to_byte();
        let crc32 = self.bits.take(32) as u32;
        let length = self.bits.take(32) as u64;
        self.bits.check()?;
        let after_trailer = self.bits.position();
        let next = begin_member(&mut self.bits).ok();
        let trailer = Checksum { crc32, length };
        self.member_ends.push(MemberEnd { at: self.symbols.len(), trailer, next });
        self.symbols.begin_member();
        if next.is_none() {
            self.bits.seek(after_trailer);
        }
        Ok(next.is_none().then_some(StopReason::LastMember))
    }
}

/// Reads the header at the position, which is that of a byte.
pub(super) fn begin_member(bits: &mut BitReader) -> Result<MemberKind, Irregular> {
    bits.fill()?;
    let mut ahead = bits.ahead();
    let kind = read_header(&mut ahead, Fault::Header).map_err(|_| Irregular)?;
    bits.skip(8 * (bits.ahead().len() - ahead.len()));
    bits.check().map(|()| kind)
}
