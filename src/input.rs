//! Paths and pipes to batches.
//!
//! An input is read in chunks. Each is cut where a record seems to begin and parsed on that guess,
//! on any thread. An ordered stage then checks the guess against where the chunk before really
//! ended, and parses again if it was wrong. So no result or error depends on where chunks end.
//! What a card has parsed is checked in the same way.

mod bam;
mod card;
mod chunk;
mod clean;
mod cut;
mod decode;
mod dump;
mod estimate;
mod gzip;
mod head;
pub(crate) mod histogram;
mod makeup;
pub(crate) mod numbers;
mod open;
mod parsing;
mod paths;
mod place;
#[cfg(any(test, fuzzing))]
pub(crate) mod probe;
mod reader;
mod rewound;
#[cfg(test)]
mod sample;
mod sniff;
mod strict;
mod table_head;
#[cfg(test)]
mod tests;
mod totals;
mod unended;
mod vet;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

#[cfg(fuzzing)]
pub use card::probe::{inflate_on_card, inflate_on_host};
#[cfg(feature = "cli")]
pub use card::timing::time_inflating;
pub(crate) use card::{CardBatch, CardRow, CardUse};
#[cfg(feature = "cli")]
pub use decode::decompressed;
pub(crate) use decode::{Progress, peek, stream};
pub(crate) use dump::{Dump, DumpPart, Purpose};
pub(crate) use estimate::Estimate;
#[cfg(fuzzing)]
pub use gzip::parallel::probe::inflate_in_parallel;
pub(crate) use head::{Container, Head};
pub use parsing::Parsing;
pub(crate) use paths::Source;
pub(crate) use sniff::foreign;
pub(crate) use table_head::{InputCounts, Strands};
pub use totals::InputTotals;
pub(crate) use totals::Totals;

use crate::dna::Batch;
use crate::error::Result;
use crate::gpu::{Device, LazyStream};
use crate::pipeline::{Pipeline, lock};
use chunk::{Chunk, Content};
use cut::{Cutter, Format};
use place::Place;
use reader::Reader;

const MAX_HEADER: usize = 1 << 20;
const MAX_READ: usize = 1 << 28;
/// The bytes that each thread may hold for a base of a very long read, with what the allocator keeps.
const HELD_FOR_A_BASE: usize = 12;

#[derive(Clone)]
pub(crate) struct Options {
    pub parsing: Parsing,
    pub chunk_size: usize,
    /// Threads that may decode one gzip file.
    pub threads: usize,
    pub progress: Progress,
    /// Whether the inputs are dumps of counts. Each k-mer is then a record, with a weight.
    pub are_dumps: bool,
    pub counts: InputCounts,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            parsing: Parsing::default(),
            chunk_size: 1 << 19,
            threads: 1,
            progress: Arc::new(|_| ()),
            are_dumps: false,
            counts: InputCounts::default(),
        }
    }
}

/// Whether a card inflates and parses the input.
#[derive(Clone, Copy, Default)]
pub(crate) enum Card {
    #[default]
    Absent,
    /// One will. Until then the host reads only what no card could.
    Starting,
    Ready(CardUse),
}

impl Card {
    /// For a consumer of batches on the host.
    pub fn of(device: Device, threads: usize) -> Self {
        match device {
            Device::Cpu => Self::Absent,
            Device::Gpu(gpu) => Self::Ready(CardUse::new(gpu, threads)),
        }
    }

    fn keeps_batches(self) -> bool {
        matches!(self, Self::Ready(card) if card.resident.is_some())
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
    /// Whether whole records are needed. Batches on the host then keep their letters and qualities
    /// verbatim, and only FASTQ stays on a card, which must keep its batches.
    pub verbatim: bool,
    pub sizing: Sizing,
    pub card: Card,
    /// Bounds on the threads of the pipeline and on those that decode gzip, and so on memory.
    pub most_threads: Option<usize>,
    pub most_decoders: Option<usize>,
    /// The bytes for those threads. Fewer go on once a read is too long for all to hold one.
    pub room: Option<usize>,
}

/// A batch on its way through a pipeline, with whatever the later stages add.
#[derive(Default)]
pub(crate) struct Item<T> {
    chunk: Chunk,
    pub batch: Batch,
    pub work: T,
}

impl<T> Item<T> {
    /// The batch, if it has stayed on the card. `batch` then means nothing.
    pub fn take_on_card(&mut self) -> Option<CardBatch> {
        self.chunk.on_card.take()
    }

    /// The name of the input that it comes from.
    pub fn file(&self) -> &Arc<str> {
        &self.chunk.file
    }

    pub fn has_qualities(&self) -> bool {
        match self.chunk.content {
            Content::Text | Content::Card => self.chunk.format == Format::Fastq,
            Content::Bam { .. } => true,
            Content::Blocks | Content::Dump(_) => false,
        }
    }

