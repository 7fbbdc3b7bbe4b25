//! Opens each input in turn, and hands out its chunks.

use std::collections::VecDeque;

use super::bam::{self, BamHeader};
use super::card::{Candidate, CardFiles, hand_over};
use super::chunk::{Chunk, ChunkContent, Deferred};
use super::container::Container;
use super::database::{jellyfish, jellyfish_as_kff, kmc_as_kff};
use super::decode::{ByteStream, peek_at, stream};
use super::dump::{Dump, Purpose};
use super::fastx::FastxFormat;
use super::needs::{CardState, Needs};
use super::open::{Input, Open};
use super::options::Options;
use super::rewound::Rewound;
use super::source::Source;
use super::table_head::{Strands, TableHead};
use crate::dna::Batch;
use crate::error::{Error, InFile, Result};
use crate::{kff, system};

/// The most bytes of a chunk.
const LARGEST: usize = 1 << 28;
/// No empty chunks follow a BAM record of up to this many bytes.
const LONG_RECORD: usize = 1 << 19;
/// About what a pipe or a disk gives while a card starts.
const MOST_PREFETCHED: usize = 128 << 20;

pub(super) struct ChunkReader {
    /// The files that the card reads. They come first, then the current input, then those that
    /// wait.
    on_card: Option<CardFiles>,
    current: Option<Input>,
    waiting: VecDeque<Source>,
    /// The first of those that wait and cannot be read again, if it was opened to look into it.
    early_pipe: Option<Result<Input>>,
    /// Whether an input that cannot be read again has been opened.
    has_met_pipe: bool,
    /// The heads of the KFF inputs that show before reading, once they have been looked for.
    table_heads: Option<Vec<TableHead>>,
    strands: Strands,
    options: Options,
    /// A BAM record is never cut. Empty chunks follow one that fills many, so that a pipeline's fixed
    /// number of chunks still bounds the bytes under way.
    owed_chunks: usize,
}

impl ChunkReader {
    pub fn open(sources: Vec<Source>, options: Options) -> Result<Self> {
        let mut reader = Self {
            on_card: None,
            current: None,
            waiting: sources.into(),
            early_pipe: None,
            has_met_pipe: false,
            table_heads: None,
            strands: Strands::default(),
            owed_chunks: 0,
            options,
        };
        reader.open_next(true)?;
        Ok(reader)
    }

    /// A reader of the same `sources` from their start, which takes over what this one knows.
    pub fn reopen(&mut self, sources: Vec<Source>) -> Result<Self> {
        Ok(Self {
            early_pipe: self.early_pipe.take(),
            table_heads: self.table_heads.take(),
            strands: self.strands,
            ..Self::open(sources, self.options.clone())?
        })
    }

    fn open_next(&mut self, may_use_card: bool) -> Result<()> {
        if let Some(source) = self.waiting.pop_front() {
            self.has_met_pipe |= !source.can_be_read_again();
            let early = self.early_pipe.take_if(|_| !source.can_be_read_again());
            let open = || Input::open(&source, &self.options, may_use_card);
            self.current = Some(early.unwrap_or_else(open)?);
        }
        Ok(())
    }

    /// The bytes of the next of its sources that cannot be opened again. Nothing may have been read.
    pub fn take_pipe(&mut self, source: &Source) -> Result<Rewound> {
        let first = self.current.take().filter(|input| input.name == source.name);
        match first.map(Ok).or_else(|| self.early_pipe.take()) {
            Some(opened) => opened?.rewind(),
            None => source.open().map(Rewound::from),
        }
    }

    pub fn unopened(&self) -> usize {
        self.waiting.len()
    }

    pub fn k(&mut self) -> Option<usize> {
        let Some(Input { open: Open::Dump(dump), .. }) = &self.current else {
            return self.table_heads().iter().find_map(|head| head.k);
        };
        // A pipe cannot be looked into before its turn.
        let mut files = self.waiting.iter().filter(|source| source.can_be_read_again());
        let k_of_dump = |file| Dump::open(file, &Options::default(), Purpose::Import).ok()?.k;
        dump.k.or_else(|| files.find_map(k_of_dump))
    }

