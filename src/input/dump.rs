//! K-mers as text: the dumps of other counters, and lists to look up.
//!
//! The first entry of a file shows its form, which all others must have. One thread reads whole
//! entries, and any thread parses them.

#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Cursor, Read};

use super::bam;
use super::decode::{ByteStream, peek, stream};
use super::options::Options;
use super::sniff::foreign;
use super::source::Source;
use crate::dna::{Batch, MAX_K, is_sequence_byte};
use crate::error::{Error, InFile, Result, Setting};
use crate::kff;

const MAX_LINE: usize = 1 << 16;
pub(super) const SEPARATORS: &[u8] = b"\t ,;";
const FOR_READS: &str = "for reads or a KFF table, use `superk count`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Bare,
    /// A k-mer and its count on each line.
    Counted,
    /// `>COUNT`, and the k-mer on the next line.
    Fasta,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Import,
    /// A list of k-mers of this length to look up. They may have breaks, and FASTA any headers.
    Query(usize),
}

pub(crate) struct Dump {
    stream: ByteStream,
    /// The length of the first k-mer.
    pub k: Option<usize>,
    /// How to parse the text that is read next.
    next: DumpPart,
}

/// What is needed to parse some whole entries of a dump.
#[derive(Clone, Copy)]
pub(crate) struct DumpPart {
    purpose: Purpose,
    form: Form,
    k: usize,
    lines_before: u64,
}

impl Dump {
    /// Reads up to the first entry, past blank lines, comments and a header.
    pub fn open(source: &Source, options: &Options, purpose: Purpose) -> Result<Self> {
        let name = &source.name;
        let (start, mut stream) = peek(stream(source, options)?).in_file(name)?;
        if let Some(refusal) = foreign(&start) {
            return Err(Error::input(name, refusal));
        }
        if [kff::MAGIC, bam::MAGIC, b"@"].iter().any(|magic| start.starts_with(magic)) {
            let (advice, settings): (_, &[_]) = match purpose {
                Purpose::Import => (FOR_READS, &[]),
                Purpose::Query(_) => {
                    ("reads or a KFF table are looked up as reads", &[Setting::Reads])
                }
            };
            let cause = format!("this is not a list of k-mers; {advice}");
            return Err(Error::refusal(name, cause, settings));
        }
        let mut first = Vec::new();
        let mut lines_before = 0;
        let mut has_header = false;
        while read_line(&mut stream, &mut first).in_file(name)? {
            match content(&first) {
                Ok([]) => {}
                Ok(line) if !has_header && is_header(line, purpose) => has_header = true,
                _ => break,
            }
            lines_before += 1;
            first.clear();
        }
        let (mut kmer, count) = fields(content(&first).unwrap_or_default());
        let mut form = if count.is_empty() { Form::Bare } else { Form::Counted };
        let mut second = Vec::new();
        if kmer.starts_with(b">") {
            form = Form::Fasta;
            read_line(&mut stream, &mut second).in_file(name)?;
            kmer = second.trim_ascii();
        }
        let k = Some(kmer.len()).filter(|k| (1..=MAX_K).contains(k));
        let stream = Box::new(Cursor::new([first, second].concat()).chain(stream));
        Ok(Self { stream, k, next: DumpPart { purpose, form, k: 0, lines_before } })
    }

    /// Replaces `text` with about `size` bytes of entries, which should be `k`-mers. Also returns
    /// whether the file has ended.
    pub fn read(
        &mut self,
        k: usize,
        size: usize,
        text: &mut Vec<u8>,
    ) -> io::Result<(DumpPart, bool)> {
        text.clear();
        self.stream.by_ref().take(size as u64).read_to_end(text)?;
        read_line(&mut self.stream, text)?;
        let whole = text.strip_suffix(b"\n").unwrap_or(text);
        let last_line = &whole[memchr::memrchr(b'\n', whole).map_or(0, |end| end + 1)..];
        if last_line.trim_ascii_start().starts_with(b">") {
            read_line(&mut self.stream, text)?;
        }
        let part = DumpPart { k, ..self.next };
        self.next.lines_before += memchr::memchr_iter(b'\n', text).count() as u64;
        Ok((part, self.stream.fill_buf()?.is_empty()))
    }
}

