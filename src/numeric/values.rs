//! Where values come from: files of numbers, measures of reads, or a random stream.

use std::sync::Arc;

use super::random::Random;
use crate::dna::Params;
use crate::error::{Error, Result};
use crate::input::{Options, Reads, Source};

/// What is measured of sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Measure {
    /// The letters of each record
    ReadLength,
    /// G+C over A+C+G+T, for reads that have any
    Gc,
    /// The super-k-mers of each record
    SuperkmersPerRead,
    /// The bases of each super-k-mer
    SuperkmerLength,
}

#[derive(Clone, Copy)]
pub(crate) enum ValueSource<'a> {
    Files(&'a [Source], &'a Options),
    Reads(&'a Reads, Measure, Params),
    /// A random stream, with the number of values.
    Random(Random, u64),
}

impl ValueSource<'_> {
    /// What an error about all the values names.
    pub fn name(self) -> Arc<str> {
        match self {
            Self::Files(sources, _) => Source::names(sources),
            Self::Reads(reads, ..) => reads.name.clone(),
            Self::Random(..) => "random values".into(),
        }
    }

    pub(super) fn require_some(self, count: u64) -> Result<()> {
        if count == 0 { Err(Error::input(self.name(), "there are no values")) } else { Ok(()) }
    }
}
