//! Opens each input in turn, recognises its format and hands out its chunks.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::chunk::{Chunk, Content};
use super::cut::Format;
use super::decode::{Stream, decode, peek};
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
    waiting: std::vec::IntoIter<Source>,
    options: Options,
}

impl Reader {
    pub fn open(sources: Vec<Source>, options: Options) -> Result<Self> {
        let mut reader = Self { current: None, waiting: sources.into_iter(), options };
        reader.open_next()?;
        Ok(reader)
    }

    fn open_next(&mut self) -> Result<()> {
        if let Some(source) = self.waiting.next() {
            let open = recognise(source.open()?, &self.options).in_file(&source.name)?;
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

fn recognise(mut file: File, options: &Options) -> io::Result<Open> {
    let metadata = file.metadata()?;
    if metadata.is_file() {
        let (start, mut first) = (file.stream_position()?, [0]);
        if start < metadata.len()
            && file.read_at(&mut first, start)? == 1
            && matches!(&first, b">" | b"@")
        {
            let end = file.seek(SeekFrom::End(0))?;
            return Ok(Open::Plain(Arc::new(file), start..end.max(start), Format::of(&first)));
        }
    }
    let (start, mut stream) = peek(decode(file, options)?)?;
    Ok(if start.starts_with(bam::MAGIC) {
        bam::skip_header(&mut stream)?;
        Open::Bam(stream, 0)
    } else if start.starts_with(kff::MAGIC) {
        Open::Kff(Box::new(kff::Reader::new(stream)?))
    } else {
        Open::Text(stream, None)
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
