//! A piece of one input, from being read to being parsed.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::card::CardBatch;
use super::dump::DumpPart;
use super::fastx::{ChunkSeam, ChunkText, FastxFormat};
use super::gzip::Fault;
use super::gzip::parallel::SharedBytes;
use super::needs::CardState;
use super::parsing::Parsing;
use super::strict::StrictParser;
use super::{bam, clean};
use crate::dna::{Batch, run_starts};
use crate::error::{Error, InFile, Result};
use crate::gpu::Stream;
use crate::kind::Kind;

/// Room in front of the bytes read, for what the chunk before left over.
const HEADROOM: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
pub(super) enum ChunkContent {
    #[default]
    Text,
    /// Whole BAM records, after this many earlier ones. A card may have parsed them.
    Bam { before: u64 },
    /// KFF blocks, which the reader has put in the batch.
    Blocks,
    /// Whole entries of a dump of counts.
    Dump(DumpPart),
    /// Text that a card has parsed.
    Card,
}

/// Where the bytes lie that a chunk has yet to load.
pub(super) enum Deferred {
    InFile(Arc<File>, u64),
    Inflated(SharedBytes),
}

#[derive(Default)]
pub(super) struct Chunk {
    pub file: Arc<str>,
    pub content: ChunkContent,
    /// Whether the input ends here.
    pub last: bool,
    /// The bytes of the last block, if it is BGZF text that ends here without its end block.
    pub unended_block: Option<u64>,
    /// The bytes of the input's longest FASTQ record, once its last chunk is confirmed.
    pub longest_record: usize,
    /// Doubts about the whole input, without its name.
    pub warnings: Vec<&'static str>,
    /// What a KFF table says that it was counted from.
    pub recorded_kind: Option<Kind>,
    /// Whether its homopolymers are compressed.
    pub hpc: bool,
    pub format: FastxFormat,
    pub begins: ChunkSeam,
    pub ends: ChunkSeam,
    /// How the text ends, if what follows it is parsed already.
    pub forced_end: Option<ChunkSeam>,
    pub on_card: Option<CardBatch>,
    pub bytes_inflated_on_gpu: u64,
    /// The BAM records that are secondary or supplementary, and so no reads.
    pub other_alignments: usize,
    /// Where parsing ended, if it succeeded on the guess that the chunk `begins` as it seems to.
    pub guess: Option<StrictParser>,
    pub weights: Vec<u32>,
    pub buffer: Vec<u8>,
    start: usize,
    end: usize,
    deferred: Option<Deferred>,
}

impl Chunk {
    /// Forgets what only some kinds of input set.
    pub fn reset(&mut self) {
        self.content = ChunkContent::Text;
        (self.start, self.end) = (0, 0);
        self.unended_block = None;
        self.warnings.clear();
        self.forced_end = None;
        self.on_card = None;
        self.bytes_inflated_on_gpu = 0;
        self.other_alignments = 0;
        self.weights.clear();
    }

    /// Fills the chunk with the text that a card has parsed, to be parsed again.
    pub fn download_text(&mut self, stream: &mut Stream, batch: &CardBatch) -> Result<()> {
        stream.download(batch.text_on_card(), &mut self.buffer)?;
        self.start = 0;
        self.end = self.buffer.len();
        if let ChunkContent::Card = self.content {
            self.content = ChunkContent::Text;
        }
        self.guess = None;
        Ok(())
    }

    pub fn text(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The text, with what a parser needs to know of it.
    pub fn to_parse(&self) -> ChunkText<'_> {
        let Self { format, begins, ends, last, .. } = *self;
        ChunkText { bytes: self.text(), format, begins, ends, last }
    }

    fn make_room(&mut self, size: usize) -> &mut [u8] {
        (self.start, self.end) = (HEADROOM, HEADROOM + size);
        if self.buffer.len() < self.end {
            self.buffer.resize(self.end, 0);
        }
        &mut self.buffer[self.start..self.end]
    }

