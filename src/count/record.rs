//! The record of a fixed size in which k-mers wait to be counted. `kernels/record.cuh` has the
//! same layout.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};

use crate::dna::{Kmer, high_bases, load_bases, mix, mix_all};
use crate::gpu::constant;

const LENGTH_BITS: u32 = constant!("record.cuh", LENGTH_BITS = 6) as u32;
pub(super) const COLUMN_BITS: u32 = constant!("record.cuh", COLUMN_BITS = 3) as u32;
pub(super) const GROUP_BITS: u32 = constant!("record.cuh", GROUP_BITS = 23) as u32;

/// A super-k-mer or a part of one, or else a single k-mer with a weight. The k-mers of one *group*
/// are counted in one hash table.
///
/// ```text
/// | bases, from the high bits of the first word on  | group: 23 | column: 3 | k-mers: 6 |
/// | one k-mer                       | weight: 32    | group: 23 | column: 3 | 0         |
/// ```
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Record<const W: usize>([[u64; W]; 2]);

/// The group and the column of a record, in their places.
#[derive(Clone, Copy)]
pub(super) struct Tag(u64);

impl Tag {
    /// The top bits of `hash` are the group.
    #[inline(always)]
    pub fn new(hash: u64, column: usize) -> Self {
        Self((hash >> (64 - GROUP_BITS) << COLUMN_BITS | column as u64) << LENGTH_BITS)
    }

    /// The tag that the CPU gives the k-mers with this minimizer.
    #[inline(always)]
    pub fn of_minimizer(minimizer: u64, column: usize) -> Self {
        Self::new(minimizer.wrapping_mul(0x9E37_79B9_7F4A_7C15), column)
    }
}

impl<const W: usize> Record<W> {
    /// The most k-mers in a record.
    pub fn longest(k: usize) -> usize {
        (64 * W - 16 + 1 - k).min((1 << LENGTH_BITS) - 1)
    }

    /// A k-mer that counts `weight` times.
    pub fn weighted(kmer: Kmer<W>, weight: u32, tag: Tag) -> Self {
        let mut words = [kmer, [0; W]];
        words[1][W - 1] = u64::from(weight) << 32 | tag.0;
        Self(words)
    }

    /// A k-mer that the level with this salt leaves to the next.
    pub fn deferred(kmer: Kmer<W>, weight: u32, column: usize, salt: u64) -> Self {
        Self::weighted(kmer, weight, Tag::new(mix_all(kmer, salt), column))
    }

    pub fn bases(&self) -> [[u64; W]; 2] {
        self.0
    }

    #[inline(always)]
    pub fn group(&self) -> usize {
        (self.0[1][W - 1] as u32 >> (COLUMN_BITS + LENGTH_BITS)) as usize
    }

    #[inline(always)]
    pub fn column(&self) -> u8 {
        (self.0[1][W - 1] >> LENGTH_BITS) as u8 % (1 << COLUMN_BITS)
    }

    /// The number of k-mers, and the weight of each.
    #[inline(always)]
    pub fn content(&self) -> (usize, u32) {
        match self.0[1][W - 1] % (1 << LENGTH_BITS) {
            0 => (1, (self.0[1][W - 1] >> 32) as u32),
            kmers => (kmers as usize, 1),
        }
    }
}

/// For each number of k-mers, the bits that their bases take in a record.
pub(super) struct RecordMasks<const W: usize>([[[u64; W]; 2]; 1 << LENGTH_BITS]);

impl<const W: usize> RecordMasks<W> {
    pub fn new(k: usize) -> Self {
        let mask = |kmers| from_fn(|half| from_fn(|at| high_bases(kmers + k - 1, half * W + at)));
        Self(from_fn(mask))
    }

    /// The record of consecutive k-mers from a position of a batch.
    #[inline(always)]
    pub fn record(&self, packed: &[u8], start: usize, kmers: usize, tag: Tag) -> Record<W> {
        let mut words = [[0; W]; 2];
        load_bases(packed, start, 64 * W, words.as_flattened_mut());
        let mask = self.0[kmers % self.0.len()].as_flattened();
        words.as_flattened_mut().iter_mut().zip(mask).for_each(|(word, mask)| *word &= mask);
        words[1][W - 1] |= tag.0 | kmers as u64;
        Record(words)
    }
}

/// The seed of the hash by which a level groups the k-mers that it defers. The first is level 0.
pub(super) fn salt(level: usize) -> u64 {
    mix(level as u64)
}