impl DumpPart {
    /// Gives each k-mer a row of the batch, and its count to the row's first position.
    pub(super) fn pack(
        self,
        text: &[u8],
        batch: &mut Batch,
        weights: &mut Vec<u32>,
    ) -> Result<(), String> {
        batch.clear();
        weights.clear();
        self.for_each(text, |kmer, count| {
            batch.begin_row(b"");
            weights.resize(batch.filled(), 0);
            weights.push(count);
            batch.push(kmer);
        })?;
        weights.resize(batch.filled(), 0);
        batch.seal(false);
        Ok(())
    }

    /// Visits each k-mer on the strand that is written, with its count. The error gives the line
    /// and the cause.
    pub fn for_each<'a>(
        self,
        text: &'a [u8],
        mut visit: impl FnMut(&'a [u8], u32),
    ) -> Result<(), String> {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
        // The count of a FASTA header that waits for its k-mer.
        let mut waiting = None;
        for (number, end) in (self.lines_before + 1..).zip(ends) {
            let line = &text[std::mem::replace(&mut start, end + 1)..end];
            let entry = self.parse_line(line, &mut waiting);
            if let Some((kmer, count)) = entry.map_err(|cause| format!("line {number}: {cause}"))? {
                visit(kmer, count);
            }
            if waiting.is_some() && end == text.len() {
                return Err(format!("line {number}: the file ends before this header's k-mer"));
            }
        }
        Ok(())
    }

    /// The entry that this line completes, if any.
    fn parse_line<'a>(
        self,
        line: &'a [u8],
        waiting: &mut Option<u32>,
    ) -> Result<Option<(&'a [u8], u32)>, String> {
        let line = content(line)?;
        if let Some(count) = waiting.take() {
            return Ok(Some((self.kmer(line)?, count)));
        }
        if line.is_empty() {
            return Ok(None);
        }
        if self.form == Form::Fasta {
            *waiting = Some(self.fasta_count(line)?);
            return Ok(None);
        }
        let (kmer, count) = fields(line);
        let kmer = self.kmer(kmer)?;
        match (self.form, count) {
            (Form::Bare, []) => Ok(Some((kmer, 1))),
            (Form::Bare, _) => Err("something follows this k-mer, unlike the first".into()),
            (_, []) => Err("this k-mer has no count, unlike the first".into()),
            _ => match parse_count(count) {
                Some(count) => Ok(Some((kmer, count))),
                None => Err(format!("expected one count after the k-mer, not {}", quote(count))),
            },
        }
    }

    fn fasta_count(self, line: &[u8]) -> Result<u32, String> {
        let count = match self.purpose {
            Purpose::Import => line.strip_prefix(b">").and_then(parse_count),
            Purpose::Query(_) => line.starts_with(b">").then_some(1),
        };
        count.ok_or_else(|| match self.purpose {
            Purpose::Import => format!("expected `>COUNT`, not {}; {FOR_READS}", quote(line)),
            Purpose::Query(_) => format!("expected a header, not {}", quote(line)),
        })
    }

    fn kmer(self, word: &[u8]) -> Result<&[u8], String> {
        let (is_sequence, wanted) = match self.purpose {
            Purpose::Import => (all(word, is_base), "a k-mer of A, C, G and T"),
            Purpose::Query(_) => (all(word, is_sequence_byte), "a k-mer"),
        };
        match (word.len(), self.k) {
            (0, _) => Err("expected a k-mer, but found none".into()),
            _ if !is_sequence => Err(format!("expected {wanted}, not {}", quote(word))),
            (length, k) if length == k => Ok(word),
            (length, _) if length > MAX_K => {
                Err(format!("{length} bases are past the limit of {MAX_K} for a k-mer"))
            }
            (length, k) => Err(format!("this k-mer has {length} bases, but the table's k is {k}")),
        }
    }
}

