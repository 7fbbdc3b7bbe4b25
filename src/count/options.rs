//! What is counted.

use crate::error::{Error, Result};
use crate::input::{InputCounts, Parsing, Reads, Strands};
use crate::kind::Kind;
use crate::table::Floor;

const DEFAULT_K: usize = 31;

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
    /// Whether the job needs the blocks of a counted table sorted.
    pub(crate) needs_order: bool,
    /// Whether the inputs are dumps of counts.
    pub(crate) are_dumps: bool,
    /// The kind of the input, if the caller states it.
    pub(crate) kind: Option<Kind>,
    /// `None` leaves the lowest count to the job.
    pub(crate) floor: Option<Floor>,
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
            needs_order: true,
            are_dumps: false,
            kind: None,
            floor: None,
            max_count: u32::MAX,
            parsing: Parsing::default(),
        }
    }

    /// The length of a k-mer, from 1 to 256. A GPU counts up to 128.
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// Whether to take k-mers as they are read, and not in their canonical form. A forward
    /// table among the inputs also turns this on.
    pub fn forward(self, forward: bool) -> Self {
        Self { forward, ..self }
    }

    /// Whether to add up the two strands of a forward table, which otherwise stays forward.
    pub fn canonical(self, canonical: bool) -> Self {
        Self { canonical, ..self }
    }

    /// Keeps only the k-mers that occur at least this often.
    pub fn min_count(self, min_count: u32) -> Self {
        Self { floor: Some(Floor::at(min_count)), ..self }
    }

    /// Keeps only the solid k-mers: in reads, those from the valley before the coverage peak. Assembled
    /// input keeps all, and so do reads without a peak. It takes the place of a lowest count.
    pub fn solid_only(self) -> Self {
        Self { floor: Some(Floor::SOLID), ..self }
    }

    /// Keeps only the most frequent k-mers: those above the least count that this share of the distinct
    /// k-mers, rounded down, does not exceed. It takes the place of a lowest count.
    pub fn above_quantile(self, share: f64) -> Self {
        Self { floor: Some(Floor::above_quantile(share)), ..self }
    }

    /// Whether each run of one base becomes a single base before k-mers are taken. See
    /// [`Parsing::hpc`].
    pub fn hpc(mut self, hpc: bool) -> Self {
        self.parsing.hpc = hpc;
        self
    }

    /// States what the input is. By default its format tells, or else its spectrum and its records.
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// How the bytes of reads become bases, all at once.
    pub fn parsing(self, parsing: Parsing) -> Self {
        Self { parsing, ..self }
    }

    /// The k of a job that has its own default.
    pub(crate) fn default_k(self, default_k: usize) -> Self {
        Self { default_k, ..self }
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
        if self.floor.is_some_and(|floor| floor.lowest(None) > self.max_count) {
            return Err(Error::Usage("the lowest count must not be above the highest".into()));
        }
        let quantile = self.floor.and_then(|floor| floor.quantile);
        if quantile.is_some_and(|quantile| !(0.0..=1.0).contains(&quantile.share())) {
            return Err(Error::Usage("a quantile must be from 0 to 1".into()));
        }
        self.parsing.check()
    }

    /// What becomes of the strands of these inputs.
    pub(crate) fn strands(&self, reads: &Reads) -> Strands {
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
    pub(crate) fn k_given(&self, brought: Option<usize>) -> usize {
        self.k.or(brought).unwrap_or(self.default_k)
    }
}
