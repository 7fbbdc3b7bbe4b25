//! The user's choices about how the bytes of reads become bases.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Parsing {
    /// Bases of a lower Phred quality break the sequence.
    pub min_quality: u8,
    /// The FASTQ letter of quality 0: 33 or 64. `None` is 33, unless the letters suggest otherwise.
    pub phred: Option<u8>,
    /// Whether BGZF text is read even if it lacks its end block and may have been cut short.
    pub allow_truncated: bool,
}

impl Parsing {
    /// The lowest quality letter of FASTQ that keeps a base, or 0 to keep all.
    pub(super) fn lowest_quality(self) -> u8 {
        match self.min_quality {
            0 => 0,
            quality => quality + self.phred.unwrap_or(b'!'),
        }
    }

    /// The same for BAM, which stores bare qualities. They are spelled as Phred+33.
    pub(super) fn lowest_bam_quality(self) -> u8 {
        Self { phred: None, ..self }.lowest_quality()
    }
}
