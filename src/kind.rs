//! What an input is, reads or assembled sequence, and what a job made of that.

use std::fmt;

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

/// What a job took a sample for, and which of its k-mers it used. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The files that were taken together.
    pub files: Vec<String>,
    /// `None` for a table that does not record its kind, if the job had no need to judge it.
    pub kind: Option<Kind>,
    /// The lowest count that was kept.
    pub min_count: u32,
    /// The lowest count of a solid k-mer, in the jobs that need one.
    pub solid: Option<u32>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_NAMED: usize = 4;
        let mut files = self.files[..self.files.len().min(MOST_NAMED)].join(",");
        if self.files.len() > MOST_NAMED {
            files += &format!(" and {} more", self.files.len() - MOST_NAMED);
        }
        write!(formatter, "{files}: {}", self.kind.map_or("a table", Kind::name))?;
        match (self.min_count, self.solid) {
            (..=1, None) => write!(formatter, "; all k-mers are kept")?,
            (..=1, Some(_)) => {}
            (least, _) => write!(formatter, "; k-mers are kept from a count of {least}")?,
        }
        match self.solid {
            Some(solid) => write!(formatter, "; k-mers are solid from a count of {solid}"),
            None => Ok(()),
        }
    }
}
