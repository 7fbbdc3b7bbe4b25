//! The canonical Huffman codes of a deflate block, as tables that the next bits index.

use super::bits::{BitReader, Irregular};
use crate::simd::Level;

const LONGEST: usize = 15;
const END_OF_BLOCK: usize = 256;
const MOST_LITERALS_AND_LENGTHS: usize = 286;
const MOST_DISTANCES: usize = 30;
/// The order in which a header gives the lengths of the code for code lengths.
const HEADER_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// What a codeword stands for: a literal, a length, a distance less 1, or the end of the block. The
/// two numbers of bits lie where shifts take them without masking.
///
/// ```text
/// | base: 16 | kind: 2 | bits of the code: 6 | bits with the extra ones: 8 |
/// ```
#[derive(Clone, Copy)]
pub(super) struct HuffmanEntry(u32);

impl HuffmanEntry {
    const IS_MATCH: u32 = 1 << 14;
    /// The end of the block, or `UNKNOWN`.
    const IS_RARE: u32 = 1 << 15;
    /// The codeword does not fit the table's index, or there is none.
    const UNKNOWN: Self = Self(Self::IS_RARE);

    fn new(base: usize, extra_bits: usize, kind: u32) -> Self {
        Self((base << 16 | extra_bits) as u32 | kind)
    }

    fn of_literal_or_length(symbol: usize) -> Self {
        match symbol {
            ..END_OF_BLOCK => Self::new(symbol, 0, 0),
            END_OF_BLOCK => Self::new(symbol, 0, Self::IS_RARE),
            257..265 => Self::new(symbol - 254, 0, Self::IS_MATCH),
            265..285 => {
                let extra_bits = (symbol - 261) / 4;
                Self::new(3 + ((4 + (symbol - 261) % 4) << extra_bits), extra_bits, Self::IS_MATCH)
            }
            285 => Self::new(258, 0, Self::IS_MATCH),
            _ => Self::UNKNOWN,
        }
    }

    fn of_distance(symbol: usize) -> Self {
        match symbol {
            ..4 => Self::new(symbol, 0, 0),
            4..MOST_DISTANCES => {
                let extra_bits = symbol / 2 - 1;
                Self::new((2 + symbol % 2) << extra_bits, extra_bits, 0)
            }
            _ => Self::UNKNOWN,
        }
    }

    fn with_code_bits(self, bits: usize) -> Self {
        Self(self.0 + (bits << 8 | bits) as u32)
    }

    /// The entry whose base is the value that it has at these bits.
    fn settled(self, bits: u64) -> Self {
        Self((self.value(bits) as u32) << 16 | self.0 & 0xFFFF)
    }

    /// The bits of the codeword and its extra bits together.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0 & 0xFF
    }

    #[inline(always)]
    pub fn base(self) -> usize {
        (self.0 >> 16) as usize
    }

    /// The literal, the length or the distance that begins with these bits.
    #[inline(always)]
    pub fn value(self, bits: u64) -> usize {
        let with_extra = bits & (1_u64.wrapping_shl(self.0) - 1);
        self.base() + with_extra.wrapping_shr(self.0 >> 8) as usize
    }

    #[inline(always)]
    pub fn is_match(self) -> bool {
        self.0 & Self::IS_MATCH != 0
    }

    #[inline(always)]
    pub fn is_end(self) -> bool {
        self.is_rare() && self.base() == END_OF_BLOCK
    }

    /// Whether it is the end of the block, or unknown.
    #[inline(always)]
    pub fn is_rare(self) -> bool {
        self.0 & Self::IS_RARE != 0
    }
}

/// Decodes one Huffman code. Codewords of up to log2(`SIZE`) bits take one look-up, and `SIZE` is a
/// power of two. With `HAS_EXTRA`, the extra bits count as part of the codeword there, so the base
/// of what is looked up is its value.
pub(super) struct HuffmanTable<const SIZE: usize, const HAS_EXTRA: bool = false> {
    table: [HuffmanEntry; SIZE],
    /// The number of codewords of each length.
    counts: [usize; LONGEST + 1],
    /// All entries, in the order of their codewords.
    entries: Vec<HuffmanEntry>,
}

impl<const SIZE: usize, const HAS_EXTRA: bool> HuffmanTable<SIZE, HAS_EXTRA> {
    fn new() -> Self {
        Self { table: [HuffmanEntry::UNKNOWN; SIZE], counts: [0; LONGEST + 1], entries: Vec::new() }
    }

