//! FASTA and FASTQ text, as the parsers of both devices see it.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum FastxFormat {
    #[default]
    Fasta,
    Fastq,
}

impl FastxFormat {
    /// The format of an input which starts with this text, unless the text is blank.
    pub fn of(text: &[u8]) -> Option<Self> {
        let first = text.iter().find(|byte| !b" \t\r\n".contains(byte))?;
        Some(if *first == b'@' { Self::Fastq } else { Self::Fasta })
    }

    /// The bytes that give about as many k-mers as `size` bytes of FASTQ can.
    pub fn chunk_size(self, size: usize) -> usize {
        match self {
            Self::Fasta => size.div_ceil(3),
            Self::Fastq => size,
        }
    }
}

/// What seems to lie between two chunks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ChunkSeam {
    /// A record or the input begins or ends here. For FASTA this is certain.
    #[default]
    Record,
    /// A FASTA sequence goes on.
    Sequence {
        line_start: bool,
    },
    Unknown,
}

/// The text of one chunk, and how it joins its neighbours.
#[derive(Clone, Copy)]
pub(super) struct ChunkText<'a> {
    pub bytes: &'a [u8],
    pub format: FastxFormat,
    pub begins: ChunkSeam,
    pub ends: ChunkSeam,
    /// Whether the input ends here.
    pub last: bool,
}
