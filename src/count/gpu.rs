//! Counting on the GPU. Records stay on the card while there is room, and are counted in rounds of
//! as many bins as fit.

mod counter;
mod gather;
mod packer;
mod records;
mod table;

use std::ops::Range;
use std::time::Instant;

use super::bins::{BINS, Part};
use super::record::Record;
use super::{Found, Task};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Span};
use crate::pipeline::ScratchStates;
use crate::spill::{Budget, SpillFile};

use counter::{Counter, Pass};
use packer::Packer;
use records::{PassCollector, PassRecords};

/// The bytes of the card that a thread may need for one batch.
const PACKER: usize = 16 << 20;

/// How the card's free memory is divided, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// For the records that stay on the card.
    held: usize,
    /// For all threads while they read; then half each for a round's records from the host, and
    /// for all its records in groups.
    working: usize,
    deferred: usize,
    /// For entries, and for sorting them.
    entries: usize,
}

impl Room {
    pub fn of(free: usize) -> Self {
        // The rest is for the kernels, and for rounding by the driver.
        let part = free.saturating_sub(128 << 20) / 100;
        // Places among the records of a pass have 32 bits.
        Self {
            held: (32 * part).min(60 << 30),
            working: 22 * part,
            deferred: 3 * part,
            entries: 28 * part,
        }
    }
}

pub(super) fn count<const W: usize>(task: &Task<W>, gpu: &'static Gpu) -> Result<Found> {
    let room = Room::of(gpu.free_memory()?.min(task.memory.card));
    let (budget, threads) =
        (Budget::new(room.held), (room.working / PACKER).clamp(1, task.memory.threads));
    let collector = PassCollector::new(&budget, task.spill, task.memory.working / threads);
    let packers = ScratchStates::new(|| Packer::new(gpu, task.params, room.working / threads));
    task.read(threads, |batch, weights| {
        packers.lend(|packer| packer.add(batch, weights, &collector))
    })?;
    let packed = packers.each(task.pool, |packer| packer.finish(&collector))?;
    let (kmers, positions) = packed.iter().fold((0, 0), |all, own| (all.0 + own.0, all.1 + own.1));
    drop(packers);
    let read = Instant::now();

    let spill_file = SpillFile::new(task.spill);
    let mut passes = Passes {
        task,
        budget: &budget,
        counter: Counter::new(task, gpu, &spill_file, room, positions)?,
        staged: Buffer::empty(gpu),
        capacity: (room.working / 2 / size_of::<Record<W>>()).clamp(1 << 10, 1 << 30),
    };
    passes.run(collector.close(), 0, positions)?;
    drop(passes.staged);
    let (histogram, blocks) = passes.counter.finish()?;
    Ok(Found { kmers, histogram, blocks, read })
}

struct Passes<'a, const W: usize> {
    task: &'a Task<'a, W>,
    budget: &'a Budget,
    counter: Counter<'a, W>,
    /// A round's records from the host.
    staged: Buffer<Record<W>>,
    /// The most records in a round.
    capacity: usize,
}

impl<const W: usize> Passes<'_, W> {
    /// Counts records that hold at most `kmers` k-mers, weights aside, and whatever that defers.
    fn run(&mut self, pending: PassRecords<W>, number: usize, kmers: u64) -> Result<()> {
        let records = pending.len();
        if records == 0 {
            return Ok(());
        }
        let kmers_a_record = if number == 0 { kmers as f64 / records as f64 } else { 1.0 };
        let resident = pending.resident();
        let rounds = if records <= self.capacity {
            vec![(0..BINS, records)]
        } else {
            rounds(
                &pending.sizes(&mut self.counter.grouper, &mut self.counter.stream)?,
                self.capacity,
            )
        };
        for (bins, size) in rounds {
            let deferred =
                PassCollector::new(self.budget, self.task.spill, self.task.memory.working);
            let is_whole = size <= self.capacity;
            let pass =
                Pass { bins: bins.clone(), number, kmers_a_record, is_whole, deferred: &deferred };
            let mut loads = pending.host.loads(bins, self.capacity).into_iter();
            if is_whole {
                self.count(&resident, &loads.next().unwrap_or_default(), size, &pass)?;
            } else {
                for span in
                    resident.iter().flat_map(|span| span.chunks(self.capacity)).collect::<Vec<_>>()
                {
                    self.count(&[span], &[], span.len().min(size), &pass)?;
                }
                loads.try_for_each(|load| {
                    self.count(&[], &load, load.iter().map(Part::len).sum(), &pass)
                })?;
            }
            self.counter.hand_over(&deferred)?;
            self.run(deferred.close(), number + 1, 0)?;
        }
        Ok(())
    }

    /// Counts what these have of the pass's bins, which is at most `size` records.
    fn count(
        &mut self,
        resident: &[Span<Record<W>>],
        load: &[Part<W>],
        size: usize,
        pass: &Pass<W>,
    ) -> Result<()> {
        let staged = self.staged.fit(load.iter().map(Part::len).sum())?;
        let (mut buffer, mut filled) = (Vec::new(), 0);
        for part in load {
            self.counter
                .stream
                .upload(part.read(&mut buffer)?, staged.span(filled..staged.len()))?;
            filled += part.len();
        }
        self.counter.count(&[resident, &[staged]].concat(), size, pass)
    }
}

/// Ranges of bins with their records, which are at most `capacity` unless one bin has more.
fn rounds(sizes: &[usize], capacity: usize) -> Vec<(Range<usize>, usize)> {
    let mut rounds = Vec::<(Range<usize>, usize)>::new();
    for (bin, &size) in sizes.iter().enumerate().filter(|(_, size)| **size > 0) {
        match rounds.last_mut() {
            Some((bins, filled)) if *filled + size <= capacity => {
                (bins.end, *filled) = (bin + 1, *filled + size);
            }
            _ => rounds.push((bin..bin + 1, size)),
        }
    }
    rounds
}
