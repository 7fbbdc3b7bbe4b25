//! How many k-mers have each count.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeBounds;

const SMALL: usize = 1024;

/// How many distinct k-mers have each count: the k-mer spectrum.
#[derive(Clone, PartialEq, Eq)]
pub struct Histogram {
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

    pub(crate) fn add_all(&mut self, rows: impl Iterator<Item = (u32, u64)>) {
        rows.for_each(|(count, kmers)| self.add(count, kmers));
    }

    /// The counts that occur, in rising order, each with the number of k-mers that have it.
    pub fn rows(&self) -> impl Iterator<Item = (u32, u64)> {
        let small = (0..).zip(self.small.iter().copied()).filter(|&(_, kmers)| kmers > 0);
        small.chain(self.large.iter().map(|(&count, &kmers)| (count, kmers)))
    }

    /// The number of k-mers whose count lies in a range, such as `2..`.
    pub fn distinct(&self, counts: impl RangeBounds<u32>) -> u64 {
        self.rows().filter(|(count, _)| counts.contains(count)).map(|(_, kmers)| kmers).sum()
    }

    /// The sum of all counts.
    pub fn kmers(&self) -> u64 {
        let occurrences = self.rows().map(|(count, kmers)| kmers.saturating_mul(count.into()));
        occurrences.fold(0, u64::saturating_add)
    }

    /// The k-mers whose count could rise no further.
    pub(crate) fn saturated(&self) -> u64 {
        self.distinct(u32::MAX..)
    }
}

impl fmt::Debug for Histogram {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.rows()).finish()
    }
}

/// The warning that this many k-mers have the highest count, if any have.
pub(crate) fn saturation_warning(kmers: u64) -> Option<String> {
    (kmers > 0)
        .then(|| format!("counts saturate at 4,294,967,295, which {kmers} of the k-mers reached"))
}
