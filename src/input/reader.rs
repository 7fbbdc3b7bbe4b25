//! Opens each input in turn, and hands out its chunks.

use std::collections::VecDeque;
use std::io::{self, BufReader};

use super::card::{Candidate, CardFiles, hand_over};
use super::chunk::{Chunk, Content};
use super::cut::Format;
use super::decode::Stream;
use super::dump::{Dump, Purpose};
use super::open::{Input, Open};
use super::{Card, Container, Needs, Options, Source, bam, sniff};
use crate::dna::Batch;
use crate::error::{Error, InFile, Result};
use crate::{kff, system};

/// The most bytes of a chunk.
const LARGEST: usize = 1 << 28;
/// No empty chunks follow a BAM record of up to this many bytes.
const LONG_RECORD: usize = 1 << 19;
/// About what a pipe or a disk gives while a card starts.
const MOST_PREFETCHED: usize = 128 << 20;

pub(super) struct Reader {
    /// These come first, then the current input, then those that wait.
    on_card: Option<CardFiles>,
    current: Option<Input>,
    waiting: VecDeque<Source>,
    options: Options,
    /// A BAM record is never cut. Empty chunks follow one that fills many, so that a pipeline's fixed
    /// number of chunks still bounds the bytes under way.
    owed_chunks: usize,
}

impl Reader {
    pub fn open(sources: Vec<Source>, options: Options) -> Result<Self> {
        let mut reader =
            Self { on_card: None, current: None, waiting: sources.into(), options, owed_chunks: 0 };
        reader.open_next(true)?;
        Ok(reader)
    }

    fn open_next(&mut self, may_use_card: bool) -> Result<()> {
        if let Some(source) = self.waiting.pop_front() {
            self.current = Some(Input::open(&source, &self.options, may_use_card)?);
        }
        Ok(())
    }

    pub fn unopened(&self) -> usize {
        self.waiting.len()
    }

    pub fn k(&self) -> Option<usize> {
        // A pipe cannot be looked into before its turn.
        let mut files = self.waiting.iter().filter(|source| source.can_be_read_again());
        let k_of_dump = |file| Dump::open(file, &Options::default(), Purpose::Import).ok()?.k;
        match self.current.as_ref().map(|input| &input.open) {
            Some(Open::Kff(reader)) => reader.k(),
            Some(Open::Dump(dump)) => dump.k.or_else(|| files.find_map(k_of_dump)),
            _ => {
                files.find_map(|file| kff::Reader::new(BufReader::new(file.open().ok()?)).ok()?.k())
            }
        }
    }

    pub fn container(&self) -> Option<Container> {
        let format = match &self.current.as_ref()?.open {
            Open::Plain(_, _, format) => Some(*format),
            Open::Undecided(_, Candidate { format: None, .. }) | Open::Bam(..) => {
                return Some(Container::Bam);
            }
            Open::Undecided(_, found) => found.format,
            Open::Text(_, format) => *format,
            Open::Kff(_) | Open::Dump(_) => return Some(Container::Kmers),
        };
        format.map(|format| match format {
            Format::Fasta => Container::Fasta,
            Format::Fastq => Container::Fastq,
        })
    }

    /// Whether the current input is gzip that neither the host nor a card has begun.
    pub fn is_at_gzip(&self) -> bool {
        matches!(&self.current, Some(Input { open: Open::Undecided(_, found), .. }) if found.is_gzip)
    }

    /// Fetches up to `room` bytes of an input that a card will read, until it `is_ready`.
    pub fn prefetch(&mut self, room: usize, is_ready: impl Fn() -> bool) -> Result<()> {
        let room = room.min(MOST_PREFETCHED);
        match &mut self.current {
            Some(Input { open: Open::Undecided(input, _), name, .. }) => {
                input.prefetch(room, is_ready).in_file(name)
            }
            Some(Input { open: Open::Plain(file, ..), .. }) => {
                system::read_soon(file, room);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Returns false after the last input, or at one that waits for a card to start. Every input has
    /// at least one chunk.
    pub fn read(&mut self, chunk: &mut Chunk, batch: &mut Batch, needs: Needs) -> Result<bool> {
        let size = self.options.chunk_size.saturating_mul(needs.sizing.times);
        let size = size.min(needs.sizing.most).min(LARGEST);
        self.options.threads = self.options.threads.min(needs.most_decoders.unwrap_or(usize::MAX));
        chunk.reset();
        if self.owed_chunks > 0 {
            self.owed_chunks -= 1;
            chunk.content = Content::Bam { before: 0 };
            chunk.buffer.clear();
            chunk.last = false;
            return Ok(true);
        }
        if self.on_card.is_none() {
            if self.current.is_none() {
                self.open_next(!matches!(needs.card, Card::Absent))?;
            }
            let Some(input) = self.current.take() else { return Ok(false) };
            match needs.card {
                Card::Ready(card) if input.suits_card() => {
                    let files = hand_over(input, &mut self.waiting, &self.options, card, size)?;
                    self.on_card = Some(files);
                }
                Card::Starting if input.suits_card() => {
                    self.current = Some(input);
                    return Ok(false);
                }
                _ => {
                    let mut input = input.on_host(&self.options)?;
                    read_on_host(&mut input, size, chunk, batch, needs, &self.options)?;
                    self.current = Some(input).filter(|_| !chunk.last);
                }
            }
        }
        if let Some(files) = &mut self.on_card {
            files.read(chunk, size)?;
            self.on_card.take_if(|files| files.has_ended());
        }
        if let (Content::Bam { .. }, false) = (chunk.content, chunk.last) {
            self.owed_chunks = (chunk.buffer.len() / size.max(LONG_RECORD)).saturating_sub(1);
        }
        Ok(true)
    }
}

/// `size` is the bytes of a chunk of FASTQ.
fn read_on_host(
    Input { name, open, prefix }: &mut Input,
    size: usize,
    chunk: &mut Chunk,
    batch: &mut Batch,
    needs: Needs,
    options: &Options,
) -> Result<()> {
    chunk.file = name.clone();
    chunk.warning = match (prefix.take(), &mut *open) {
        (None, _) | (_, Open::Bam(..)) => None,
        (_, Open::Kff(reader)) => table_warning(reader, needs).in_file(&name)?,
        (Some(prefix), _) => sniff::warning(&prefix, options.parsing.min_quality > 0),
    };
    chunk.last = match open {
        Open::Plain(file, left, format) => {
            let size = (left.end - left.start).min(format.chunk_size(size) as u64);
            chunk.defer(file.clone(), left.start, size as usize);
            (options.progress)(size);
            left.start += size;
            left.is_empty()
        }
        Open::Text(stream, format) => {
            let size = format.unwrap_or_default().chunk_size(size);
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
        Open::Dump(dump) => {
            let k = needs.k.expect("only counting reads dumps");
            // The weights take four bytes for each letter.
            let (part, is_last) = dump.read(k, size / 2, &mut chunk.buffer).in_file(name)?;
            chunk.content = Content::Dump(part);
            is_last
        }
        Open::Undecided(..) => unreachable!("the host has taken it"),
    };
    Ok(())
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
