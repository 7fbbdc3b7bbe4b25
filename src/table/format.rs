//! Counted k-mers as TSV, FASTA or KFF.

use std::path::Path;

use super::Entry;
use crate::dna::{Kmer, decode_word};
use crate::output::{Line, Text, format_of};

/// How a table is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// A line of a k-mer, a tab and its count
    #[default]
    Tsv,
    /// The count as a header, and the k-mer as its sequence
    Fasta,
    /// The binary K-mer File Format, which superk and KMC can open as a table
    Kff,
}

impl Format {
    /// The one that a path's extension names, before any that names a compression.
    pub(super) fn of(path: &Path) -> Option<Self> {
        match format_of(path).as_str() {
            "tsv" => Some(Self::Tsv),
            "fasta" => Some(Self::Fasta),
            "kff" => Some(Self::Kff),
            _ => None,
        }
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Tsv => "tsv",
            Self::Fasta => "fasta",
            Self::Kff => "kff",
        }
    }

    /// The most bytes that one entry takes.
    pub(super) fn most_bytes(self, k: usize) -> usize {
        // A count has at most ten digits.
        if self == Self::Kff { k.div_ceil(4) + 4 } else { k + 13 }
    }

    pub(super) fn render<const W: usize>(self, entries: &[Entry<W>], k: usize, text: &mut Text) {
        text.line(entries.len() * self.most_bytes(k), |line| match self {
            Self::Tsv => entries.iter().for_each(|entry| {
                put_letters(entry.kmer, k, line);
                line.put(b"\t");
                line.number(entry.count.into());
                line.put(b"\n");
            }),
            Self::Fasta => entries.iter().for_each(|entry| {
                line.put(b">");
                line.number(entry.count.into());
                line.put(b"\n");
                put_letters(entry.kmer, k, line);
                line.put(b"\n");
            }),
            Self::Kff => entries.iter().for_each(|entry| {
                put_packed(entry.kmer, k, line);
                line.put(&entry.count.to_be_bytes());
            }),
        });
    }
}

#[inline(always)]
pub(crate) fn put_letters<const W: usize>(kmer: Kmer<W>, k: usize, line: &mut Line) {
    for (index, word) in kmer.into_iter().enumerate() {
        *line.advance(k.saturating_sub(32 * index).min(32)) = decode_word(word);
    }
}

/// KFF pads the first byte, not the last.
#[inline(always)]
fn put_packed<const W: usize>(kmer: Kmer<W>, k: usize, line: &mut Line) {
    let padding = 2 * (k.wrapping_neg() % 4);
    let mut before = 0;
    for (index, word) in kmer.into_iter().enumerate() {
        let shifted = before << 1 << (63 - padding) | word >> padding;
        *line.advance(k.div_ceil(4).saturating_sub(8 * index).min(8)) = shifted.to_be_bytes();
        before = word;
    }
}
