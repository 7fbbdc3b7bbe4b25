//! The record of a fixed size in which k-mers wait to be counted. `kernels/record.cuh` has the
//! same layout.

use bytemuck::{Pod, Zeroable};

use crate::dna::{Kmer, load_bases, mix};

const LENGTH_BITS: u32 = 6;
pub(super) const GROUP_BITS: u32 = 26;

/// A super-k-mer or a part of one, or else a single k-mer with a weight. The k-mers of one *group*
/// are counted in one hash table.
///
/// ```text
/// | bases, from the high bits of the first word on  | group: 26 | k-mers: 6 |
/// | one k-mer                       | weight: 32    | group: 26 | 0         |
/// ```
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Record<const W: usize>([[u64; W]; 2]);

impl<const W: usize> Record<W> {
    /// The most k-mers in a record.
    pub fn longest(k: usize) -> usize {
        (64 * W - 16 + 1 - k).min((1 << LENGTH_BITS) - 1)
    }

    /// Consecutive k-mers from a position of a batch. The top bits of `hash` are their group.
    #[inline(always)]
    pub fn run(packed: &[u8], start: usize, k: usize, kmers: usize, hash: u64) -> Self {
        let mut words = [[0; W]; 2];
        load_bases(packed, start, kmers + k - 1, words.as_flattened_mut());
        words[1][W - 1] |= hash >> (64 - GROUP_BITS) << LENGTH_BITS | kmers as u64;
        Self(words)
    }

    /// A k-mer that counts `weight` times. The top bits of `hash` are its group.
    pub fn weighted(kmer: Kmer<W>, weight: u32, hash: u64) -> Self {
        let mut words = [kmer, [0; W]];
        words[1][W - 1] = u64::from(weight) << 32 | hash >> (64 - GROUP_BITS) << LENGTH_BITS;
        Self(words)
    }

    /// A k-mer that the pass with this salt leaves to the next.
    pub fn deferred(kmer: Kmer<W>, weight: u32, salt: u64) -> Self {
        Self::weighted(kmer, weight, kmer.iter().fold(salt, |hash, word| mix(hash ^ word)))
    }

    pub fn bases(&self) -> [[u64; W]; 2] {
        self.0
    }

    #[inline(always)]
    pub fn group(&self) -> usize {
        (self.0[1][W - 1] as u32 >> LENGTH_BITS) as usize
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

/// The seed of the hash by which a pass groups the k-mers that it defers. The first pass is number 0.
pub(super) fn salt(pass: usize) -> u64 {
    mix(pass as u64)
}
