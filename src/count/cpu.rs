//! Counting on the CPU: records go to bins, and each thread counts a bin at a time.

mod counter;
mod tally;

use std::time::Instant;

use super::bins::{BINS, BinCollector, BinnedRecords, Part, RecordBuffer};
use super::record::{Record, salt};
use super::{Found, Task};
use crate::dna::{load_bases, mix};
use crate::error::Result;
use crate::pipeline::{Pipeline, ScratchStates};
use crate::simd::Level;
use crate::spill::SpillFile;
use crate::split::{self, Run};
use crate::table::Histogram;
use counter::{Counter, Pass};

pub(super) fn count<const W: usize>(task: &Task<W>) -> Result<Found> {
    let (binned, kmers) = read(task)?;
    let read = Instant::now();
    // Fewer threads are faster than bins that do not fit.
    let typical = binned.sizes().iter().sum::<usize>() / BINS * size_of::<Record<W>>();
    let threads = (task.memory.working / (3 * typical).max(1)).clamp(1, task.memory.threads);
    let share = task.memory.working / threads;
    let spill_file = SpillFile::new(task.spill);
    let passes = Passes {
        task,
        counters: ScratchStates::new(|| Ok(Counter::new(task, &spill_file, share))),
        capacity: Counter::<W>::capacity(share),
        threads,
    };
    passes.run(binned, 0)?;
    let mut found = Found { kmers, histogram: Histogram::default(), blocks: Vec::new(), read };
    for (histogram, blocks) in passes.counters.each(task.pool, Counter::finish)? {
        found.histogram.add_all(histogram.rows());
        found.blocks.extend(blocks);
    }
    Ok(found)
}

/// One thread's means of turning batches into records.
struct Packer<const W: usize> {
    runs: Vec<Run>,
    outgoing: RecordBuffer<W>,
    kmers: u64,
}

impl<const W: usize> Packer<W> {
    #[inline(always)]
    fn pack(
        &mut self,
        packed: &[u8],
        weights: Option<&[u32]>,
        k: usize,
        collector: &BinCollector<W>,
    ) -> Result<()> {
        let longest = Record::<W>::longest(k);
        for run in &self.runs {
            let mut start = run.start as usize;
            let end = run.end as usize + 1 - k;
            let hash = mix(run.minimizer);
            if let Some(weights) = weights {
                for start in (start..end).filter(|&start| weights[start] > 0) {
                    let mut kmer = [0; W];
                    load_bases(packed, start, k, &mut kmer);
                    self.outgoing.push(Record::weighted(kmer, weights[start], hash), collector)?;
                    self.kmers += u64::from(weights[start]);
                }
                continue;
            }
            self.kmers += run.kmers(k);
            while start < end {
                let kmers = longest.min(end - start);
                self.outgoing.push(Record::run(packed, start, k, kmers, hash), collector)?;
                start += kmers;
            }
        }
        Ok(())
    }
}

/// All input as records, and the number of its k-mers.
fn read<const W: usize>(task: &Task<W>) -> Result<(BinnedRecords<W>, u64)> {
    let collector = BinCollector::new(task.spill);
    let level = Level::best();
    let share = task.memory.working / task.memory.threads;
    let packers = ScratchStates::new(|| {
        Ok(Packer { runs: Vec::new(), outgoing: RecordBuffer::new(share / 2), kmers: 0 })
    });
    task.read(task.memory.threads, None, |batch, weights| {
        packers.lend(|packer| {
            split::cpu::split(level, batch, task.params, &mut packer.runs);
            level.run(
                #[inline(always)]
                || packer.pack(batch.bases, weights, task.params.k, &collector),
            )
        })
    })?;
    let kmers = packers
        .each(task.pool, |packer| packer.outgoing.flush(&collector).map(|()| packer.kmers))?;
    Ok((collector.close(), kmers.iter().sum()))
}

struct Passes<'a, const W: usize> {
    task: &'a Task<'a, W>,
    counters: ScratchStates<'a, Counter<'a, W>>,
    /// The most records that a counter takes at once.
    capacity: usize,
    threads: usize,
}

impl<const W: usize> Passes<'_, W> {
    /// Counts these records, and whatever that defers.
    fn run(&self, binned: BinnedRecords<W>, number: usize) -> Result<()> {
        let sizes = binned.sizes();
        // A bin that would keep one thread busy long after the others is shared among all.
        let fair = sizes.iter().sum::<usize>() / self.threads.min(64);
        let limit = self.capacity.min(fair.max(1 << 16));
        let (heavy, mut ordinary): (Vec<_>, Vec<_>) =
            (0..BINS).filter(|&bin| sizes[bin] > 0).partition(|&bin| sizes[bin] > limit);
        for bin in heavy {
            let loads = binned.loads(bin..bin + 1, limit.min(1 << 18));
            self.run(self.count(loads.into_iter(), number, false)?, number + 1)?;
        }
        if ordinary.is_empty() {
            return Ok(());
        }
        ordinary.sort_by_key(|&bin| std::cmp::Reverse(sizes[bin]));
        let loads = ordinary.into_iter().flat_map(|bin| binned.loads(bin..bin + 1, limit));
        let deferred = self.count(loads, number, true)?;
        drop(binned);
        self.run(deferred, number + 1)
    }

    /// Returns what is deferred. Each load `is_whole` if it is all of a bin.
    fn count<'c>(
        &self,
        mut loads: impl Iterator<Item = Vec<Part<'c, W>>> + Send,
        number: usize,
        is_whole: bool,
    ) -> Result<BinnedRecords<W>> {
        let deferred = BinCollector::new(self.task.spill);
        let pass = Pass { deferred: &deferred, salt: salt(number), is_whole };
        Pipeline::new(|load: &mut Vec<Part<W>>| {
            self.task.observer.check()?;
            Ok(loads.next().map(|next| *load = next).is_some())
        })
        .parallel(|load| self.counters.lend(|counter| counter.count(load, pass)))
        .on_at_most(self.threads)
        .run(self.task.pool)?;
        self.counters.each(self.task.pool, |counter| counter.outgoing.flush(&deferred))?;
        Ok(deferred.close())
    }
}
