//! Reads to super-k-mers.
//!
//! An engine turns a batch into runs. Where a record spans two batches, the later one repeats the
//! last k-mer of the earlier one, so a run that crosses the cut shows in both and can be joined.

mod api;
pub(crate) mod counters;
pub(crate) mod cpu;
mod fasta_on_card;
mod format;
pub(crate) mod gpu;
pub(crate) mod partition;
mod picks;
#[cfg(test)]
pub(crate) mod reference;
mod seam;
mod stencil;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable};
use rayon::ThreadPool;

pub use api::{SuperKmer, SuperKmers, superkmers};
pub use format::Format;
pub(crate) use seam::Seam;

use crate::dna::{Batch, LEAD, Order, Params};
use crate::error::Result;
use crate::gpu::Device;
use crate::input::{Card, Item, Needs, Reads, Sizing};
use crate::output::{Output, Piece};
use crate::pipeline::Pipeline;
use crate::simd::Level;

/// Consecutive k-mers with one minimizer, as the positions of their bases in a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub(crate) start: u32,
    pub(crate) end: u32,
    /// The value of the spelling that was ranked, or 4^m for no signature.
    pub(crate) minimizer: u64,
}

impl Run {
    pub(crate) fn positions(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether it starts with the k-mer that is repeated from the batch before.
    pub(crate) fn is_continued(self, k: usize) -> bool {
        self.start as usize == LEAD - k
    }

    /// Whether the next batch may continue it.
    pub(crate) fn stays_open(self, batch: &Batch) -> bool {
        batch.is_open() && self.end as usize == batch.end()
    }

    pub(crate) fn kmers(self, k: usize) -> u64 {
        u64::from(self.end - self.start) + 1 - k as u64
    }
}

/// The nanoseconds a base of processor time that splitting on a GPU saves.
pub(crate) fn gpu_saving(params: Params) -> f64 {
    match (params.m, params.order) {
        // The vector units take no longer than a batch's trip to the card and back.
        (..=4, Order::Lex) => 0.0,
        (..=8, Order::Lex) => 0.25,
        (..=16, _) => 0.7,
        _ => 3.0,
    }
}

/// One thread's means of splitting.
enum Splitter {
    Cpu(Level),
    Gpu(Box<gpu::Engine>),
}

impl Splitter {
    fn new(device: Device) -> Result<Self> {
        Ok(match device {
            Device::Cpu => Self::Cpu(Level::best()),
            Device::Gpu(gpu) => Self::Gpu(Box::new(gpu::Engine::new(gpu)?)),
        })
    }

    fn split(&mut self, batch: &Batch, params: Params, runs: &mut Vec<Run>) -> Result<()> {
        match self {
            Self::Cpu(level) => cpu::split(*level, batch.view(), params, runs),
            Self::Gpu(engine) => {
                engine.upload(batch)?;
                engine.split(params)?;
                engine.download(runs)?;
            }
        }
        Ok(())
    }
}

/// A batch's runs by how they meet its edges.
pub(crate) struct Parts<'a> {
    /// The run that the batch before left open. Its new bases begin at `LEAD`.
    pub continued: Option<Run>,
    pub whole: &'a [Run],
    /// A run that begins here and may go on.
    pub opened: Option<Run>,
}

impl<'a> Parts<'a> {
    pub fn of(batch: &Batch, runs: &'a [Run], k: usize) -> Self {
        let continued = runs.first().copied().filter(|run| run.is_continued(k));
        let rest = &runs[usize::from(continued.is_some())..];
        let opened = rest.last().copied().filter(|run| run.stays_open(batch));
        Self { continued, whole: &rest[..rest.len() - usize::from(opened.is_some())], opened }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Counts {
    pub kmers: u64,
    pub superkmers: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.kmers += other.kmers;
        self.superkmers += other.superkmers;
    }
}

/// What splitting adds to a pipeline's item.
#[derive(Default)]
pub(crate) struct Split<T> {
    pub runs: Vec<Run>,
    /// The number, from 1, of the first run that begins in this batch.
    pub serial: u64,
    counts: Counts,
    pub work: T,
}

/// What is split, how and where.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub reads: &'a Reads,
    pub params: Params,
    pub device: Device,
    pub pool: &'a ThreadPool,
}

impl<'a> Job<'a> {
    /// The stages that fill each item's batch, with the last k-mer of the one before repeated.
    /// Chunks are `times` as large as usual.
    pub fn batches<T: Default + Send>(self, times: usize) -> Pipeline<'a, Item<T>> {
        // A short window gives a run for nearly every base, and each is printed with k bases.
        let (k, sizing) = (self.params.k, Sizing { times, most: (self.params.window() + 1) << 16 });
        let card = Card::of(self.device, self.pool.current_num_threads());
        self.reads.batches(Needs { overlap: k, k: Some(k), sizing, card, ..Needs::default() })
    }

    /// The stages that fill each item's runs, and add them to `totals`.
    pub fn runs<T: Default + Send>(self, totals: &'a mut Counts) -> Pipeline<'a, Item<Split<T>>> {
        let k = self.params.k;
        // Many threads queue for the driver's lock, and larger chunks mean fewer calls. With few
        // threads they only cost cache misses.
        let is_queueing =
            matches!(self.device, Device::Gpu(_)) && self.pool.current_num_threads() > 4;
        self.batches::<Split<T>>(if is_queueing { 2 } else { 1 })
            .parallel_with(
                move || Splitter::new(self.device),
                move |engine, Item { batch, work: split, .. }| {
                    engine.split(batch, self.params, &mut split.runs)?;
                    let repeated = u64::from(Parts::of(batch, &split.runs, k).continued.is_some());
                    let kmers: u64 = Level::best().run(
                        #[inline(always)]
                        || split.runs.iter().map(|run| run.kmers(k)).sum(),
                    );
                    let kmers = kmers - repeated;
                    split.counts = Counts { kmers, superkmers: split.runs.len() as u64 - repeated };
                    Ok(())
                },
            )
            .ordered(|item| {
                item.work.serial = totals.superkmers + 1;
                *totals += item.work.counts;
                Ok(())
            })
    }

    /// Writes every super-k-mer, in the order of the input.
    pub fn write(self, format: Format, output: &mut Output) -> Result<Counts> {
        if let (Format::Fasta, Device::Gpu(gpu)) = (format, self.device) {
            return fasta_on_card::write(self, gpu, output);
        }
        let (params, codec) = (self.params, output.codec());
        let (mut totals, mut seam) = (Counts::default(), Seam::new(format, params));
        output.write(&format.header(params))?;
        self.runs::<Piece>(&mut totals)
            .parallel(|Item { batch, work: split, .. }| {
                let whole = Parts::of(batch, &split.runs, params.k).whole;
                let first = split.serial;
                let numbered =
                    whole.iter().enumerate().map(move |(index, &run)| (first + index as u64, run));
                split.work.text.clear();
                format.render(batch, params, numbered, &mut split.work.text);
                split.work.compress(codec)
            })
            .ordered(|Item { batch, work: split, .. }| {
                let parts = Parts::of(batch, &split.runs, params.k);
                seam.resume(batch, &parts, &mut |bytes| output.write(bytes))?;
                output.write_piece(&split.work)?;
                seam.open(batch, &parts, split.serial, &mut |bytes| output.write(bytes))
            })
            .run(self.pool)?;
        output.write(format.footer())?;
        Ok(totals)
    }
}
