//! A thread's count of the k-mers that pairs of samples share.
//!
//! A k-mer of many samples becomes one bit in a plane of each, and a pair's count is that of the bits
//! which their planes have in common. That costs the same for every pair, so a k-mer of few samples
//! is listed instead. Both kinds wait until there are enough to be added to the rows, one at a time.

use std::ops::Range;
use std::sync::Mutex;

use crate::pipeline::lock;
use crate::simd::Level;

/// The words of a sample's plane.
const WORDS: usize = 64;
/// A k-mer is listed if at most one sample in this many has it. Its pairs are then fewer than the
/// words that a bit in the planes costs.
const FEW: usize = 16;
/// The samples that may wait in lists.
const MOST_LISTED: usize = 1 << 16;

/// For each sample, the k-mers that it shares with itself and with each later one.
pub(super) type SharedRows = [Mutex<Vec<u64>>];

pub(super) struct Tally<'a> {
    rows: &'a SharedRows,
    kmers: u64,
    /// For each sample, the k-mers that no other has.
    alone: Vec<u64>,
    planes: Vec<[u64; WORDS]>,
    /// The word of each plane that is being filled. They lie together, and so stay in the cache.
    open_words: Vec<u64>,
    /// The k-mers in the planes.
    bits: usize,
    /// The samples of each listed k-mer, back to back.
    listed: Vec<u32>,
    /// For each sample, the parts of those lists that begin with it.
    tails: Vec<Vec<Range<u32>>>,
}

impl<'a> Tally<'a> {
    pub fn new(rows: &'a SharedRows) -> Self {
        let samples = rows.len();
        Self {
            rows,
            kmers: 0,
            alone: vec![0; samples],
            planes: vec![[0; WORDS]; samples],
            open_words: vec![0; samples],
            bits: 0,
            listed: Vec::new(),
            tails: vec![Vec::new(); samples],
        }
    }

    /// Counts a k-mer that these samples have. They are in rising order.
    #[inline(always)]
    pub fn add(&mut self, samples: impl ExactSizeIterator<Item = u32>) {
        self.kmers += 1;
        if samples.len() == 1 {
            samples.for_each(|only| self.alone[only as usize] += 1);
        } else if samples.len() * FEW <= self.rows.len() {
            self.add_to_lists(samples);
        } else {
            self.add_to_planes(samples);
        }
    }

    /// Adds all that waits to the rows. Returns the number of k-mers that it was given.
    pub fn finish(&mut self) -> u64 {
        self.flush_lists();
        self.flush_planes();
        for (row, alone) in self.rows.iter().zip(&mut self.alone) {
            lock(row)[0] += std::mem::take(alone);
        }
        self.kmers
    }

    fn add_to_lists(&mut self, samples: impl ExactSizeIterator<Item = u32>) {
        let end = (self.listed.len() + samples.len()) as u32;
        for sample in samples {
            self.tails[sample as usize].push(self.listed.len() as u32..end);
            self.listed.push(sample);
        }
        if self.listed.len() >= MOST_LISTED {
            self.flush_lists();
        }
    }

    fn flush_lists(&mut self) {
        for (a, tails) in self.tails.iter_mut().enumerate().filter(|(_, tails)| !tails.is_empty()) {
            let mut row = lock(&self.rows[a]);
            for tail in std::mem::take(tails) {
                for &b in &self.listed[tail.start as usize..tail.end as usize] {
                    row[b as usize - a] += 1;
                }
            }
        }
        self.listed.clear();
    }

    fn add_to_planes(&mut self, samples: impl Iterator<Item = u32>) {
        let bit = 1 << (self.bits % 64);
        samples.for_each(|sample| self.open_words[sample as usize] |= bit);
        self.bits += 1;
        if self.bits == 64 * WORDS {
            self.flush_planes();
        } else if self.bits.is_multiple_of(64) {
            self.close_words();
        }
    }

    /// Moves the open words to the place of the latest k-mer.
    fn close_words(&mut self) {
        let place = (self.bits - 1) / 64;
        for (plane, word) in self.planes.iter_mut().zip(&mut self.open_words) {
            plane[place] |= std::mem::take(word);
        }
    }

    fn flush_planes(&mut self) {
        if self.bits == 0 {
            return;
        }
        self.close_words();
        let level = Level::best();
        let mut shared = vec![0; self.planes.len()];
        for (a, row) in self.rows.iter().enumerate() {
            // The row is locked only to add, so that threads do not wait for each other's counting.
            level.run(
                #[inline(always)]
                || count_common_bits(&self.planes[a..], &mut shared),
            );
            lock(row).iter_mut().zip(&shared).for_each(|(total, more)| *total += more);
        }
        self.planes.fill([0; WORDS]);
        self.bits = 0;
    }
}

/// The bits that each plane has in common with the first.
#[inline(always)]
fn count_common_bits(planes: &[[u64; WORDS]], counts: &mut [u64]) {
    let first = &planes[0];
    for (plane, count) in planes.iter().zip(counts) {
        let mut common = 0;
        for word in 0..WORDS {
            common += u64::from((first[word] & plane[word]).count_ones());
        }
        *count = common;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn planes_and_lists_agree_with_a_loop_over_pairs() {
        let rng = &mut fastrand::Rng::with_seed(1);
        // The last fills both the planes and the lists, and the others end around a word.
        for (samples, kmers) in [(1, 9), (2, 64), (3, 4096), (31, 65), (32, 129), (70, 36_000)] {
            let rows = Vec::from_iter((0..samples).map(|a| Mutex::new(vec![0; samples - a])));
            let mut expected = Vec::from_iter(rows.iter().map(|row| lock(row).clone()));
            let mut tally = Tally::new(&rows);
            for _ in 0..kmers {
                let most = if rng.u8(..5) == 0 { samples } else { samples.min(4) };
                let count = rng.usize(1..=most);
                let mut present = rng.choose_multiple(0..samples, count);
                present.sort_unstable();
                for (index, &a) in present.iter().enumerate() {
                    present[index..].iter().for_each(|&b| expected[a][b - a] += 1);
                }
                tally.add(present.iter().map(|&sample| sample as u32));
            }
            assert_eq!(tally.finish(), kmers);
            assert!(rows.iter().map(|row| lock(row).clone()).eq(expected), "{samples} samples");
        }
    }
}
