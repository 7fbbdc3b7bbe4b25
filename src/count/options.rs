//! What is counted.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::input::{InputCounts, Parsing, Reads, Strands};

const DEFAULT_K: usize = 31;
/// The highest Phred quality that FASTQ can spell.
const MAX_QUALITY: u8 = 93;

/// Which k-mers are counted, and which of them are kept.
///
/// ```
/// let options = superk::CountOptions::new().k(21).min_count(2);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct CountOptions {
    pub(crate) k: Option<usize>,
    /// The k where none is given and no KFF input brings one.
    pub(crate) default_k: usize,
    pub(crate) forward: bool,
    /// Whether k-mers are canonical even if a forward table is among the inputs. Its strands are
    /// then added up.
    pub(crate) canonical: bool,
    /// Whether it only matters which k-mers occur, so that a dump of counts can be read as sequences.
    pub(crate) presence_only: bool,
    pub(crate) min_count: u32,
    pub(crate) max_count: u32,
    pub(crate) parsing: Parsing,
}

impl Default for CountOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl CountOptions {
    /// All canonical 31-mers, or all k-mers of the length and the strands that a KFF table has.
    pub fn new() -> Self {
        Self {
            k: None,
            default_k: DEFAULT_K,
            forward: false,
            canonical: false,
            presence_only: false,
            min_count: 1,
            max_count: u32::MAX,
            parsing: Parsing::default(),
        }
    }

    /// The length of a k-mer, from 1 to 256. A GPU counts up to 64.
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// Whether to take k-mers as they are read, and not in their canonical spelling. A forward
    /// table among the inputs also turns this on.
    pub fn forward(self, forward: bool) -> Self {
        Self { forward, ..self }
    }

    /// Keeps only the k-mers that occur at least this often.
    pub fn min_count(self, min_count: u32) -> Self {
        Self { min_count, ..self }
    }

    /// Keeps only the k-mers that occur at most this often.
    pub fn max_count(self, max_count: u32) -> Self {
        Self { max_count, ..self }
    }

    /// Breaks reads at the bases below this Phred quality.
    pub fn min_quality(mut self, min_quality: u8) -> Self {
        self.parsing.min_quality = min_quality;
        self
    }

    /// The offset of FASTQ's qualities: 33 or 64. Without it they are Phred+33, and a
    /// [`min_quality`](Self::min_quality) on what looks like Phred+64 is an error. BAM has no offset.
    pub fn phred(mut self, offset: u8) -> Self {
        self.parsing.phred = Some(offset);
        self
    }

    /// Whether to read BGZF text that lacks its end block, although reads may be missing.
    pub fn allow_truncated(mut self, allow_truncated: bool) -> Self {
        self.parsing.allow_truncated = allow_truncated;
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.min_count > self.max_count {
            return Err(Error::Usage("--min-count must not be above --max-count".into()));
        }
        if self.parsing.min_quality > MAX_QUALITY {
            return Err(Error::Usage(format!("--min-quality must not be above {MAX_QUALITY}")));
        }
        if self.parsing.phred.is_some_and(|offset| ![33, 64].contains(&offset)) {
            return Err(Error::Usage("--phred must be 33 or 64".into()));
        }
        Ok(())
    }

    /// What becomes of the strands of these inputs.
    pub(super) fn strands(&self, reads: &Reads) -> Strands {
        match self.canonical {
            true => Strands::Any,
            false if self.forward || reads.has_forward_table() => Strands::Forward,
            false => Strands::CanonicalByDefault,
        }
    }

    pub(super) fn input_counts(&self) -> InputCounts {
        if self.presence_only { InputCounts::Waived } else { InputCounts::Needed }
    }

    /// `brought` is the k of a KFF input.
    pub(super) fn k_given(&self, brought: Option<usize>) -> usize {
        self.k.or(brought).unwrap_or(self.default_k)
    }

    pub(crate) fn kept(&self) -> RangeInclusive<u32> {
        self.min_count..=self.max_count
    }
}
