//! Paths and pipes to batches.
//!
//! An input is read in chunks. Each is cut where a record seems to begin and parsed on that guess,
//! on any thread. An ordered stage then checks the guess against where the chunk before really
//! ended, and parses again if it was wrong. So no result or error depends on where chunks end.

mod bam;
mod chunk;
mod clean;
mod cut;
mod decode;
mod gzip;
pub(crate) mod numbers;
mod paths;
#[cfg(any(test, fuzzing))]
pub(crate) mod probe;
mod reader;
mod sniff;
mod strict;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

pub(crate) use decode::{Progress, peek, stream};
pub(crate) use paths::Source;
pub(crate) use sniff::foreign;

use crate::dna::{Batch, Tail};
use crate::error::{Error, Result};
use crate::pipeline::{Pipeline, lock};
use chunk::{Chunk, Content};
use cut::{Cutter, Format};
use reader::Reader;
use strict::Parser;

const MAX_HEADER: usize = 1 << 20;
const MAX_READ: usize = 1 << 28;
const NO_END_BLOCK: &str = "the BGZF end block is missing; the last record is whole, but check \
                            that the file is complete";

#[derive(Clone)]
pub(crate) struct Options {
    /// Bases of a lower Phred quality break the sequence.
    pub min_quality: u8,
    pub chunk_size: usize,
    /// Threads that may decode one gzip file.
    pub threads: usize,
    pub progress: Progress,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_quality: 0, chunk_size: 1 << 19, threads: 1, progress: Arc::new(|_| ()) }
    }
}

/// How a consumer changes the size of chunks.
#[derive(Clone, Copy)]
pub(crate) struct Sizing {
    /// For one with a high cost for each batch.
    pub times: usize,
    /// In bytes, for one whose output is many times its input.
    pub most: usize,
}

impl Default for Sizing {
    fn default() -> Self {
        Self { times: 1, most: usize::MAX }
    }
}

/// What a consumer needs of the batches.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// Positions to repeat where a record runs over two batches.
    pub overlap: usize,
    /// The k that every KFF input must have.
    pub k: Option<usize>,
    /// Whether the counts of KFF inputs are used as weights.
    pub weights: bool,
    /// Whether the strands are counted apart, which a canonical table no longer allows.
    pub strands: bool,
    pub sizing: Sizing,
}

/// A batch on its way through a pipeline, with whatever the later stages add.
#[derive(Default)]
pub(crate) struct Item<T> {
    chunk: Chunk,
    pub batch: Batch,
    pub work: T,
}

impl<T> Item<T> {
    /// The count of the k-mer at each position of the batch, if the input has counts.
    pub fn weights(&self) -> Option<&[u32]> {
        Some(&self.chunk.weights[..]).filter(|weights| !weights.is_empty())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Totals {
    pub reads: u64,
    /// Breaks included.
    pub bases: u64,
    pub warnings: Vec<String>,
}

/// The records of a list of inputs, to be read once.
pub(crate) struct Reads {
    pub name: Arc<str>,
    reader: Mutex<Reader>,
    /// The lowest quality letter that keeps a base, or 0 to keep all.
    lowest: u8,
    cutter: Mutex<Cutter>,
    /// Where the batches so far have ended.
    place: Mutex<(Parser, Tail, FileTotals)>,
    totals: Mutex<Totals>,
}

impl Reads {
    /// Opens the first input, and each of the others when its turn comes.
    pub fn open(sources: Vec<Source>, options: Options) -> Result<Self> {
        Ok(Self {
            name: Source::names(&sources),
            lowest: match options.min_quality {
                0 => 0,
                quality => quality + b'!',
            },
            reader: Mutex::new(Reader::open(sources, options)?),
            cutter: Mutex::default(),
            place: Mutex::default(),
            totals: Mutex::default(),
        })
    }

    /// The k that a KFF input brings.
    pub fn k(&self) -> Option<usize> {
        lock(&self.reader).k()
    }

    /// The stages that fill each item's batch, from where any earlier such stages stopped.
    pub fn batches<T: Default + Send>(&self, needs: Needs) -> Pipeline<'_, Item<T>> {
        Pipeline::new(move |item: &mut Item<T>| {
            if item.batch.end() > 1 << 24 {
                // One very long read must not leave every item as large as it was.
                *item = Item::default();
            }
            lock(&self.reader).read(&mut item.chunk, &mut item.batch, needs)
        })
        .parallel(|item| item.chunk.load())
        .ordered(move |item| {
            lock(&self.cutter).cut(&mut item.chunk);
            Ok(())
        })
        .parallel(|item| item.chunk.parse(&mut item.batch, self.lowest))
        .ordered(move |Item { chunk, batch, .. }| {
            let (parser, tail, file) = &mut *lock(&self.place);
            if let Content::Text = chunk.content {
                let outcome = parser.confirm(chunk, batch, self.lowest);
                outcome.map_err(|cause| Error::input(&chunk.file, cause))?;
            }
            batch.link(tail, needs.overlap);
            file.add(chunk, batch, &self.totals)
        })
    }

    pub fn totals(&self) -> Totals {
        lock(&self.totals).clone()
    }
}

#[derive(Default)]
struct FileTotals {
    reads: u64,
    letters: u64,
    bases: u64,
}

impl FileTotals {
    fn add(&mut self, chunk: &Chunk, batch: &Batch, totals: &Mutex<Totals>) -> Result<()> {
        // Some sequencers write FASTQ so. Unlike FASTA, it shows almost any cut by a broken record.
        if chunk.lacks_end_block && chunk.format != Format::Fastq {
            return Err(Error::input(&chunk.file, gzip::Fault::NoEndBlock));
        }
        for warning in
            chunk.warning.into_iter().chain(chunk.lacks_end_block.then_some(NO_END_BLOCK))
        {
            lock(totals).warnings.push(format!("{}: {warning}", chunk.file));
        }
        self.reads += (batch.rows() - usize::from(batch.is_resumed())) as u64;
        self.letters += batch.length() as u64;
        self.bases += batch.bases() as u64;
        if !chunk.last {
            return Ok(());
        }
        let (file, mut totals) = (std::mem::take(self), lock(totals));
        totals.reads += file.reads;
        totals.bases += file.letters;
        if file.reads == 0 {
            totals.warnings.push(format!("{} has no records", chunk.file));
        } else if 2 * file.bases < file.letters {
            totals.warnings.push(format!(
                "{}: only {} of {} letters count as bases; is it protein, masked or of low quality?",
                chunk.file, file.bases, file.letters
            ));
        }
        Ok(())
    }
}
