//! Reads to sorted tables of exact k-mer counts.
//!
//! Counting reads its input once, on either device:
//!
//! 1. Split at a minimizer length that suits k, and pack the runs into records of a fixed size.
//! 2. Bring together the records of each small group of minimizers, and count each group in a hash
//!    table that fits a cache. All copies of a k-mer share a minimizer, so these counts are final.
//! 3. *Defer* what a table cannot settle, such as the parts of a very heavy group: its k-mers become
//!    weighted records, grouped by their own hash, and go through step 2 again.
//! 4. Sort the k-mers that are kept into tables, and merge those.

mod bins;
mod cpu;
mod gpu;
mod memory;
mod read_ahead;
mod record;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Instant;

use rayon::ThreadPool;

pub(crate) use memory::Memory;
pub(crate) use read_ahead::ReadAhead;

use crate::dna::{Order, Packed, Params, Shape, with_words};
use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::input::Reads;
use crate::output::Output;
use crate::pipeline::pool;
use crate::spill::{SpillFile, SpillPolicy};
use crate::table::merge::{self, Merge, Sorted};
use crate::table::{Format, Histogram};

/// The longest k-mer that a GPU counts.
pub(crate) const GPU_K: usize = 64;
/// The nanoseconds a base of processor time that counting on a GPU saves.
pub(crate) const GPU_SAVING: f64 = 16.0;

/// What is counted, how and where.
pub(crate) struct Job<'a> {
    pub reads: &'a Reads,
    /// What has been taken from the reads already.
    pub read_ahead: ReadAhead,
    pub k: usize,
    pub forward: bool,
    /// The counts of the k-mers that are written.
    pub kept: RangeInclusive<u32>,
    /// A GPU only up to `GPU_K`.
    pub device: Device,
    pub memory: Memory,
    /// For scratch files.
    pub folder: &'a Path,
}

#[derive(Default)]
pub(crate) struct Totals {
    pub kmers: u64,
    pub histogram: Histogram,
    pub written: u64,
    /// The bytes that went to scratch files.
    pub spilled: u64,
    /// The name and the seconds of each stage.
    pub stages: Vec<(&'static str, f64)>,
}

/// A job's setting, as an engine needs it.
struct Task<'a, const W: usize> {
    reads: &'a Reads,
    params: Params,
    shape: Shape<W>,
    kept: RangeInclusive<u32>,
    memory: Memory,
    spill: &'a SpillPolicy<'a>,
    pool: &'a ThreadPool,
}

/// What an engine has found.
struct Counted<'a, const W: usize> {
    kmers: u64,
    histogram: Histogram,
    /// No k-mer is in two of them.
    tables: Vec<Box<dyn Sorted<W> + 'a>>,
    /// When the input had been read.
    read: Instant,
}

impl<const W: usize> Task<'_, W> {
    /// Visits every batch with its weights, on all threads of a pool and in any order.
    fn read(
        &self,
        read_ahead: ReadAhead,
        pool: &ThreadPool,
        visit: impl Fn(Packed, Option<&[u32]>) -> Result<()> + Sync,
    ) -> Result<()> {
        pool.install(|| read_ahead.drain(&visit))?;
        let batches =
            self.reads.batches::<()>(read_ahead::needs(self.params.k, self.params.forward));
        batches.parallel(|item| visit(item.batch.view(), item.weights())).run(pool)
    }
}

/// Short enough for long runs, and long enough that a minimizer stands for few k-mers.
fn minimizer_length(k: usize) -> usize {
    match k {
        29.. => 15,
        21.. => 13,
        _ => k.saturating_sub(4).clamp(1, 12),
    }
}

impl Job<'_> {
    /// Without a table to write, only the histogram is made.
    pub fn run(self, table: Option<(Format, &mut Output)>) -> Result<Totals> {
        with_words!(self.k, W => self.run_with::<W>(table))
    }

    fn run_with<const W: usize>(self, table: Option<(Format, &mut Output)>) -> Result<Totals> {
        let Self { reads, k, forward, memory, folder, .. } = self;
        let (started, pool) = (Instant::now(), &pool(memory.threads)?);
        let spill = &SpillPolicy::new(memory.held, folder);
        let (params, shape) = (
            Params::new(k, minimizer_length(k), Order::Hash)?.forward(forward),
            Shape::new(k, forward),
        );
        let kept = if table.is_some() { self.kept } else { RangeInclusive::new(1, 0) };
        let task = Task::<W> { reads, params, shape, kept, memory, spill, pool };
        let Counted { kmers, histogram, mut tables, read } = match self.device {
            Device::Gpu(gpu) if const { 32 * W <= GPU_K } => {
                gpu::count(&task, self.read_ahead, gpu)?
            }
            Device::Gpu(_) => unreachable!("a GPU is not chosen above k={GPU_K}"),
            Device::Cpu => cpu::count(&task, self.read_ahead)?,
        };
        if histogram.saturated() == 0 && histogram.kmers() != kmers {
            let counted = histogram.kmers();
            return Err(Error::Internal(format!(
                "{kmers} k-mers were read, but {counted} were counted on {}: the hardware or superk is at fault",
                self.device
            )));
        }
        let mut stages = vec![("read", (read - started).as_secs_f64())];
        stages.push(("count", read.elapsed().as_secs_f64()));
        let (counted, mut written) = (Instant::now(), 0);
        if let Some((format, output)) = table {
            let known = Some(histogram.distinct(task.kept));
            merge::condense(&mut tables, &SpillFile::new(spill), pool)?;
            written = Merge { shape, format, known, folder, pool }.write(tables, |_| (), output)?;
            stages.push(("write", counted.elapsed().as_secs_f64()));
        }
        Ok(Totals { kmers, histogram, written, spilled: spill.spilled(), stages })
    }
}
