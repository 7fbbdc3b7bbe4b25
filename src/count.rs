//! Reads to sorted tables of exact k-mer counts.
//!
//! Counting reads its input once, on either device:
//!
//! 1. Split at a minimizer length that suits k, and pack the runs into records of a fixed size.
//! 2. Bring together the records of each small group of minimizers, and count each group in a hash
//!    table that fits a cache. All copies of a k-mer share a minimizer, so these counts are final.
//! 3. *Defer* what a table cannot settle, such as the parts of a very heavy group: its k-mers become
//!    weighted records, grouped by their own hash, and go through step 2 again.
//! 4. Sort the k-mers that are kept into the blocks of a table.
//!
//! [`Counting`] chooses the device and divides the memory, and a [`Job`] does these steps.

mod api;
mod bins;
mod counting;
mod cpu;
mod gpu;
mod memory;
mod options;
mod read_ahead;
mod record;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rayon::ThreadPool;

pub use api::{count, count_sequences, histogram};
pub(crate) use counting::{Counting, least_memory, open_input};
pub use options::CountOptions;

use crate::dna::{Order, Packed, Params, Shape, with_words};
use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::input::{Card, CardBatch, CardUse, Reads};
use crate::resources::{Monitor, Runtime, Stage};
use crate::spill::SpillPolicy;
use crate::table::{Block, Histogram, Origin, Table};
use memory::Memory;
use read_ahead::ReadAhead;

/// The longest k-mer that a GPU counts.
const GPU_K: usize = 64;

/// What is counted, how and where.
struct Job<'a> {
    reads: &'a Reads,
    /// What has been taken from the reads already.
    read_ahead: &'a ReadAhead,
    params: Params,
    /// The counts of the k-mers that go into the table. With none, only the histogram is made.
    kept: RangeInclusive<u32>,
    /// A GPU only up to `GPU_K`.
    device: Device,
    memory: Memory,
    runtime: Runtime<'a>,
}

/// The result of counting.
pub(crate) struct Counted {
    pub table: Table,
    /// Of all k-mers, whether kept or not.
    pub histogram: Histogram,
    /// Those that were read, with their weights.
    pub kmers: u64,
    pub device: Device,
    /// The lowest count that the table keeps.
    pub min_count: u32,
    /// The name and the seconds of each stage.
    pub stages: Vec<(&'static str, f64)>,
}

/// A job's setting, as an engine needs it.
struct Task<'a, const W: usize> {
    reads: &'a Reads,
    read_ahead: &'a ReadAhead,
    params: Params,
    shape: Shape<W>,
    kept: RangeInclusive<u32>,
    memory: Memory,
    spill: &'a Arc<SpillPolicy>,
    pool: &'a ThreadPool,
    monitor: &'a Monitor,
}

/// What an engine has found.
struct Found {
    kmers: u64,
    histogram: Histogram,
    /// No k-mer is in two of them.
    blocks: Vec<Block>,
    /// When the input had been read.
    read: Instant,
}

/// How a card reads the input, and what becomes of the batches that stay there.
#[derive(Clone, Copy)]
struct OnCard<'a> {
    card: CardUse,
    visit: &'a (dyn Fn(&CardBatch) -> Result<()> + Sync),
}