    /// The heads of the KFF inputs among the files and the first pipe. A further pipe waits for its
    /// turn, since its writer may be held up at the first. So does whatever is wrong with an input.
    pub fn table_heads(&mut self) -> &[TableHead] {
        let head_of = |input: &mut Input| input.table_head().ok().flatten();
        self.table_heads.get_or_insert_with(|| {
            let mut heads = Vec::from_iter(self.current.as_mut().and_then(head_of));
            for source in self.waiting.iter().filter(|_| !self.options.are_dumps) {
                if source.can_be_read_again() {
                    heads.extend(head_of_file(source));
                } else if !self.has_met_pipe {
                    self.has_met_pipe = true;
                    let pipe = self.early_pipe.insert(Input::open(source, &self.options, true));
                    heads.extend(pipe.as_mut().ok().and_then(head_of));
                }
            }
            self.options.parsing.hpc |= heads.iter().any(|head| head.is_hpc);
            heads
        })
    }

    pub fn take_table_if(
        &mut self,
        suits: impl FnOnce(kff::TableFrame) -> bool,
    ) -> Option<(kff::TableFrame, Box<kff::Reader<ByteStream>>)> {
        let Open::Kff(reader) = &self.current.as_ref()?.open else { return None };
        let frame = reader.unread_table().filter(|&frame| suits(frame))?;
        let Open::Kff(reader) = self.current.take()?.open else { return None };
        Some((frame, reader))
    }

    /// Whether homopolymers are compressed, as the options or a table among the inputs asks.
    pub fn is_hpc(&mut self) -> bool {
        self.table_heads();
        self.options.parsing.hpc
    }

    pub fn compress_homopolymers(&mut self) {
        self.options.parsing.hpc = true;
    }

    pub fn vet_tables(&mut self, strands: Strands, weights: bool) -> Result<()> {
        self.strands = strands;
        let heads = self.table_heads().to_vec();
        heads.iter().try_for_each(|head| self.vet_table(head, weights).map(drop))
    }

