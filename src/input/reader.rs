//! Opens each input in turn, recognises its format and hands out its chunks.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::chunk::{Chunk, Content};
use super::cut::Format;
use super::decode::{Stream, decode, peek};
use super::sniff::{self, Kind, PREFIX};
use super::{Needs, Options, Sizing, Source, bam};
use crate::dna::Batch;
use crate::error::{Error, InFile, Result};
use crate::kff;

/// The most bytes of a chunk.
const LARGEST: usize = 1 << 28;

enum Open {
    /// Uncompressed text in a regular file, which all threads can read at once.
    Plain(Arc<File>, Range<u64>, Option<Format>),
    /// With its format, once that has shown.
    Text(Stream, Option<Format>),
    /// With the number of records read.
    Bam(Stream, u64),
    Kff(Box<kff::Reader<Stream>>),
}

impl Open {
    /// The bytes of its next chunk, where the options ask for `usual`.
    fn chunk_size(&self, usual: usize, Sizing { times, most }: Sizing) -> usize {
        let size = usual.saturating_mul(times).min(most).min(LARGEST);
        match self {
            // A byte of FASTA gives up to three times the k-mers of a byte of FASTQ.
            Self::Plain(.., Some(Format::Fasta)) | Self::Text(_, Some(Format::Fasta) | None) => {
                size.div_ceil(3)
            }
            _ => size,
        }
    }
}

pub(super) struct Reader {
    current: Option<(Arc<str>, Open)>,
    /// The start of the current input, until its first chunk is read.
    prefix: Option<Vec<u8>>,
    waiting: std::vec::IntoIter<Source>,
    options: Options,
}

impl Reader {
    pub fn open(sources: Vec<Source>, options: Options) -> Result<Self> {
        let mut reader =
            Self { current: None, prefix: None, waiting: sources.into_iter(), options };
        reader.open_next()?;
        Ok(reader)
    }

    fn open_next(&mut self) -> Result<()> {
        if let Some(source) = self.waiting.next() {
            let (prefix, open) = recognise(&source, &self.options)?;
            self.prefix = Some(prefix);
            self.current = Some((source.name, open));
        }
        Ok(())
    }

    pub fn k(&self) -> Option<usize> {
        if let Some((_, Open::Kff(reader))) = &self.current {
            return reader.k();
        }
        // A pipe cannot be looked into before its turn.
        let later = self.waiting.as_slice().iter();
        later
            .filter(|source| source.size().is_some() && !source.is_standard_input())
            .find_map(|source| kff::Reader::new(BufReader::new(source.open().ok()?)).ok()?.k())
    }

    /// Returns false after the last input. Every input has at least one chunk.
    pub fn read(&mut self, chunk: &mut Chunk, batch: &mut Batch, needs: Needs) -> Result<bool> {
        if self.current.is_none() {
            self.open_next()?;
        }
        let Some((name, open)) = &mut self.current else { return Ok(false) };
        let size = open.chunk_size(self.options.chunk_size, needs.sizing);
        (chunk.file, chunk.content) = (name.clone(), Content::Text);
        chunk.weights.clear();
        chunk.lacks_end_block = false;
        chunk.warning = match (self.prefix.take(), &mut *open) {
            (None, _) | (_, Open::Bam(..)) => None,
            (_, Open::Kff(reader)) => table_warning(reader, needs).in_file(&name)?,
            (Some(prefix), _) => sniff::warning(&prefix, self.options.min_quality > 0),
        };
        chunk.last = match open {
            Open::Plain(file, left, _) => {
                let size = (left.end - left.start).min(size as u64);
                chunk.defer(file.clone(), left.start, size as usize);
                (self.options.progress)(size);
                left.start += size;
                left.is_empty()
            }
            Open::Text(stream, format) => {
                let is_last = chunk.read(stream, size).in_file(name)?;
                *format = format.or_else(|| Format::of(chunk.text()));
                is_last
            }
            Open::Bam(stream, records) => {
                chunk.content = Content::Bam { before: *records };
                bam::read(stream, size, &mut chunk.buffer, records).in_file(name)?
            }
            Open::Kff(reader) => {
                chunk.content = Content::Blocks;
                read_blocks(reader, size / 2, chunk, batch, needs)?
            }
        };
        if chunk.last {
            self.current = None;
        }
        Ok(true)
    }
}

