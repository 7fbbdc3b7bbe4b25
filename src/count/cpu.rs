//! Counting on the CPU: records go to bins, and each thread counts a bin at a time.

mod counter;
mod hash_table;
mod packer;
mod sections;

use std::cmp::Reverse;
use std::time::Instant;

use super::bins::{BINS, BinCollector};
use super::record::{Record, salt};
use super::task::{Found, Task};
use crate::error::Result;
use crate::pipeline::{Pipeline, ScratchStates};
use crate::spill::SpillFile;
use crate::table::Histogram;
use counter::{GroupCounter, Pass};
use sections::FilledBin;

pub(super) fn count<const W: usize>(task: &Task<W>) -> Result<Found> {
    let (bins, kmers) = packer::read(task)?;
    let read = Instant::now();
    // Fewer threads are faster than bins that do not fit.
    let typical = total_records(&bins) / BINS * size_of::<Record<W>>();
    let threads = (task.memory.working / (3 * typical).max(1)).clamp(1, task.memory.threads);
    let share = task.memory.working / threads;
    let spill_file = SpillFile::new(task.spill);
    let passes = Passes {
        task,
        counters: ScratchStates::new(|| Ok(GroupCounter::new(task, &spill_file, share))),
        capacity: GroupCounter::<W>::capacity(share),
        threads,
    };
    passes.run(bins, 0)?;
    let mut found = Found { kmers, histogram: Histogram::default(), blocks: Vec::new(), read };
    for (histogram, blocks) in passes.counters.each(task.pool, GroupCounter::finish)? {
        found.histogram.add_all(histogram.rows());
        found.blocks.extend(blocks);
    }
    Ok(found)
}

fn total_records<const W: usize>(bins: &[FilledBin<W>]) -> usize {
    bins.iter().map(|bin| bin.records).sum()
}

/// The threads' counters, which go over the records until nothing is deferred any more.
struct Passes<'a, const W: usize> {
    task: &'a Task<'a, W>,
    counters: ScratchStates<'a, GroupCounter<'a, W>>,
    /// The most records that a counter takes at once.
    capacity: usize,
    threads: usize,
}

impl<const W: usize> Passes<'_, W> {
    /// Counts these bins in pass `number`, and what is deferred in the passes after it.
    fn run(&self, bins: Vec<FilledBin<W>>, number: usize) -> Result<()> {
        let total = total_records(&bins);
        // A bin that would keep one thread busy long after the others is shared among all.
        let fair = total / self.threads.min(64);
        let limit = self.capacity.min(fair.max(1 << 16));
        let (heavy, mut ordinary): (Vec<_>, Vec<_>) =
            bins.into_iter().partition(|bin| bin.records > limit);
        for bin in heavy {
            let loads = bin.loads(limit.min(1 << 18));
            let deferred = self.count(loads, number, |counter, load, pass| {
                counter.count(&load, Pass { is_whole: false, ..pass })
            })?;
            self.run(deferred, number + 1)?;
        }
        if ordinary.is_empty() {
            return Ok(());
        }
        // Large bins go first. The rest keep their order, so that sections are freed one by one.
        let large = 2 * total.div_ceil(BINS);
        ordinary.sort_by_key(|bin| Reverse(bin.records / large));
        let deferred =
            self.count(ordinary, number, |counter, bin, pass| counter.count(&bin.parts(), pass))?;
        self.run(deferred, number + 1)
    }

    /// Gives each load to a counter, and returns what is deferred.
    fn count<L: Send>(
        &self,
        loads: Vec<L>,
        number: usize,
        count: impl Fn(&mut GroupCounter<W>, L, Pass<W>) -> Result<()> + Sync,
    ) -> Result<Vec<FilledBin<W>>> {
        let deferred = BinCollector::new(self.task.spill);
        let pass =
            Pass { deferred: std::slice::from_ref(&deferred), salt: salt(number), is_whole: true };
        let mut loads = loads.into_iter();
        Pipeline::new(|load: &mut Option<L>| {
            self.task.monitor.check()?;
            *load = loads.next();
            Ok(load.is_some())
        })
        .parallel(|load| {
            let load = load.take().expect("the source gave a load");
            self.counters.lend(|counter| count(counter, load, pass))
        })
        .on_at_most(self.threads)
        .run(self.task.pool)?;
        self.counters.each(self.task.pool, |counter| counter.outgoing.flush(pass.deferred))?;
        Ok(FilledBin::all_of(deferred))
    }
}
