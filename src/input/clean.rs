//! The fast path, for a chunk of whole, regular records.
//!
//! needletail parses them, but for bare FASTQ as sequencers write it. Scanning that in place, without
//! needletail's copy, makes `split` a seventh faster. These parsers report nothing: whatever is
//! unusual or wrong goes to the strict one.

use memchr::{memchr, memchr_iter};
use needletail::parser::{FastaReader, FastqReader, FastxReader};

use super::fastx::{ChunkSeam, ChunkText, FastxFormat};
use super::limits::{MAX_HEADER, MAX_READ};
use super::strict::{StrictParser, all, is_quality};
use crate::dna::Batch;
use crate::simd::Level;

/// needletail's copy of the text stays in the first cache.
const BUFFER: usize = 1 << 14;

/// Returns where the strict parser would stand after the chunk.
pub(super) fn parse(chunk: ChunkText, batch: &mut Batch, lowest: u8) -> Option<StrictParser> {
    let text = chunk.bytes;

    if (chunk.begins, chunk.ends) != (ChunkSeam::Record, ChunkSeam::Record)
        || !text.ends_with(b"\n")
    {
        return None;
    }
    let (lines, longest_record) = match chunk.format {
        FastxFormat::Fasta => (fasta(text, batch)?, 0),
        FastxFormat::Fastq => Level::best().run_with(
            #[inline(always)]
            |level| match bare_fastq(level, text, batch, lowest) {
                None => fastq(text, batch, lowest),
                parsed => parsed,
            },
        )?,
    };
    StrictParser::after(lines, longest_record, ChunkSeam::Record).filter(|_| batch.seal(false))
}

fn has_stray_cr(text: &[u8]) -> bool {
    memchr_iter(b'\r', text).any(|at| text.get(at + 1) != Some(&b'\n'))
}

fn fasta(text: &[u8], batch: &mut Batch) -> Option<usize> {
    batch.clear();
    let mut reader = FastaReader::new(text);
    while let Some(record) = reader.next() {
        let record = record.ok().filter(|record| record.id().len() <= MAX_HEADER)?;
        batch.begin_row(record.id());
        let (lines, mut start) = (record.raw_seq(), 0);
        for end in memchr_iter(b'\n', lines).chain([lines.len()]) {
            batch.push(lines[start..end].strip_suffix(b"\r").unwrap_or(&lines[start..end]));
            start = end + 1;
        }
    }
    (!has_stray_cr(text)).then(|| memchr_iter(b'\n', text).count())
}

/// Returns the number of lines, and the bytes of the longest record.
#[inline(always)]
fn fastq(text: &[u8], batch: &mut Batch, lowest: u8) -> Option<(usize, usize)> {
    batch.clear();
    let mut reader = FastqReader::with_capacity(text, BUFFER);
    let (mut consumed, mut longest) = (0, 0);
    while let Some(record) = reader.next() {
        let record = record.ok()?;
        add_read(record.id(), record.raw_seq(), record.qual()?, batch, lowest)?;
        let size = record.all().len() + 1;
        consumed += size;
        longest = size.max(longest);
    }
    (consumed == text.len() && !has_stray_cr(text)).then_some((4 * batch.rows(), longest))
}

/// As `fastq`, for records that have only LF as line ends, and nothing after their `+`.
#[inline(always)]
fn bare_fastq(
    level: Level,
    mut text: &[u8],
    batch: &mut Batch,
    lowest: u8,
) -> Option<(usize, usize)> {
    batch.clear();
    let mut longest = 0;
    while !text.is_empty() {
        let (header, rest) = split_line(level, text.strip_prefix(b"@")?)?;
        let (letters, rest) = split_line(level, rest)?;
        let (qualities, rest) = rest.strip_prefix(b"+\n")?.split_at_checked(letters.len())?;
        let rest = rest.strip_prefix(b"\n")?;
        add_read(header, letters, qualities, batch, lowest)?;
        longest = longest.max(text.len() - rest.len());
        text = rest;
    }
    // A CR is no quality, and sealing finds one among the letters.
    memchr(b'\r', batch.headers()).is_none().then_some((4 * batch.rows(), longest))
}

/// The first line without its LF, and what follows. For short lines a call to `memchr` costs more
/// than the search.
#[inline(always)]
fn split_line(level: Level, text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut passed = 0;
    let end = loop {
        let Some(group) = text[passed..].first_chunk::<64>() else {
            break passed + memchr(b'\n', &text[passed..])?;
        };
        let mut flags = [0; 64];
        for (flag, &byte) in flags.iter_mut().zip(group) {
            *flag = u8::from(byte == b'\n').wrapping_neg();
        }
        match level.top_bits(&flags) {
            0 => passed += 64,
            ends => break passed + ends.trailing_zeros() as usize,
        }
    };
    Some((&text[..end], &text[end + 1..]))
}

#[inline(always)]
fn add_read(
    header: &[u8],
    letters: &[u8],
    qualities: &[u8],
    batch: &mut Batch,
    lowest: u8,
) -> Option<()> {
    if header.len() > MAX_HEADER || qualities.len() > MAX_READ || !all(qualities, is_quality) {
        return None;
    }
    batch.begin_row(header);
    batch.push(letters);
    batch.mask(qualities, lowest);
    Some(())
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::testing;

    #[test]
    fn bare_fastq_is_taken_as_needletail_takes_it_or_not_at_all() {
        let rng = &mut Rng::with_seed(1);
        for (level, case) in Level::available().flat_map(|it| (0..200).map(move |case| (it, case)))
        {
            let mut text = Vec::new();
            for length in [case, 64, 0, rng.usize(..140)] {
                let header = testing::dna(rng, 130 - length % 130, b"@+ r");
                let [letters, qualities] =
                    [b"ACGT", b"@+I!"].map(|it| testing::dna(rng, length, it));
                text.extend(
                    [b"@", &header[..], b"\n", &letters, b"\n+\n", &qualities, b"\n"].concat(),
                );
            }
            let is_damaged = case % 2 == 1;
            if is_damaged {
                let at = rng.usize(..text.len() - 1);
                text[at] = rng.choice(*b"\n\r@+ ").unwrap();
            }
            let [mut bare, mut general] = [(); 2].map(|()| Batch::default());
            let found = bare_fastq(level, &text, &mut bare, b'#').filter(|_| bare.seal(false));
            let expected = fastq(&text, &mut general, b'#').filter(|_| general.seal(false));
            assert!(is_damaged || found.is_some(), "{level}, case {case}");
            if found.is_some() {
                assert_eq!(found, expected, "{level}, case {case}");
                assert_eq!(
                    (bare.letters(), bare.headers()),
                    (general.letters(), general.headers())
                );
            }
        }
    }
}