/// Opens an input as what its first bytes show, and returns those too.
fn recognise(source: &Source, options: &Options) -> Result<(Vec<u8>, Open)> {
    let name = &source.name;
    let kind = |prefix: &[u8]| {
        sniff::recognise(prefix, name).map_err(|refusal| Error::input(name, refusal))
    };
    let mut file = source.open()?;
    if let Some((prefix, range)) = plain_text(&mut file).in_file(name)? {
        kind(&prefix)?;
        let open = Open::Plain(Arc::new(file), range, Format::of(&prefix));
        return Ok((prefix, open));
    }
    let (prefix, mut stream) = decode(file, options).and_then(peek).in_file(name)?;
    let open = match kind(&prefix)? {
        Kind::Text(format) => Open::Text(stream, format),
        Kind::Bam => bam::skip_header(&mut stream).map(|()| Open::Bam(stream, 0)).in_file(name)?,
        Kind::Kff => Open::Kff(Box::new(kff::Reader::new(stream).in_file(name)?)),
    };
    Ok((prefix, open))
}

/// The first bytes and the extent of a regular file that begins with a header, which uses it up.
fn plain_text(file: &mut File) -> io::Result<Option<(Vec<u8>, Range<u64>)>> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let start = file.stream_position()?;
    let mut prefix = vec![0; metadata.len().saturating_sub(start).min(PREFIX as u64) as usize];
    if file.read_exact_at(&mut prefix, start).is_err() || !matches!(prefix[..], [b'>' | b'@', ..]) {
        return Ok(None);
    }
    let end = file.seek(SeekFrom::End(0))?;
    Ok(Some((prefix, start..end.max(start))))
}

/// What is lost when a table is read as sequences.
fn table_warning(
    reader: &mut kff::Reader<Stream>,
    needs: Needs,
) -> io::Result<Option<&'static str>> {
    let has_counts = reader.section()?.is_some_and(|section| section.data_size > 0);
    let is_forward_table = !reader.is_canonical() && (has_counts || reader.is_unique());
    Ok(if has_counts && !needs.weights {
        Some(
            "this command drops the table's counts, and takes each k-mer once; `superk count` \
             keeps them",
        )
    } else if is_forward_table && needs.weights && !needs.strands {
        Some("the table's two strands are added together; --forward keeps them apart")
    } else {
        None
    })
}

/// Fills the batch with about `size` bases. Returns whether the file has ended.
fn read_blocks(
    reader: &mut kff::Reader<Stream>,
    size: usize,
    chunk: &mut Chunk,
    batch: &mut Batch,
    needs: Needs,
) -> Result<bool> {
    let file = &chunk.file;
    if needs.strands && reader.is_canonical() {
        return Err(Error::Usage(format!(
            "{file} holds canonical k-mers, so --forward cannot tell their strands apart"
        )));
    }
    let mut block = kff::Block::default();
    batch.clear();
    while batch.rows() == 0 || batch.filled() < size {
        if !reader.read_block(&mut block, needs.weights).in_file(file)? {
            return Ok(true);
        }
        if let Some((k, own)) = needs.k.zip(reader.k()).filter(|(k, own)| k != own) {
            return Err(Error::Usage(format!(
                "{file} holds {own}-mers, but this run needs {k}-mers"
            )));
        }
        batch.begin_row(itoa::Buffer::new().format(block.number).as_bytes());
        if !block.counts.is_empty() || !chunk.weights.is_empty() {
            chunk.weights.resize(batch.filled(), 1);
            chunk.weights.extend(&block.counts);
            chunk.weights.resize(batch.filled() + block.letters.len(), 1);
        }
        batch.push(&block.letters);
    }
    Ok(false)
}
