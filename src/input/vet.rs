//! Text that parses, but would not be read as it was meant: told by its first bytes, and refused.

use std::collections::BTreeSet;

use bio::alphabets::dna::revcomp;

use super::fastx::FastxFormat;
use super::options::Options;
use super::parsing::Parsing;
use super::sniff::{PREFIX, is_number, lines};
use super::table_head::InputCounts;
use crate::dna::MAX_K;
use crate::error::{Error, Setting};

/// So many reads are all canonical by chance once in a million files.
const MANY: usize = 20;

/// A warning about the text that begins with `prefix`, or why it is refused. `k` is the run's.
pub(super) fn text(
    name: &str,
    prefix: &[u8],
    options: &Options,
    k: Option<usize>,
) -> Result<Option<&'static str>, Error> {
    match (FastxFormat::of(prefix), options.counts) {
        (Some(FastxFormat::Fastq), _) => check_offset(prefix, options.parsing)
            .map(|()| None)
            .map_err(|cause| Error::refusal(name, cause, &[Setting::Phred])),
        (Some(FastxFormat::Fasta), InputCounts::Needed) if is_dump(prefix, k) => Err(Error::input(
            name,
            "this looks like a dump of counts, which would be lost if its k-mers were taken as \
             reads; `superk import` makes a table of it",
        )),
        (Some(FastxFormat::Fasta), InputCounts::Unused) if is_dump(prefix, k) => Ok(Some(
            "this looks like a dump of counts; each k-mer is taken as one record, whatever its count",
        )),
        _ => Ok(None),
    }
}

/// Phred+64 runs from `;` (Solexa's -5) to about `j`. Phred+33 has lower letters, or else stays
/// below `T` (Q51) for short reads and reaches `~` for HiFi reads.
fn check_offset(prefix: &[u8], parsing: Parsing) -> Result<(), &'static str> {
    if parsing.min_quality == 0 {
        return Ok(());
    }
    let letters = quality_letters(prefix);
    match (parsing.phred, letters.first(), letters.last()) {
        (None, Some(b';'..), Some(b'T'..=b'n')) => {
            Err("the qualities look like Phred+64, so a lowest quality needs their offset stated")
        }
        (Some(64), Some(..b';'), _) => {
            Err("the qualities are Phred+33, since some lie below any that Phred+64 allows")
        }
        _ => Ok(()),
    }
}

/// The quality letters of the first FASTQ records, wrapped or not.
fn quality_letters(prefix: &[u8]) -> BTreeSet<u8> {
    let mut lines = lines(prefix);
    let mut letters = BTreeSet::new();
    while lines.find(|line| !line.is_empty()).is_some_and(|header| header.starts_with(b"@")) {
        let sequence = lines.by_ref().take_while(|line| !line.starts_with(b"+"));
        let mut missing: usize = sequence.map(<[u8]>::len).sum();
        while missing > 0
            && let Some(line) = lines.next()
        {
            letters.extend(line);
            missing = missing.saturating_sub(line.len());
        }
    }
    letters
}

/// Whether FASTA holds k-mers under their counts, and not reads of one length under their numbers.
fn is_dump(prefix: &[u8], k: Option<usize>) -> bool {
    let Some((numbers, kmers)) = entries(prefix) else { return false };
    if is_numbering(&numbers) {
        return false;
    }
    let distinct = BTreeSet::from_iter(&numbers).len();
    let are_canonical = kmers.iter().all(|&kmer| *kmer <= *revcomp(kmer));
    let rise = rise_like_serials(&numbers);
    let repeat = 2 * distinct < numbers.len();
    match numbers.len() {
        _ if repeat && !rise => true,
        MANY.. => are_canonical && !rise,
        // Few numbers show no pattern, but reads hardly ever have just one k-mer each.
        _ => k == Some(kmers[0].len()) && (are_canonical || !rise),
    }
}

/// The numbers and the sequences, if the text has the form of a dump: two or more different k-mers
/// of one length, each on one line under a bare number above 0.
fn entries(prefix: &[u8]) -> Option<(Vec<u64>, Vec<&[u8]>)> {
    let mut lines = Vec::from_iter(lines(prefix).filter(|line| !line.is_empty()));
    if prefix.len() >= PREFIX {
        lines.pop();
    }
    let records = lines.as_chunks::<2>().0;
    let [[_, first], _, ..] = records else { return None };
    let (mut numbers, mut kmers) = (Vec::new(), Vec::new());
    for &[header, kmer] in records {
        let number = header.strip_prefix(b">").filter(|word| is_number(word) && word[0] != b'0')?;
        let has_only_bases = kmer.iter().all(|letter| b"ACGTacgt".contains(letter));
        if kmer.len() != first.len() || kmer.len() > MAX_K || !has_only_bases {
            return None;
        }
        numbers.push(str::from_utf8(number).ok()?.parse().ok()?);
        kmers.push(kmer);
    }
    (BTreeSet::from_iter(&kmers).len() == kmers.len()).then_some((numbers, kmers))
}

