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
mod task;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Instant;

pub use api::{count, count_sequences, histogram};
pub(crate) use counting::{Counting, least_memory, open_input};
pub use options::CountOptions;

use crate::dna::{Order, Params, Shape, with_words};
use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::input::Reads;
use crate::resources::Runtime;
use crate::spill::SpillPolicy;
use crate::table::{Histogram, Origin, Table};
use memory::Memory;
use read_ahead::ReadAhead;
use task::{Found, Task};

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
