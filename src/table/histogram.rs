//! How many k-mers have each count.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const SMALL: usize = 1024;

pub(crate) struct Histogram {
    small: Box<[u64; SMALL]>,
    large: BTreeMap<u32, u64>,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { small: Box::new([0; SMALL]), large: BTreeMap::new() }
    }
}

impl Histogram {
    #[inline(always)]
    pub(crate) fn add(&mut self, count: u32, kmers: u64) {
        match self.small.get_mut(count as usize) {
            Some(small) => *small += kmers,
            None if kmers > 0 => *self.large.entry(count).or_default() += kmers,
            None => {}
        }
    }

    /// Each count that occurs, in rising order, and the k-mers that have it.
    pub fn rows(&self) -> impl Iterator<Item = (u32, u64)> {
        let small = (0..).zip(self.small.iter().copied()).filter(|&(_, kmers)| kmers > 0);
        small.chain(self.large.iter().map(|(&count, &kmers)| (count, kmers)))
    }

    pub fn distinct(&self, counts: RangeInclusive<u32>) -> u64 {
        self.rows().filter(|(count, _)| counts.contains(count)).map(|(_, kmers)| kmers).sum()
    }

    /// The k-mers whose count could rise no further.
    pub fn saturated(&self) -> u64 {
        self.distinct(u32::MAX..=u32::MAX)
    }

    /// The sum of all counts.
    pub(crate) fn kmers(&self) -> u64 {
        self.rows().map(|(count, kmers)| u64::from(count) * kmers).sum()
    }
}