impl<const W: usize> Task<'_, W> {
    /// Visits every batch with its weights, on at most this many threads and in any order.
    ///
    /// When a visit fails, the batches that are under way still reach the read-ahead. So another
    /// device can start over from that, and go on with the rest of a pipe, unless a card read it.
    fn read(
        &self,
        threads: usize,
        on_card: Option<OnCard>,
        visit: impl Fn(Packed, Option<&[u32]>) -> Result<()> + Sync,
    ) -> Result<()> {
        let visit = |batch: Packed, weights: Option<&[u32]>| {
            self.monitor.check()?;
            visit(batch, weights)
        };
        // A card takes longer to set up for more threads than they would save.
        let replaying = if on_card.is_some() { threads.min(4) } else { threads };
        self.read_ahead.replay(self.pool, replaying, visit)?;
        // The host parses plain text as fast as a pipe gives it, and can keep what it has parsed.
        let on_card = on_card.filter(|_| !self.read_ahead.keeps_all() || self.reads.is_at_gzip());
        on_card.inspect(|_| self.read_ahead.miss_batches());
        let card = on_card.map_or(Card::Absent, |on_card| Card::Ready(on_card.card));
        let failure = OnceLock::new();
        self.reads
            .batches::<()>(read_ahead::needs(self.params, card))
            .until(|| failure.get().is_some())
            .parallel(|item| {
                if let Some((on_card, batch)) = on_card.zip(item.take_on_card()) {
                    self.monitor.check()?;
                    return (on_card.visit)(&batch);
                }
                self.read_ahead.pass(&item.batch, item.weights())?;
                if failure.get().is_none()
                    && let Err(error) = visit(item.batch.view(), item.weights())
                {
                    failure.get_or_init(|| error);
                }
                Ok(())
            })
            .on_at_most(threads)
            .run(self.pool)?;
        failure.into_inner().map_or(Ok(()), Err)?;
        self.monitor.begin(Stage::Counting);
        Ok(())
    }
}

/// How reads are split to be counted.
fn params(k: usize, forward: bool) -> Result<Params> {
    // Short enough for long runs, and long enough that a minimizer stands for few k-mers.
    let m = match k {
        29.. => 15,
        21.. => 13,
        _ => k.saturating_sub(4).clamp(1, 12),
    };
    Ok(Params::new(k, m, Order::Hash)?.forward(forward))
}

impl Job<'_> {
    fn run(&self) -> Result<Counted> {
        let started = Instant::now();
        let spill = SpillPolicy::new(self.memory.held, self.runtime.folder);
        let Found { kmers, histogram, blocks, read } =
            with_words!(self.params.k, W => self.find::<W>(&spill))?;
        check_sum(&histogram, kmers, self.device)?;
        let mut kept = Histogram::default();
        kept.add_all(histogram.rows().filter(|(count, _)| self.kept.contains(count)));
        let table = Table {
            name: "the table".into(),
            k: self.params.k,
            forward: self.params.forward,
            kind: None,
            blocks: blocks.into_iter().map(Arc::new).collect(),
            spill,
            threads: self.memory.threads,
            origin: Origin::Counted(Arc::new(kept)),
        };
        let stages =
            vec![("read", (read - started).as_secs_f64()), ("count", read.elapsed().as_secs_f64())];
        Ok(Counted {
            table,
            histogram,
            kmers,
            device: self.device,
            min_count: *self.kept.start(),
            stages,
        })
    }

    fn find<const W: usize>(&self, spill: &Arc<SpillPolicy>) -> Result<Found> {
        let task = Task::<W> {
            reads: self.reads,
            read_ahead: self.read_ahead,
            params: self.params,
            shape: Shape::new(self.params.k, self.params.forward),
            kept: self.kept.clone(),
            memory: self.memory,
            spill,
            pool: self.runtime.pool,
            monitor: self.runtime.monitor,
        };
        match self.device {
            Device::Gpu(gpu) if const { 32 * W <= GPU_K } => gpu::count(&task, gpu),
            Device::Gpu(_) => unreachable!("a GPU is not chosen above k={GPU_K}"),
            Device::Cpu => cpu::count(&task),
        }
    }
}

/// The counts must add up to the k-mers read, or to no more than that once a count has saturated.
fn check_sum(histogram: &Histogram, read: u64, device: Device) -> Result<()> {
    let counted = histogram.kmers();
    if counted == read || (counted < read && histogram.saturated() > 0) {
        return Ok(());
    }
    Err(Error::Internal(format!(
        "{read} k-mers were read, but {counted} were counted on {device}: the hardware or superk is at fault"
    )))
}
