//! What an input is: reads, or assembled sequence.

/// What k-mers were counted from. It decides which of them are taken for errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Reads: they cover a genome many times, and their rarest k-mers are sequencing errors.
    Reads,
    /// A genome, an assembly or any other sequence in which every k-mer counts.
    Assembled,
}

impl Kind {
    /// `reads` or `assembled`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reads => "reads",
            Self::Assembled => "assembled",
        }
    }
}
