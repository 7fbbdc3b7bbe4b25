//! The user's choices about how the bytes of reads become bases.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Parsing {
    /// Bases of a lower Phred quality break the sequence.
    pub min_quality: u8,
}

impl Parsing {
    /// The lowest quality letter that keeps a base, or 0 to keep all.
    pub(super) fn lowest_quality(self) -> u8 {
        match self.min_quality {
            0 => 0,
            quality => quality + b'!',
        }
    }
}
