//! Merges the blocks of one table, or of many, into windows of sorted entries.
//!
//! One thread takes from every block the entries up to a common bound. Any thread then sorts that
//! window and works on it, so no heap is walked for each entry. [`Rounds`] shares the reading
//! among the threads too.

mod rounds;
#[cfg(test)]
mod tests;
mod window;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

pub(crate) use rounds::Rounds;
use window::Sorter;
pub(crate) use window::Window;

use super::block::BlockReader;
use super::entry::Keyed;
use super::{Entry, Origin, Table};
use crate::dna::Kmer;
use crate::error::Result;
use crate::gpu::SLOT;
use crate::pipeline::Pipeline;
use crate::resources::Runtime;
use crate::spill::{SpillFile, SpillableChain};

/// The most bytes of entries in a window.
const WINDOW: usize = 3 << 18;
/// The fewest entries that are taken from a run at once, which pays for a step of the heap.
const LEAST_STEP: usize = 8;
/// The bytes that are read ahead of all runs together.
const READ_AHEAD: usize = 6 << 20;
/// The most bytes that are read ahead of one run, unless a window needs more.
const READ: usize = 1 << 15;

/// Entries in order, to be read once.
enum SortedRun<const W: usize> {
    Block {
        reader: BlockReader<W>,
        table: u32,
    },
    /// What an earlier merge gave. A k-mer may repeat, with different tags.
    Merged {
        items: SpillableChain,
        taken: usize,
    },
}

impl<const W: usize> SortedRun<W> {
    fn len<T>(&self) -> usize {
        match self {
            Self::Block { reader, .. } => reader.block().len(),
            Self::Merged { items, .. } => items.len::<T>(),
        }
    }

    /// Appends the next `count` entries, or all that are left.
    fn read<T: Keyed<W>>(&mut self, count: usize, to: &mut Vec<T>) -> Result<()> {
        match self {
            Self::Block { reader, table } => {
                T::append(to, *table, |entries| reader.read(count, entries))
            }
            Self::Merged { items, taken } => {
                let range = *taken..items.len::<T>().min(*taken + count);
                *taken = range.end;
                items.read(range, to)
            }
        }
    }

    fn is_on_card(&self) -> bool {
        matches!(self, Self::Block { reader, .. } if reader.block().card_entries::<W>().is_some())
    }
}

struct Cursor<const W: usize, T> {
    run: SortedRun<W>,
    /// The entries that `buffer` is filled to.
    capacity: usize,
    buffer: Vec<T>,
    taken: usize,
    has_ended: bool,
}

impl<const W: usize, T: Keyed<W>> Cursor<W, T> {
    /// The next `step` entries, or all that are left.
    fn ahead(&mut self, step: usize) -> Result<&[T]> {
        if self.buffer.len() - self.taken < step && !self.has_ended {
            self.buffer.drain(..std::mem::take(&mut self.taken));
            self.run.read(self.capacity - self.buffer.len(), &mut self.buffer)?;
            self.has_ended = self.buffer.len() < self.capacity;
        }
        Ok(&self.buffer[self.taken..self.buffer.len().min(self.taken + step)])
    }

    /// The k-mer that the next step ends with.
    fn step_end(&mut self, step: usize) -> Result<Option<Kmer<W>>> {
        Ok(self.ahead(step)?.last().map(T::kmer))
    }

    /// Moves the entries up to and including `bound`.
    fn take_through(&mut self, bound: Kmer<W>, step: usize, window: &mut Vec<T>) -> Result<()> {
        loop {
            let ahead = self.ahead(step)?;
            let count = ahead.partition_point(|item| item.kmer() <= bound);
            window.extend_from_slice(&ahead[..count]);
            self.taken += count;
            if count < step {
                return Ok(());
            }
        }
    }
}

/// `T` is `Entry` for one table, and `TaggedEntry` for any number. Memory and open files do not grow
/// with the number of blocks, and time does not depend on how their k-mers interleave.
pub(crate) struct Merge<const W: usize, T> {
    cursors: Vec<Cursor<W, T>>,
    /// The entries that are taken from a run at once.
    step: usize,
    threads: usize,
    sorter: Sorter,
}

impl<const W: usize, T: Keyed<W>> Merge<W, T> {
    /// A window is full with twice this many entries. Completing it adds up to a step of each run,
    /// and those steps together are this many too.
    const THIRD: usize = WINDOW / 3 / size_of::<T>();
    pub(super) const MOST_RUNS: usize = Self::THIRD / LEAST_STEP;

    /// If the tables have very many blocks, the smallest are merged now, into a scratch file.
    pub fn new(tables: &[Table], runtime: Runtime) -> Result<Self> {
        Table::check_alike(tables)?;
        let mut runs = Vec::new();
        for (table, Table { blocks, .. }) in (0..).zip(tables) {
            runs.extend(
                blocks
                    .iter()
                    .map(|block| SortedRun::Block { reader: BlockReader::new(block), table }),
            );
        }
        let threads = tables.iter().map(|table| table.threads).min().unwrap_or(1);
        if runs.len() > Self::MOST_RUNS {
            Self::reduce_runs(&mut runs, threads, &SpillFile::new(&tables[0].spill), runtime)?;
        }
        let may_repeat =
            |table: &Table| table.blocks.len() > 1 && matches!(table.origin, Origin::File { .. });
        let names = || tables.iter().map(|table| table.name.clone()).collect();
        let mut merge = Self::of_runs(runs, threads);
        merge.sorter.names = tables.iter().any(may_repeat).then(names);
        Ok(merge)
    }