    /// Reads `size` bytes, or all that are left. Returns whether the stream has ended.
    pub fn read(&mut self, stream: &mut impl Read, size: usize) -> io::Result<bool> {
        let mut unended_block = None;
        let mut room = self.make_room(size);
        while !room.is_empty() {
            match stream.read(room) {
                Ok(0) => break,
                Ok(count) => room = &mut room[count..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if let Some(Fault::NoEndBlock { last_size }) = Fault::of(&error) => {
                    unended_block = Some(last_size);
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        let missing = room.len();
        self.end -= missing;
        self.unended_block = unended_block;
        Ok(missing > 0)
    }

    /// Leaves reading to `load`, which may run on any thread.
    pub fn defer(&mut self, place: Deferred, size: usize) {
        (self.deferred, self.start, self.end) = (Some(place), 0, size);
    }

    pub fn load(&mut self) -> Result<()> {
        let Some(place) = self.deferred.take() else { return Ok(()) };
        let room = self.make_room(self.end);
        match place {
            Deferred::InFile(file, offset) => file.read_exact_at(room, offset),
            Deferred::Inflated(shared) => shared.bytes().read_exact(room),
        }
        .in_file(&self.file)
    }

    pub fn prepend(&mut self, bytes: &[u8]) {
        if let Some(start) = self.start.checked_sub(bytes.len()) {
            self.buffer[start..self.start].copy_from_slice(bytes);
            self.start = start;
        } else {
            self.buffer.truncate(self.end);
            self.buffer.splice(..self.start, bytes.iter().copied());
            (self.start, self.end) = (0, self.buffer.len());
        }
    }

    pub fn truncate(&mut self, length: usize) {
        self.end = self.start + length;
    }

    /// Fills the batch, as far as that is possible without the chunks before.
    pub fn parse(&mut self, batch: &mut Batch, parsing: Parsing) -> Result<()> {
        let lowest = parsing.lowest_quality();
        match self.content {
            ChunkContent::Text => {
                self.guess = clean::parse(self.to_parse(), batch, lowest).or_else(|| {
                    let mut parser = StrictParser::at(self.begins)?;
                    parser.parse(self.to_parse(), batch, lowest).ok().map(|()| parser)
                });
            }
            ChunkContent::Bam { .. } if let Some(on_card) = &self.on_card => {
                self.other_alignments = on_card.lines - on_card.rows.len();
            }
            ChunkContent::Bam { before } => {
                let outcome = bam::parse(&self.buffer, before, batch, parsing.lowest_bam_quality());
                self.other_alignments = outcome.map_err(|cause| Error::input(&self.file, cause))?;
            }
            ChunkContent::Dump(part) => {
                let outcome = part.pack(&self.buffer, batch, &mut self.weights);
                outcome.map_err(|cause| Error::input(&self.file, cause))?;
                if self.hpc {
                    check_compressed(batch).map_err(|cause| Error::input(&self.file, cause))?;
                }
            }
            ChunkContent::Card => {
                let on_card = self.on_card.as_ref();
                self.guess = on_card.and_then(|batch| {
                    StrictParser::after(batch.lines, batch.longest_record, self.ends)
                });
            }
            ChunkContent::Blocks => _ = batch.seal(false),
        }
        Ok(())
    }

    /// Compresses the homopolymers of the batch that holds the chunk's reads, if that is asked for.
    /// K-mers are taken as they are.
    pub fn compress(&self, batch: &mut Batch) {
        if self.hpc && !matches!(self.content, ChunkContent::Blocks | ChunkContent::Dump(_)) {
            batch.compress_homopolymers();
        }
    }

    /// Whether `parse` has filled the batch on the host, if only on a guess.
    pub fn has_filled_batch(&self, card: CardState) -> bool {
        match self.content {
            ChunkContent::Text => self.guess.is_some(),
            _ if self.on_card.is_some() => !card.keeps_batches(),
            _ => true,
        }
    }
}

/// Refuses k-mers that homopolymer compression cannot have left.
fn check_compressed(kmers: &Batch) -> Result<(), String> {
    let mut rows = (0..kmers.rows()).map(|row| &kmers.letters()[kmers.row(row)]);
    match rows.find(|kmer| run_starts(kmer).count() < kmer.len()) {
        Some(kmer) => {
            Err(format!("the k-mer {} is not homopolymer-compressed", kmer.escape_ascii()))
        }
        None => Ok(()),
    }
}
