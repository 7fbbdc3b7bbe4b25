//! A super-k-mer, or its part in one batch, as the engines give it.

use bytemuck::{Pod, Zeroable};

use crate::dna::{Batch, LEAD};

/// Consecutive k-mers with one minimizer, as the positions of their bases in a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub(crate) start: u32,
    pub(crate) end: u32,
    /// The value of the strand that was ranked, or 4^m for no signature.
    pub(crate) minimizer: u64,
}

impl Run {
    pub(crate) fn positions(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether it starts with the k-mer that is repeated from the batch before.
    pub(crate) fn is_continued(self, k: usize) -> bool {
        self.start as usize == LEAD - k
    }

    /// Whether the next batch may continue it.
    pub(crate) fn stays_open(self, batch: &Batch) -> bool {
        batch.is_open() && self.end as usize == batch.end()
    }

    pub(crate) fn kmers(self, k: usize) -> u64 {
        u64::from(self.end - self.start) + 1 - k as u64
    }
}

/// Runs in rising order, with their serial numbers.
pub(crate) trait NumberedRuns: ExactSizeIterator<Item = (u64, Run)> + Clone {}

impl<I: ExactSizeIterator<Item = (u64, Run)> + Clone> NumberedRuns for I {}

/// A batch's runs by how they meet its edges.
pub(crate) struct Parts<'a> {
    /// The run that the batch before left open. Its new bases begin at `LEAD`.
    pub continued: Option<Run>,
    pub whole: &'a [Run],
    /// A run that begins here and may go on.
    pub opened: Option<Run>,
}

impl<'a> Parts<'a> {
    pub fn of(batch: &Batch, runs: &'a [Run], k: usize) -> Self {
        let continued = runs.first().copied().filter(|run| run.is_continued(k));
        let rest = &runs[usize::from(continued.is_some())..];
        let opened = rest.last().copied().filter(|run| run.stays_open(batch));
        Self { continued, whole: &rest[..rest.len() - usize::from(opened.is_some())], opened }
    }
}

/// The k-mers and the super-k-mers of some runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SplitCounts {
    pub kmers: u64,
    pub superkmers: u64,
}

impl std::ops::AddAssign for SplitCounts {
    fn add_assign(&mut self, other: Self) {
        self.kmers += other.kmers;
        self.superkmers += other.superkmers;
    }
}