    /// A warning about a KFF input, or its refusal.
    fn vet_table(&self, head: &TableHead, weights: bool) -> Result<Option<&'static str>> {
        let forward_table = self.table_heads.iter().flatten().find(|head| head.is_forward_table);
        head.check_strands(self.strands, forward_table)?;
        head.check_hpc(self.options.parsing.hpc)?;
        head.check_counts(self.options.counts, weights)
    }

    /// Refuses an input of any format that does not suit the run, or returns a warning. An input
    /// that has been begun gives neither.
    fn vet(&self, input: &mut Input, needs: Needs) -> Result<Option<&'static str>> {
        if input.prefix.is_none() {
            return Ok(None);
        }
        match input.table_head()? {
            Some(head) => self.vet_table(&head, needs.weights),
            None => input.vet_text(&self.options, needs.k),
        }
    }

    pub fn container(&self) -> Option<Container> {
        let format = match &self.current.as_ref()?.open {
            Open::Plain(_, _, format) | Open::Inflating(_, format) => Some(*format),
            Open::Undecided(_, Candidate { format: None, .. })
            | Open::Bam(..)
            | Open::Alignments(_) => {
                return Some(Container::Bam);
            }
            Open::Undecided(_, found) => found.format,
            Open::Text(_, format) => *format,
            Open::Kff(_) | Open::Dump(_) => return Some(Container::Kmers),
        };
        format.map(|format| match format {
            FastxFormat::Fasta => Container::Fasta,
            FastxFormat::Fastq => Container::Fastq,
        })
    }

    /// Visits each input's name and BAM header. Nothing may have been read.
    pub fn each_bam_header(
        &mut self,
        mut visit: impl FnMut(&str, BamHeader) -> Result<()>,
    ) -> Result<()> {
        let mut visit =
            |input: &mut Input| input.bam_header().and_then(|it| visit(&input.name, it));
        self.current.iter_mut().try_for_each(&mut visit)?;
        self.waiting.iter().try_for_each(|source| match source.can_be_read_again() {
            true => visit(&mut Input::open(source, &self.options, true)?),
            false => Err(Error::Usage(format!(
                "{} is a pipe, whose header would come too late for the one that BAM output begins \
                 with; only the first of the reads may be a pipe",
                source.name
            ))),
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
        self.options.parsing.hpc = needs.hpc.unwrap_or(self.options.parsing.hpc);
        chunk.reset();
        chunk.hpc = self.options.parsing.hpc;
        if self.owed_chunks > 0 {
            self.owed_chunks -= 1;
            chunk.content = ChunkContent::Bam { before: 0 };
            chunk.buffer.clear();
            chunk.last = false;
            return Ok(true);
        }
        if self.on_card.is_none() {
            if self.current.is_none() {
                self.open_next(!matches!(needs.card, CardState::Absent))?;
            }
            let Some(input) = self.current.take() else { return Ok(false) };
            match needs.card {
                CardState::Ready(card) if input.suits_card() => {
                    let files =
                        hand_over(input, &mut self.waiting, &self.options, card, size, needs.k)?;
                    self.on_card = Some(files);
                }
                CardState::Starting if input.suits_card() => {
                    self.current = Some(input);
                    return Ok(false);
                }
                _ => {
                    let mut input = input.on_host(&self.options)?;
                    chunk.warnings.extend(self.vet(&mut input, needs)?);
                    read_on_host(&mut input, size, chunk, batch, needs, &self.options)?;
                    self.current = Some(input).filter(|_| !chunk.last);
                }
            }
        }
        if let Some(files) = &mut self.on_card {
            files.read(chunk, size)?;
            self.on_card.take_if(|files| files.has_ended());
        }
        if let (ChunkContent::Bam { .. }, false) = (chunk.content, chunk.last) {
            self.owed_chunks = (chunk.buffer.len() / size.max(LONG_RECORD)).saturating_sub(1);
        }
        Ok(true)
    }
}

/// `None` for a file that is neither KFF nor a database.
fn head_of_file(source: &Source) -> Option<TableHead> {
    let options = &Options::default();
    let content = match peek_at(stream(source, options).ok()?, jellyfish::START).ok()? {
        _ if source.kmc_prefixes.is_some() => kmc_as_kff(source, options).ok()?,
        (start, bytes) if jellyfish::is_database(&start) => {
            jellyfish_as_kff(&source.name, bytes, options).ok()?
        }
        (_, bytes) => bytes,
    };
    let mut reader = kff::Reader::new(content).ok()?;
    TableHead::of(&source.name, &mut reader).ok()
}

/// `size` is the bytes of a chunk of FASTQ.
fn read_on_host(
    Input { name, open, prefix, replay }: &mut Input,
    size: usize,
    chunk: &mut Chunk,
    batch: &mut Batch,
    needs: Needs,
    options: &Options,
) -> Result<()> {
    chunk.file = name.clone();
    *prefix = None;
    *replay = None;
    chunk.last = match open {
        Open::Plain(file, left, format) => {
            let size = (left.end - left.start).min(format.chunk_size(size) as u64);
            chunk.defer(Deferred::InFile(file.clone(), left.start), size as usize);
            (options.progress)(size);
            left.start += size;
            left.is_empty()
        }
        Open::Inflating(reader, format) => {
            let size = format.chunk_size(size);
            match reader.share(size).in_file(&name)? {
                Some(shared) => {
                    let size = shared.bytes().len();
                    chunk.defer(Deferred::Inflated(shared), size);
                    false
                }
                None => chunk.read(reader, size).in_file(name)?,
            }
        }
        Open::Text(stream, format) => {
            let size = format.unwrap_or_default().chunk_size(size);
            let is_last = chunk.read(stream, size).in_file(name)?;
            *format = format.or_else(|| FastxFormat::of(chunk.text()));
            is_last
        }
        Open::Bam(stream, records, header) => {
            *header = None;
            chunk.content = ChunkContent::Bam { before: *records };
            bam::read(stream, size, needs.verbatim, &mut chunk.buffer, records).in_file(name)?
        }
        Open::Alignments(alignments) => alignments.read(chunk, size, needs, options)?,
        Open::Kff(reader) => {
            chunk.content = ChunkContent::Blocks;
            chunk.recorded_kind = reader.kind();
            read_blocks(reader, size / 2, chunk, batch, needs)?
        }
        Open::Dump(dump) => {
            let k = needs.k.expect("only counting reads dumps");
            // The weights take four bytes for each letter.
            let (part, is_last) = dump.read(k, size / 2, &mut chunk.buffer).in_file(name)?;
            chunk.content = ChunkContent::Dump(part);
            is_last
        }
        Open::Undecided(..) => unreachable!("the host has taken it"),
    };
    Ok(())
}

/// Fills the batch with about `size` bases. Returns whether the file has ended.
fn read_blocks(
    reader: &mut kff::Reader<ByteStream>,
    size: usize,
    chunk: &mut Chunk,
    batch: &mut Batch,
    needs: Needs,
) -> Result<bool> {
    let file = &chunk.file;
    let mut block = kff::SequenceBlock::default();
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
