//! The definitions as plain code on text, for tests to hold the engines against.

use std::ops::Range;

use bio::alphabets::dna::revcomp;

use crate::dna::{Order, Params};

/// Upper case, T for U, and N for every break.
pub fn fold(sequence: &[u8]) -> String {
    let fold = |byte: &u8| match byte.to_ascii_uppercase() {
        b'U' => 'T',
        base @ (b'A' | b'C' | b'G' | b'T') => base.into(),
        _ => 'N',
    };
    sequence.iter().map(fold).collect()
}

/// The strands that may stand for a word, the smaller first.
pub fn strands(word: &str, forward: bool) -> Vec<String> {
    let mut strands = vec![word.to_string()];
    strands.extend(String::from_utf8(revcomp(word.as_bytes())).ok().filter(|_| !forward));
    strands.sort();
    strands
}

pub fn value(word: &str) -> u64 {
    word.chars().fold(0, |value, base| 4 * value + "ACGT".find(base).unwrap_or(0) as u64)
}

fn is_signature(word: &str) -> bool {
    !(word.starts_with("ACA")
        || word[1..].contains("AA")
        || word.ends_with("TGT")
        || word[..word.len() - 1].ends_with("TT"))
}

/// An m-mer's rank, and the strand that was ranked.
fn rank(word: &str, params: Params) -> (u64, String) {
    let mut strands = strands(word, params.forward).into_iter();
    let Some(word) = strands.find(|word| params.order != Order::Signature || is_signature(word))
    else {
        return (u64::MAX, "N".repeat(params.m));
    };
    let rank = match (params.order, value(&word)) {
        (Order::Hash, value) if params.m <= 16 => (value ^ 0x2545_F491) * 0x9E37_79B1 % (1 << 32),
        (Order::Hash, value) => (value ^ 0x2545_F491_4F6C_DD1D).wrapping_mul(0x9E37_79B9_7F4A_7C15),
        (_, value) => value,
    };
    (rank, word)
}

/// For each unbroken k-mer: its start, and the start and ranked strand of its leftmost lowest m-mer.
pub fn picks(sequence: &[u8], params: Params) -> Vec<(usize, usize, String)> {
    let text = fold(sequence);
    let starts = |length: usize| 0..(text.len() + 1).saturating_sub(length);
    let ranks = Vec::from_iter(starts(params.m).map(|at| rank(&text[at..at + params.m], params)));
    let whole = starts(params.k).filter(|&at| !text[at..at + params.k].contains('N'));
    whole
        .map(|kmer| {
            let at = (kmer..kmer + params.window()).min_by_key(|&at| ranks[at].0).unwrap();
            (kmer, at, ranks[at].1.clone())
        })
        .collect()
}

pub fn superkmers(sequence: &[u8], params: Params) -> Vec<(Range<usize>, String)> {
    let picks = picks(sequence, params);
    let runs = picks.chunk_by(|a, b| a.0 + 1 == b.0 && a.2 == b.2);
    runs.map(|run| (run[0].0..run[run.len() - 1].0 + params.k, run[0].2.clone())).collect()
}