/// Appends a line, or enough to show that it is too long. Returns whether there was one.
fn read_line(stream: &mut ByteStream, text: &mut Vec<u8>) -> io::Result<bool> {
    Ok(stream.by_ref().take(MAX_LINE as u64 + 2).read_until(b'\n', text)? > 0)
}

/// A line without the blanks around it and the empty cells after it. A comment has nothing.
pub(super) fn content(line: &[u8]) -> Result<&[u8], &'static str> {
    let content = without_empty_cells(line);
    if memchr::memchr(b'\r', content).is_some() {
        Err("convert the CR line ends to LF or CRLF")
    } else if line.strip_suffix(b"\n").unwrap_or(line).len() > MAX_LINE {
        Err("the line is longer than the limit of 64 KiB")
    } else {
        Ok(if content.starts_with(b"#") { &[] } else { content })
    }
}

/// A line without the blanks before it, and without the blanks and separators after it.
pub(super) fn without_empty_cells(line: &[u8]) -> &[u8] {
    let mut cells = line.trim_ascii();
    while let [rest @ .., last] = cells
        && SEPARATORS.contains(last)
    {
        cells = rest;
    }
    cells
}

/// The first cell of a line, and all that follows it.
fn fields(line: &[u8]) -> (&[u8], &[u8]) {
    match line.iter().position(|byte| SEPARATORS.contains(byte)) {
        Some(end) => (unquoted(&line[..end]), unquoted(line[end + 1..].trim_ascii_start())),
        None => (unquoted(line), &[]),
    }
}

pub(super) fn unquoted(cell: &[u8]) -> &[u8] {
    match cell {
        [b'"', inner @ .., b'"'] => inner,
        _ => cell,
    }
}

/// Whether a line names the columns. A k-mer with a wrong letter or two is not taken for that.
fn is_header(line: &[u8], purpose: Purpose) -> bool {
    let (first, _) = fields(line);
    let bases = first.iter().filter(|&&letter| is_base(letter) || b"Nn".contains(&letter)).count();
    first.first().is_some_and(u8::is_ascii_alphabetic)
        && 2 * bases < first.len()
        && line
            .split(|byte| SEPARATORS.contains(byte))
            .all(|cell| parse_count(unquoted(cell)).is_none())
        && purpose != Purpose::Query(first.len())
}

/// A count that is too high saturates.
fn parse_count(text: &[u8]) -> Option<u32> {
    parse_whole(text).map(|count| count.try_into().unwrap_or(u32::MAX))
}

/// A whole number as people save it. One that is too high saturates.
pub(super) fn parse_whole(text: &[u8]) -> Option<u64> {
    let text = text.trim_ascii_start();
    text.first().filter(|first| first.is_ascii_digit())?;
    if text.iter().all(u8::is_ascii_digit) {
        let add =
            |count: u64, digit: &u8| count.saturating_mul(10).saturating_add((digit - b'0').into());
        return Some(text.iter().fold(0, add));
    }
    // R writes 1e+05, and pandas 2.0. In 1.000 the point may stand between thousands.
    let is_plain_float = text.ends_with(b".0") || text.iter().any(|byte| b"eE".contains(byte));
    let float: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    (is_plain_float && float.fract() == 0.0).then_some(float as u64)
}

fn is_base(letter: u8) -> bool {
    matches!(letter | 0x20, b'a' | b'c' | b'g' | b't' | b'u')
}

/// Whether every letter of a word is allowed. There is no branch for each letter.
#[inline(always)]
fn all(word: &[u8], is_allowed: impl Fn(u8) -> bool) -> bool {
    word.iter().fold(true, |all, &letter| all & is_allowed(letter))
}

/// The start of some text, for a message.
fn quote(text: &[u8]) -> String {
    const MOST: usize = 80;
    let more = if text.len() > MOST { "…" } else { "" };
    format!("'{}{more}'", text[..text.len().min(MOST)].escape_ascii())
}
