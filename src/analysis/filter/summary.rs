//! The numbers of reads and pairs that were judged and binned.

use super::read_set::ReadSet;
use crate::input::{InputTotals, Reads};
use crate::resources::Runtime;

/// The reads and pairs of a batch, or of a whole run.
#[derive(Clone, Default)]
pub(crate) struct BinTotals {
    /// The reads in each bin.
    pub reads: Vec<u64>,
    /// The k-mers of all reads.
    pub kmers: u64,
    /// The pairs among all reads, kept or not, by how they came.
    pub pairs_in_two_files: u64,
    pub interleaved_pairs: u64,
    pub flagged_pairs: u64,
}

impl BinTotals {
    pub fn new(bins: usize) -> Self {
        Self { reads: vec![0; bins], ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.reads.iter_mut().zip(&other.reads).for_each(|(total, own)| *total += own);
        self.kmers += other.kmers;
        self.pairs_in_two_files += other.pairs_in_two_files;
        self.interleaved_pairs += other.interleaved_pairs;
        self.flagged_pairs += other.flagged_pairs;
    }
}

/// The reads that a job has judged, and how they paired up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PairSummary {
    /// What was read of all files.
    pub input: InputTotals,
    /// The occurrences of k-mers in all reads.
    pub kmers: u64,
    /// The files that were read as mates.
    pub mates: Vec<[String; 2]>,
    /// The pairs whose reads lie in two files.
    pub pairs_in_two_files: u64,
    /// The pairs whose reads follow each other in FASTQ or FASTA.
    pub interleaved_pairs: u64,
    /// The pairs that BAM flags as such.
    pub flagged_pairs: u64,
}

impl PairSummary {
    /// Sums up the reads that were judged, and gives the warnings about them.
    pub(crate) fn new(reads: &ReadSet, totals: &BinTotals, runtime: Runtime) -> Self {
        let mut input = InputTotals::default();
        for file in reads.opened().flat_map(|(first, second)| [Some(first), second]).flatten() {
            runtime.monitor.note_read(&file.totals());
            input += file.totals().input();
        }
        runtime.monitor.expect_kmers(&reads.first().totals(), totals.kmers);
        let names = |(first, second): (&Reads, Option<&Reads>)| {
            Some([first, second?].map(|file| file.name.to_string()))
        };
        let &BinTotals { kmers, pairs_in_two_files, interleaved_pairs, flagged_pairs, .. } = totals;
        let mates = reads.opened().filter_map(names).collect();
        Self { input, kmers, mates, pairs_in_two_files, interleaved_pairs, flagged_pairs }
    }
}
