//! What the inputs' formats say about whether they are reads.

use crate::kind::Kind;

/// The sorts of input that have been read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Makeup {
    /// FASTQ, BAM, or a table that was counted from reads.
    has_reads: bool,
    /// A table that was counted from assembled sequence.
    has_assembled: bool,
    /// K-mers of an origin that is not recorded.
    has_unknown: bool,
    fasta_records: u64,
    fasta_bases: u64,
}

impl Makeup {
    /// Notes sequences or k-mers of this kind, if their format tells it.
    pub(super) fn add(&mut self, kind: Option<Kind>) {
        match kind {
            Some(Kind::Reads) => self.has_reads = true,
            Some(Kind::Assembled) => self.has_assembled = true,
            None => self.has_unknown = true,
        }
    }

    pub(super) fn add_fasta(&mut self, records: u64, bases: u64) {
        self.fasta_records += records;
        self.fasta_bases += bases;
    }

    /// The kind of all inputs, if their formats tell it.
    pub fn kind(self) -> Option<Kind> {
        match (self.has_reads, self.has_assembled, self.has_unknown || self.fasta_records > 0) {
            (true, false, false) => Some(Kind::Reads),
            (false, true, false) => Some(Kind::Assembled),
            _ => None,
        }
    }

    /// The records and their bases, if all inputs are FASTA.
    pub fn fasta(self) -> Option<(u64, u64)> {
        let has_others = self.has_reads || self.has_assembled || self.has_unknown;
        (!has_others && self.fasta_records > 0).then_some((self.fasta_records, self.fasta_bases))
    }
}