    /// Starts a merge for a caller that hands entries on as they come. A file that has one checksum
    /// for all its entries is checked first.
    pub fn checked_ahead(tables: &[Table], runtime: Runtime) -> Result<Self> {
        Table::check_alike(tables)?;
        let mut blocks = tables.iter().flat_map(|table| table.blocks.iter());
        blocks.try_for_each(|block| block.check_if_unpaged(runtime.monitor))?;
        Self::new(tables, runtime)
    }

    fn reduce_runs(
        runs: &mut Vec<SortedRun<W>>,
        threads: usize,
        spill_file: &SpillFile,
        runtime: Runtime,
    ) -> Result<()> {
        while runs.len() > Self::MOST_RUNS {
            runs.sort_by_key(|run| Reverse(run.len::<T>()));
            let count = Self::MOST_RUNS.min(runs.len() - Self::MOST_RUNS + 1);
            let mut items = SpillableChain::default();
            Self::of_runs(runs.split_off(runs.len() - count), threads)
                .windows::<()>(runtime)
                .ordered(|window| items.push(&mut window.entries, spill_file))
                .run(runtime.pool)?;
            runs.push(SortedRun::Merged { items, taken: 0 });
        }
        Ok(())
    }

    fn of_runs(runs: Vec<SortedRun<W>>, threads: usize) -> Self {
        let step = Self::THIRD / runs.len().max(1);
        let share = READ.min(READ_AHEAD / runs.len().max(1));
        let sorter = Sorter { is_sorted: runs.len() == 1, names: None };
        let cursor = |run: SortedRun<W>| {
            // Each copy from a card has a high fixed cost.
            let bytes = if run.is_on_card() { SLOT } else { share };
            let capacity = (bytes / size_of::<T>()).min(run.len::<T>()).max(step) + step;
            let buffer = Vec::with_capacity(capacity.min(run.len::<T>()));
            Cursor { run, capacity, buffer, taken: 0, has_ended: false }
        };
        Self { cursors: runs.into_iter().map(cursor).collect(), step, threads, sorter }
    }

    /// The stages that fill each window with the next entries.
    pub fn windows<'a, U: Default + Send + 'a>(
        mut self,
        runtime: Runtime<'a>,
    ) -> Pipeline<'a, Window<T, U>> {
        let sorter = self.sorter.clone();
        let threads = self.threads;
        let mut taken = 0;
        Pipeline::new(move |window: &mut Window<T, U>| {
            runtime.monitor.check()?;
            self.take(&mut window.entries)?;
            window.first = taken;
            taken += window.entries.len() as u64;
            Ok(!window.entries.is_empty())
        })
        .parallel(move |window| sorter.sort(window))
        .on_at_most(threads)
    }

    /// Fills the window with the next entries on this thread. At the end it is empty.
    pub fn next<U>(&mut self, window: &mut Window<T, U>) -> Result<()> {
        self.take(&mut window.entries)?;
        self.sorter.sort(window)
    }

    /// Replaces `window` with the entries that come next, unsorted.
    fn take(&mut self, window: &mut Vec<T>) -> Result<()> {
        window.clear();
        if let [only] = &mut self.cursors[..] {
            return only.run.read(3 * Self::THIRD, window);
        }
        let mut step_ends = Vec::with_capacity(self.cursors.len());
        for (index, cursor) in self.cursors.iter_mut().enumerate() {
            step_ends.extend(cursor.step_end(self.step)?.map(|kmer| Reverse((kmer, index))));
        }
        // Steps are taken in the order in which they end, so a dense run gives as many as it needs to.
        let mut step_ends = BinaryHeap::from(step_ends);
        let mut bound = [0; W];
        while window.len() < 2 * Self::THIRD
            && let Some(mut lowest) = step_ends.peek_mut()
        {
            let Reverse((kmer, index)) = *lowest;
            let cursor = &mut self.cursors[index];
            let ahead = cursor.ahead(self.step)?;
            window.extend_from_slice(ahead);
            cursor.taken += ahead.len();
            bound = kmer;
            match cursor.step_end(self.step)? {
                Some(next) => *lowest = Reverse((next, index)),
                None => _ = PeekMut::pop(lowest),
            }
        }
        self.cursors.iter_mut().try_for_each(|cursor| cursor.take_through(bound, self.step, window))
    }
}

impl Table {
    /// A merge of the table's entries. `W` is the number of words that `with_words!` gives for its
    /// k.
    pub(crate) fn merge<const W: usize>(&self, runtime: Runtime) -> Result<Merge<W, Entry<W>>> {
        Merge::new(std::slice::from_ref(self), runtime)
    }
}
