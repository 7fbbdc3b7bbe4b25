//! What `qv` finds.

use std::ops::{AddAssign, Range};

use crate::error::Result;
use crate::input::InputTotals;
use crate::output::Sink;
use crate::table::{Histogram, MOST_COPIES};

/// Occurrences of k-mers in a sequence or an assembly. A gap has none, and so is no error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occurrences {
    /// The occurrences of k-mers that the reads lack.
    pub missing: u64,
    /// The occurrences of all k-mers.
    pub kmers: u64,
}

impl AddAssign for Occurrences {
    fn add_assign(&mut self, other: Self) {
        self.missing += other.missing;
        self.kmers += other.kmers;
    }
}

impl Occurrences {
    /// The share of wrong bases that would leave this share of k-mers missing. NaN without k-mers.
    pub fn error_rate(self, k: usize) -> f64 {
        let missing = self.missing as f64 / self.kmers as f64;
        0.0 - ((-missing).ln_1p() / k as f64).exp_m1()
    }

    /// The error rate on the Phred scale. It is infinite if no k-mer is missing.
    pub fn qv(self, k: usize) -> f64 {
        0.0 - 10.0 * self.error_rate(k).log10()
    }
}

/// The quality and completeness of one assembly, or of all together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AssemblyQuality {
    /// The paths of its files, joined by commas, or `all`.
    pub name: String,
    /// The assembly's k-mers, from which its error rate and its QV follow.
    pub occurrences: Occurrences,
    /// The solid k-mers of the reads that it has.
    pub solid_found: u64,
    /// All solid k-mers of the reads.
    pub solid_kmers: u64,
}

impl AssemblyQuality {
    /// The share of the solid k-mers that it has. NaN if there are none.
    pub fn completeness(&self) -> f64 {
        self.solid_found as f64 / self.solid_kmers as f64
    }
}

/// For 0 to 5 copies in the assemblies, how many k-mers have each count in the reads.
pub(super) type CopySpectrum = [Histogram; MOST_COPIES + 1];

/// The result of [`qv`](crate::qv()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Qv {
    /// The length of the k-mers.
    pub k: usize,
    /// Whether k-mers were taken as they are read, and not in their canonical form.
    pub forward: bool,
    /// What was read to count the reads. A table that is read in place has nothing.
    pub input: InputTotals,
    /// The lowest count of a solid k-mer.
    pub solid: u32,
    /// The quality of each assembly, in their order.
    pub assemblies: Vec<AssemblyQuality>,
    /// The quality of all assemblies together, which suits the haplotypes of one genome.
    pub total: AssemblyQuality,
    /// The spectrum of the reads' k-mers that were used.
    pub histogram: Histogram,
    /// If it was asked for: for 0 to 5 copies in all assemblies, where 5 stands for more too, how
    /// many distinct k-mers have each count in the reads.
    pub spectrum: Option<CopySpectrum>,
}

/// Receives the details of [`qv_with_details`](crate::qv_with_details). A sequence's errors come
/// before the sequence itself.
pub trait QvDetails: Sink + Send {
    /// Takes a stretch of bases under missing k-mers. Stretches that overlap or touch are merged.
    ///
    /// # Errors
    /// Any error ends the job.
    fn error(&mut self, sequence: &[u8], bases: Range<u64>) -> Result<()>;

    /// Takes the k-mers of a sequence that has ended.
    ///
    /// # Errors
    /// Any error ends the job.
    fn sequence(&mut self, name: &[u8], occurrences: Occurrences, k: usize) -> Result<()>;
}

impl QvDetails for () {
    fn error(&mut self, _: &[u8], _: Range<u64>) -> Result<()> {
        Ok(())
    }

    fn sequence(&mut self, _: &[u8], _: Occurrences, _: usize) -> Result<()> {
        Ok(())
    }
}