    /// The count of the k-mer at each position of the batch, if the input has counts.
    pub fn weights(&self) -> Option<&[u32]> {
        Some(&self.chunk.weights[..]).filter(|weights| !weights.is_empty())
    }
}

/// The records of a list of inputs, to be read once.
pub(crate) struct Reads {
    pub name: Arc<str>,
    pub sources: Vec<Source>,
    reader: Mutex<Reader>,
    parsing: Parsing,
    cutter: Mutex<Cutter>,
    place: Mutex<Place>,
    totals: Mutex<Totals>,
    /// The threads that `Needs::room` allows, given the longest read so far.
    fitting_threads: AtomicUsize,
}

impl Reads {
    /// Opens the first input, and each of the others when its turn comes.
    pub fn open(sources: Vec<Source>, options: Options) -> Result<Self> {
        let parsing = options.parsing;
        parsing.check()?;
        Ok(Self::of(Reader::open(sources.clone(), options)?, sources, parsing))
    }

    fn of(reader: Reader, sources: Vec<Source>, parsing: Parsing) -> Self {
        Self {
            name: Source::names(&sources),
            sources,
            parsing,
            reader: Mutex::new(reader),
            cutter: Mutex::default(),
            place: Mutex::default(),
            totals: Mutex::default(),
            fitting_threads: AtomicUsize::new(usize::MAX),
        }
    }

    /// The k that a KFF input or a dump brings. Call it first before reading.
    pub fn k(&self) -> Option<usize> {
        lock(&self.reader).k()
    }

    /// Whether a forward table is among the inputs. Call it first before reading.
    pub fn has_forward_table(&self) -> bool {
        lock(&self.reader).table_heads().iter().any(|head| head.is_forward_table)
    }

    /// Says what becomes of the strands of KFF inputs, and refuses those that do not suit the run
    /// now, not when their turn comes. `weights` is that of the `Needs` to come.
    pub fn vet_tables(&self, strands: Strands, weights: bool) -> Result<()> {
        lock(&self.reader).vet_tables(strands, weights)
    }

    /// The same inputs from their start. Those that have had their turn can be read again.
    pub fn reopen(&self) -> Result<Self> {
        let reader = lock(&self.reader).reopen(self.sources.clone())?;
        Ok(Self::of(reader, self.sources.clone(), self.parsing))
    }

    /// The container of the first input, unless that is blank. Call it before reading.
    pub fn container(&self) -> Option<Container> {
        lock(&self.reader).container()
    }

    /// A guess at the work in the inputs. Call it before reading.
    pub fn estimate(&self) -> Estimate {
        Estimate::of(&self.sources, self.is_at_gzip())
    }

    /// Whether the current input is gzip that is still unread.
    pub fn is_at_gzip(&self) -> bool {
        lock(&self.reader).is_at_gzip()
    }

    /// The number of inputs whose turn has not come.
    pub fn unopened(&self) -> usize {
        lock(&self.reader).unopened()
    }

    /// Fetches up to `room` bytes of an input that waits for a card, until that `is_ready`.
    pub fn prefetch(&self, room: usize, is_ready: impl Fn() -> bool) -> Result<()> {
        lock(&self.reader).prefetch(room, is_ready)
    }

    /// The stages that fill each item's batch, from where any earlier such stages stopped.
    pub fn batches<T: Default + Send>(&self, needs: Needs) -> Pipeline<'_, Item<T>> {
        Pipeline::new(move |item: &mut Item<T>| {
            if item.batch.end() > needs.sizing.times << 21 {
                // One very long read must not leave every item as large as it was.
                *item = Item::default();
            }
            if needs.verbatim {
                item.batch.keep_verbatim();
            }
            lock(&self.reader).read(&mut item.chunk, &mut item.batch, needs)
        })
        .on_at_most(needs.most_threads.unwrap_or(usize::MAX))
        .narrowing_to(&self.fitting_threads)
        .parallel(|item| item.chunk.load())
        .ordered(move |item| {
            lock(&self.cutter).cut(&mut item.chunk);
            Ok(())
        })
        .parallel_with(
            || Ok(LazyStream::default()),
            move |stream, Item { chunk, batch, .. }| {
                if let Some(on_card) =
                    chunk.on_card.as_ref().filter(|_| !needs.card.keeps_batches())
                {
                    on_card.download(stream.on(on_card.gpu())?, batch)?;
                }
                if let Some(fasta) =
                    chunk.on_card.take_if(|batch| needs.verbatim && batch.format == Format::Fasta)
                {
                    chunk.download_text(stream.on(fasta.gpu())?, &fasta)?;
                }
                chunk.parse(batch, self.parsing)
            },
        )
        .ordered(move |Item { chunk, batch, .. }| {
            let mut place = lock(&self.place);
            place.confirm(chunk, batch, self.parsing.lowest_quality())?;
            let warning = unended::judge(chunk, self.parsing.allow_truncated)?;
            chunk.warnings.extend(warning);
            let content = place.link(chunk, batch, needs)?;
            if let Some(reads) =
                needs.room.and_then(|room| room.checked_div(HELD_FOR_A_BASE * batch.end()))
            {
                // The parser holds one too.
                self.fitting_threads.fetch_min(reads.saturating_sub(1), Relaxed);
            }
            place.file.add(chunk, content, &self.totals);
            Ok(())
        })
    }

    pub fn totals(&self) -> Totals {
        lock(&self.totals).clone()
    }
}
