//! Sums over the rows of a spectrum.

use std::ops::{Bound, RangeBounds};

/// The fewest k-mers in one row that are no accident.
const WELL_FILLED: u64 = 20;
/// The count that KMC, by default, gives to all k-mers that have it or more.
pub(in crate::table) const CAP: u32 = 255;

/// Counts in rising order, each with the number of k-mers that have it, which is not 0.
#[derive(Clone, Copy)]
pub(in crate::table) struct Rows<'a>(&'a [(u32, u64)]);

impl<'a> Rows<'a> {
    pub fn new(rows: &'a [(u32, u64)]) -> Self {
        Self(rows)
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = (u32, f64)> {
        self.0.iter().map(|&(count, kmers)| (count, kmers as f64))
    }

    pub fn within(self, counts: impl RangeBounds<u32>) -> Self {
        let from_start = (counts.start_bound(), Bound::Unbounded);
        let rest = &self.0[self.0.partition_point(|(count, _)| !from_start.contains(count))..];
        Self(&rest[..rest.partition_point(|(count, _)| counts.contains(count))])
    }

    /// The number of k-mers that have this count.
    pub fn at(self, count: u32) -> f64 {
        self.within(count..=count).distinct()
    }

    pub fn distinct(self) -> f64 {
        self.iter().map(|(_, kmers)| kmers).sum()
    }

    /// The sum of the counts.
    pub fn occurrences(self) -> f64 {
        self.iter().map(|(count, kmers)| f64::from(count) * kmers).sum()
    }

    /// The mean count of the distinct k-mers, or 0 if there are none.
    pub fn mean(self) -> f64 {
        self.occurrences() / self.distinct().max(1.0)
    }

    /// The median count of the distinct k-mers.
    pub fn median(self) -> Option<u32> {
        let mut left = self.distinct() / 2.0;
        let middle = self.iter().find(|(_, kmers)| {
            left -= kmers;
            left <= 0.0
        });
        middle.map(|(count, _)| count)
    }

    /// The lowest count whose number of k-mers is known. A spectrum that begins with a well-filled
    /// row, and goes on from it, has had its rarer k-mers dropped.
    pub fn first_known(self) -> u32 {
        match *self.0 {
            [(first, WELL_FILLED..), (second, _), ..] if second == first + 1 => first.max(1),
            _ => 1,
        }
    }

    /// Whether the rows end at [`CAP`].
    pub fn has_cap(self) -> bool {
        matches!(self.0.last(), Some((CAP, _)))
    }
}
