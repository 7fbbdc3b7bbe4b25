//! Tells the k-mers of low complexity, such as those of poly-A and of microsatellites.
//!
//! A k-mer is *simple* if it has at most min(⌊k/2⌋, 15) different 3-mers. Unrelated genomes share
//! such k-mers. `kernels/simple.cuh` has the test for a card.

use std::ops::Range;

use super::batch::Packed;
use super::kmer::{Kmer, drop_bases, load_bases};

/// The 3-mers that lie in a word of 32 bases.
const IN_A_WORD: usize = 30;

/// The most different 3-mers of a simple k-mer.
fn limit(k: usize) -> usize {
    (k / 2).min(15)
}

/// The number of different 3-mers in a k-mer. `word_at` gives the 32 bases from an offset on, and is
/// called with offsets that rise by `IN_A_WORD`.
#[inline(always)]
fn different_3mers(k: usize, mut word_at: impl FnMut(usize) -> u64) -> usize {
    let total = k.saturating_sub(2);
    let mut seen = 0_u64;
    let mut offset = 0;
    while offset < total {
        let word = word_at(offset);
        let count = (total - offset).min(IN_A_WORD) as u64;
        // A fixed number of steps lets the compiler use vector registers.
        for place in 0..32_u64 {
            seen |= u64::from(place < count) << (word << (2 * place) >> 58);
        }
        offset += IN_A_WORD;
    }
    seen.count_ones() as usize
}

#[inline(always)]
pub(crate) fn is_simple<const W: usize>(mut kmer: Kmer<W>, k: usize) -> bool {
    let next_word = |_| {
        let word = kmer[0];
        drop_bases(&mut kmer, IN_A_WORD);
        word
    };
    different_3mers(k, next_word) <= limit(k)
}

impl Packed<'_> {
    #[inline(always)]
    fn different_3mers(self, start: usize, k: usize) -> usize {
        different_3mers(k, |offset| {
            let mut word = [0];
            load_bases(self.bases, start + offset, 32, &mut word);
            word[0]
        })
    }

    /// Whether the k-mer that starts at this position is simple.
    #[inline(always)]
    pub(crate) fn is_simple(self, start: usize, k: usize) -> bool {
        self.different_3mers(start, k) <= limit(k)
    }

    /// Appends the stretches of these positions at which a simple k-mer starts.
    #[inline(always)]
    pub(crate) fn list_simple(self, starts: Range<usize>, k: usize, list: &mut Vec<Range<usize>>) {
        // A step to the next k-mer changes the number of different 3-mers by one at most. The
        // distance from the limit therefore settles as many k-mers at once.
        let mut start = starts.start;
        while start < starts.end {
            let different = self.different_3mers(start, k);
            if different > limit(k) {
                start += different - limit(k);
            } else {
                let end = starts.end.min(start + 1 + limit(k) - different);
                list.push(start..end);
                start = end;
            }
        }
    }
}

/// The definition, for the tests.
#[cfg(test)]
pub(crate) fn is_plainly_simple(kmer: &[u8]) -> bool {
    std::collections::HashSet::<&[u8]>::from_iter(kmer.windows(3)).len() <= (kmer.len() / 2).min(15)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::dna::Batch;
    use crate::testing;

    #[test]
    #[cfg_attr(debug_assertions, ignore = "slow unless optimized")]
    fn simple_kmers_match_the_definition_at_any_k() {
        let rng = &mut Rng::with_seed(1);
        let mut letters = Vec::new();
        for period in [1, 2, 5, 10, 14, 15, 16] {
            letters.extend(testing::dna(rng, period, b"ACGT").repeat(300 / period));
            letters.extend(testing::dna(rng, 40, b"AAAATTTTCG"));
        }
        let batch = Batch::of([&letters[..]]).unwrap();
        for k in [1, 2, 3, 4, 5, 21, 29, 30, 31, 32, 33, 62, 63, 64, 65, 128, 255, 256] {
            let starts = batch.kmer_starts(0, k);
            let is_expected = |&start: &usize| is_plainly_simple(&batch.letters()[start..][..k]);
            let expected = Vec::from_iter(starts.clone().filter(is_expected));
            assert!(!expected.is_empty() && (k < 5 || expected.len() < starts.len()), "k={k}");

            let mut listed = Vec::new();
            batch.view().list_simple(starts.clone(), k, &mut listed);
            assert!(listed.into_iter().flatten().eq(expected.iter().copied()), "k={k}");
            for start in starts {
                let mut kmer = [0; 8];
                load_bases(batch.view().bases, start, k, &mut kmer);
                let found = [batch.view().is_simple(start, k), is_simple(kmer, k)];
                assert_eq!(found, [is_expected(&start); 2], "k={k}, at {start}");
            }
        }
    }
}