/// Whether the numbers, in any order, are consecutive, and all occur once or, as pairs do, twice.
fn is_numbering(numbers: &[u64]) -> bool {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable();
    let is_each = |times: usize| {
        let is_in_place = |(at, number): (usize, &u64)| number - sorted[0] == (at / times) as u64;
        sorted.len().is_multiple_of(times) && sorted.iter().enumerate().all(is_in_place)
    };
    sorted == [1, 1] || is_each(1) || (sorted.len() > 2 && is_each(2))
}

/// Whether the numbers run as those of reads or pairs do, even after sampling or joining files.
fn rise_like_serials(numbers: &[u64]) -> bool {
    let steps = |is_such: fn(&u64, &u64) -> bool| {
        numbers.windows(2).filter(|pair| is_such(&pair[0], &pair[1])).count()
    };
    let (rises, falls, stays) = (steps(u64::lt), steps(u64::gt), steps(u64::eq));
    rises > 2 * falls && stays <= 2 * (rises + falls)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::testing;

    #[test]
    fn an_offset_is_doubted_only_when_it_masks() {
        let is_refused = |qualities: &str, min_quality, phred| {
            let text = format!("@a\nAC\nG\n+\n{qualities}\n@b\nAC");
            let parsing = Parsing { min_quality, phred, ..Parsing::default() };
            check_offset(text.as_bytes(), parsing).is_err()
        };
        for old in ["hhB", ";Zh", "@h\nB"] {
            assert!(is_refused(old, 20, None) && !is_refused(old, 0, None));
            assert!(!is_refused(old, 20, Some(33)) && !is_refused(old, 20, Some(64)));
        }
        assert!(["III", "FF#", "~~h", "h#h"].iter().all(|usual| !is_refused(usual, 20, None)));
        assert!(is_refused("FF#", 20, Some(64)) && !is_refused("FF#", 0, Some(64)));
    }

    /// Whether random sequences of this length under these numbers are a dump to a run at k=31.
    fn is_taken_for_dump(numbers: &[usize], length: usize, are_canonical: bool) -> bool {
        let rng = &mut Rng::with_seed(1);
        let mut text = Vec::new();
        for number in numbers {
            let bases = testing::dna(rng, length, b"ACGT");
            let bases = if are_canonical { revcomp(&bases).min(bases) } else { bases };
            text.extend([format!(">{number}\n").as_bytes(), &bases, b"\n"].concat());
        }
        is_dump(&text[..text.len().min(PREFIX)], Some(31))
    }

    fn numbers(records: usize, number: fn(usize) -> usize) -> Vec<usize> {
        (0..records).map(number).collect()
    }

    #[test]
    fn numbered_reads_are_no_dump() {
        for records in [1, 2, 3, 4, 19, 90, 9000] {
            let serials: [fn(usize) -> usize; 6] = [
                |at| at,
                |at| at + 1,
                |at| at + 500,
                |at| at / 2 + 1,
                |at| at % 30 + 1,
                |at| 9000 - at,
            ];
            let sampled: [fn(usize) -> usize; 2] = [|at| at * at + 3, |at| at * 7919 % 10_007 + 1];
            for length in [31, 36, 150] {
                for number in serials.iter().chain(&sampled[..if length > 31 { 2 } else { 0 }]) {
                    let numbers = numbers(records, *number);
                    assert!(!is_taken_for_dump(&numbers, length, false), "{numbers:?} {length}");
                }
            }
        }
        assert!(!is_taken_for_dump(&numbers(9000, |at| at + 1), 31, true));
    }

    #[test]
    fn a_dump_is_known_by_its_counts_its_strands_or_its_k() {
        let repeating: [fn(usize) -> usize; 3] = [|_| 1, |at| at * at % 97 + 1, |at| at / 900 + 1];
        for number in repeating {
            assert!(is_taken_for_dump(&numbers(9000, number), 21, false));
        }
        assert!(is_taken_for_dump(&numbers(900, |at| at * 7919 % 10_007 + 1), 21, true));
        for few in [&[7, 7][..], &[3, 57], &[40, 2, 9], &[1, 1, 2, 1]] {
            assert!(is_taken_for_dump(few, 31, true), "{few:?}");
        }
    }
}
