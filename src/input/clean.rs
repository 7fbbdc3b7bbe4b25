//! The fast path: needletail on a chunk of whole, regular records.
//!
//! This parser reports nothing. Whatever is unusual or wrong goes to the strict parser.

use memchr::memchr_iter;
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
    batch.clear();
    let (lines, longest_record) = match chunk.format {
        FastxFormat::Fasta => (fasta(text, batch)?, 0),
        FastxFormat::Fastq => Level::best().run(
            #[inline(always)]
            || fastq(text, batch, lowest),
        )?,
    };
    StrictParser::after(lines, longest_record, ChunkSeam::Record).filter(|_| batch.seal(false))
}

fn has_stray_cr(text: &[u8]) -> bool {
    memchr_iter(b'\r', text).any(|at| text.get(at + 1) != Some(&b'\n'))
}

fn fasta(text: &[u8], batch: &mut Batch) -> Option<usize> {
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
    let mut reader = FastqReader::with_capacity(text, BUFFER);
    let (mut consumed, mut bare, mut longest) = (0, 0, 0);
    while let Some(record) = reader.next() {
        let record = record.ok()?;
        let (header, qualities) = (record.id(), record.qual()?);
        if header.len() > MAX_HEADER || qualities.len() > MAX_READ || !all(qualities, is_quality) {
            return None;
        }
        batch.begin_row(header);
        batch.push(record.raw_seq());
        batch.mask(qualities, lowest);
        let size = record.all().len() + 1;
        consumed += size;
        longest = size.max(longest);
        bare += header.len() + 2 * qualities.len() + b"@\n\n+\n\n".len();
    }
    // If the records have nothing else, only their headers are still unchecked.
    let unchecked = if bare == consumed { batch.headers() } else { text };
    (consumed == text.len() && !has_stray_cr(unchecked)).then_some((4 * batch.rows(), longest))
}
