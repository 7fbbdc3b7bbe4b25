//! Plain counting and hand-made tables, for the tests.

use std::collections::BTreeMap;

use crate::kff;
use crate::split::reference::{fold, strands};

pub type Counts = BTreeMap<String, u64>;

pub fn counts(sequences: &[Vec<u8>], k: usize, forward: bool) -> Counts {
    let mut counts = Counts::new();
    for text in sequences.iter().map(|sequence| fold(sequence)) {
        let kmers =
            (k..=text.len()).map(|end| &text[end - k..end]).filter(|kmer| !kmer.contains('N'));
        kmers.for_each(|kmer| *counts.entry(canonical(kmer, forward)).or_default() += 1);
    }
    counts
}

pub fn canonical(kmer: &str, forward: bool) -> String {
    strands(kmer, forward).into_iter().min().unwrap()
}

pub fn tsv(counts: &Counts) -> String {
    counts.iter().map(|(kmer, count)| format!("{kmer}\t{count}\n")).collect()
}

/// A canonical table for k up to 4, with any sections and no footer.
pub fn kff_table(k: usize, sections: &[&[(u8, u32)]]) -> Vec<u8> {
    let mut bytes = kff::TableFrame::new(k, true, None).unpaged_head(0);
    for section in sections {
        bytes.extend(kff::raw_section(section.len() as u64));
        for (kmer, count) in *section {
            bytes.push(*kmer);
            bytes.extend(count.to_be_bytes());
        }
    }
    [&bytes, kff::MAGIC].concat()
}