    /// Like zlib, takes complete codes, and those with no symbol or with one of one bit. Returns
    /// whether the code is complete.
    fn set(
        &mut self,
        lengths: &[u8],
        entry_of: fn(usize) -> HuffmanEntry,
    ) -> Result<bool, Irregular> {
        self.counts.fill(0);
        lengths.iter().for_each(|&length| self.counts[usize::from(length)] += 1);
        let used = lengths.len() - std::mem::take(&mut self.counts[0]);
        let filled = self.counts.iter().fold(0, |filled, count| 2 * filled + count);
        let is_complete = filled == 1 << LONGEST;
        if !is_complete && (used > 1 || used != self.counts[1]) {
            return Err(Irregular);
        }
        let mut places = [0; LONGEST + 1];
        (1..=LONGEST).for_each(|bits| places[bits] = places[bits - 1] + self.counts[bits - 1]);
        self.entries.resize(used, HuffmanEntry::UNKNOWN);
        for (symbol, &length) in lengths.iter().enumerate().filter(|(_, length)| **length > 0) {
            let place = &mut places[usize::from(length)];
            self.entries[*place] = entry_of(symbol).with_code_bits(length.into());
            *place += 1;
        }

        // Each further bit doubles the table, and adds the codewords of that length.
        let mut entries = self.entries.iter();
        let mut code = 0_u32;
        self.table[0] = HuffmanEntry::UNKNOWN;
        for bits in 1..=SIZE.ilog2() as usize {
            self.table.copy_within(..1 << (bits - 1), 1 << (bits - 1));
            for &entry in entries.by_ref().take(self.counts[bits]) {
                self.table[(code.reverse_bits() >> (32 - bits)) as usize] = entry;
                code += 1;
            }
            code *= 2;
        }
        if HAS_EXTRA {
            Level::best().run(
                #[inline(always)]
                || self.take_in_extra_bits(),
            );
        }
        Ok(is_complete)
    }

    #[inline(always)]
    fn take_in_extra_bits(&mut self) {
        for (index, entry) in self.table.iter_mut().enumerate() {
            *entry = match entry.bits() <= SIZE.ilog2() {
                true => entry.settled(index as u64),
                false => HuffmanEntry::UNKNOWN,
            };
        }
    }

    /// The entry of the codeword that these bits begin with, or an unknown one if that is long.
    #[inline(always)]
    pub fn look_up(&self, bits: u64) -> HuffmanEntry {
        self.table[bits as usize % SIZE]
    }

    /// Decodes a code of any length, a bit at a time.
    #[cold]
    pub fn search(&self, bits: u64) -> Result<HuffmanEntry, Irregular> {
        let mut shorter = 0;
        let mut rank = 0;
        for (bit, &count) in self.counts[1..].iter().enumerate() {
            rank = 2 * rank + (bits >> bit) as usize % 2;
            if rank < count {
                return match self.entries[shorter + rank] {
                    entry if entry.is_rare() && !entry.is_end() => Err(Irregular),
                    entry if HAS_EXTRA => Ok(entry.settled(bits)),
                    entry => Ok(entry),
                };
            }
            rank -= count;
            shorter += count;
        }
        Err(Irregular)
    }
}

/// The two codes of a block's content, and the code in which its header gives their lengths.
pub(super) struct BlockCodes {
    pub literals_and_lengths: HuffmanTable<2048, true>,
    pub distances: HuffmanTable<1024>,
    code_lengths: HuffmanTable<128>,
}

impl BlockCodes {
    pub fn new() -> Self {
        Self {
            literals_and_lengths: HuffmanTable::new(),
            distances: HuffmanTable::new(),
            code_lengths: HuffmanTable::new(),
        }
    }

    pub fn set_fixed(&mut self) -> Result<(), Irregular> {
        let mut lengths = [8; 288];
        lengths[144..256].fill(9);
        lengths[256..280].fill(7);
        self.set(&lengths, &[5; 32])
    }

    /// Reads the header of a dynamic block, from after its type on.
    pub fn read(&mut self, bits: &mut BitReader) -> Result<(), Irregular> {
        let literals_and_lengths = 257 + bits.take(5);
        let distances = 1 + bits.take(5);
        let mut header_lengths = [0; HEADER_ORDER.len()];
        for &symbol in &HEADER_ORDER[..4 + bits.take(4)] {
            header_lengths[symbol] = bits.take(3) as u8;
        }
        if literals_and_lengths > MOST_LITERALS_AND_LENGTHS
            || distances > MOST_DISTANCES
            || !self.code_lengths.set(&header_lengths, |symbol| HuffmanEntry::new(symbol, 0, 0))?
        {
            return Err(Irregular);
        }

        let mut lengths = [0; MOST_LITERALS_AND_LENGTHS + MOST_DISTANCES];
        let lengths = &mut lengths[..literals_and_lengths + distances];
        let mut at = 0;
        while at < lengths.len() {
            let entry = self.code_lengths.look_up(bits.peek());
            bits.skip(entry.bits() as usize);
            let (length, times) = match entry.value(0) {
                16 => (lengths[at.checked_sub(1).ok_or(Irregular)?], 3 + bits.take(2)),
                17 => (0, 3 + bits.take(3)),
                18 => (0, 11 + bits.take(7)),
                length => (length as u8, 1),
            };
            lengths.get_mut(at..at + times).ok_or(Irregular)?.fill(length);
            at += times;
        }
        if lengths[END_OF_BLOCK] == 0 {
            return Err(Irregular);
        }
        let (first, second) = lengths.split_at(literals_and_lengths);
        self.set(first, second)
    }

    fn set(&mut self, literals_and_lengths: &[u8], distances: &[u8]) -> Result<(), Irregular> {
        self.literals_and_lengths.set(literals_and_lengths, HuffmanEntry::of_literal_or_length)?;
        self.distances.set(distances, HuffmanEntry::of_distance).map(drop)
    }
}
