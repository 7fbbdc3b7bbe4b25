//! Merges thousands of tables with every step on all threads, at the cost of larger buffers.
//!
//! A round has three steps:
//!
//! 1. Read on in every block, into buffers, until each has its share of the memory.
//! 2. Take the entries up to the lowest k-mer at which a block's buffers end. Choose the bounds of
//!    windows from a sample of them, and find those bounds in each buffer.
//! 3. Gather each window from the buffers, sort it, and hand it to the caller.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::window::{Sorter, Window};
use crate::dna::{Kmer, mix};
use crate::error::{Result, Setting, Warning};
use crate::kff::Checksum;
use crate::pipeline::{self, ScratchStates};
use crate::resources::{Monitor, Runtime};
use crate::simd::prefetch;
use crate::system;
use crate::table::entry::Keyed;
use crate::table::{Block, Entry, TableSet, TaggedEntry};

const MIB: usize = 1 << 20;
/// The program, and the buffers that there is one of.
const PROGRAM: usize = 32 * MIB;
/// A thread's window and what its caller makes of it, and what that adds for each table.
const THREAD: usize = 8 * MIB;
const THREAD_A_TABLE: usize = 1 << 10;
/// The bytes of buffers that repay opening a file, and those that keep a thread busy.
const READ_A_BLOCK: usize = 1 << 16;
const READ_A_THREAD: usize = 4 * MIB;
const MOST_READ: usize = 256 * MIB;
/// The entries in a buffer. Places in one fit 16 bits.
const BUFFER: RangeInclusive<usize> = 16..=1 << 15;
/// The bytes of a window. A small one is sorted within a core's cache, and a large one takes more
/// from each of many buffers.
const WINDOW: RangeInclusive<usize> = 1 << 18..=3 << 18;
const WINDOW_A_BUFFER: usize = 256;
/// The buffers whose entries are fetched ahead of those that are gathered.
const AHEAD: usize = 16;
/// The distance between the entries that are sampled.
const SAMPLED: usize = 64;

/// Entries of one block that have been read.
struct ReadBuffer<const W: usize> {
    /// At least one entry.
    entries: Vec<Entry<W>>,
    /// The entries that belong to this round. Earlier rounds took those before.
    taken: Range<usize>,
    /// Where this round's first window starts, and where each ends.
    cuts: Vec<u16>,
}

impl<const W: usize> ReadBuffer<W> {
    /// Moves on to the entries up to and including `bound`, and returns a sample of their k-mers.
    fn take_through(&mut self, bound: Kmer<W>, salt: u64) -> impl Iterator<Item = Kmer<W>> {
        self.taken = self.taken.end..self.entries.partition_point(|entry| entry.kmer() <= bound);
        // Without the salt, similar tables would all give the same few k-mers.
        let first = mix(salt) as usize % SAMPLED;
        self.entries[self.taken.clone()].iter().skip(first).step_by(SAMPLED).map(Entry::kmer)
    }

    /// Finds the windows in the entries. Each window ends with its bound.
    fn cut(&mut self, bounds: &[Kmer<W>]) {
        let mut end = self.taken.start;
        self.cuts.clear();
        self.cuts.push(end as u16);
        self.cuts.extend(bounds.iter().map(|&bound| {
            end += self.entries[end..].iter().take_while(|entry| entry.kmer() <= bound).count();
            end as u16
        }));
    }

    fn window(&self, index: usize) -> &[Entry<W>] {
        &self.entries[self.cuts[index].into()..self.cuts[index + 1].into()]
    }
}

struct BlockCursor<const W: usize> {
    block: Arc<Block>,
    table: u32,
    /// The entries that are read into one buffer, and the most buffers that are held.
    step: usize,
    most_buffers: usize,
    buffers: Vec<ReadBuffer<W>>,
    /// The entries that have been read, and their checksum.
    read: usize,
    checksum: Checksum,
}

impl<const W: usize> BlockCursor<W> {
    /// `share` is the most entries that it holds.
    fn new(table: u32, block: Arc<Block>, share: usize) -> Self {
        let step = (share / 2).clamp(*BUFFER.start(), *BUFFER.end());
        // With two or more, one is whole, so every round gets well ahead.
        let most_buffers = (share / step).max(2);
        let checksum = Checksum::default();
        Self { block, table, step, most_buffers, buffers: Vec::new(), read: 0, checksum }
    }

    fn has_ended(&self) -> bool {
        self.read == self.block.len()
    }

    /// Replaces the buffers that are used up. Returns the number of entries read.
    fn refill(&mut self, kept: &RangeInclusive<u32>, monitor: &Monitor) -> Result<usize> {
        let before = self.read;
        self.buffers.retain(|buffer| buffer.taken.end < buffer.entries.len());
        while self.buffers.len() < self.most_buffers && !self.has_ended() {
            monitor.check()?;
            let wanted = (self.most_buffers - self.buffers.len()) * self.step;
            let end = self.block.len().min(self.read + wanted);
            let starts = (self.read..end).into_par_iter().step_by(self.step);
            let parts = starts.map(|start| self.read_part(start..end.min(start + self.step), kept));
            for part in parts.collect::<Vec<_>>() {
                let (entries, checksum) = part?;
                self.checksum.append(checksum);
                if !entries.is_empty() {
                    self.buffers.push(ReadBuffer { entries, taken: 0..0, cuts: Vec::new() });
                }
            }
            self.read = end;
        }
        if let Some(section) = self.block.section().filter(|_| self.has_ended()) {
            section.check_sum(self.checksum)?;
        }
        Ok(self.read - before)
    }

    fn read_part(
        &self,
        range: Range<usize>,
        kept: &RangeInclusive<u32>,
    ) -> Result<(Vec<Entry<W>>, Checksum)> {
        let mut entries = Vec::with_capacity(range.len());
        let checksum = self.block.read_apart(range, &mut entries)?;
        if *kept.start() > 1 || *kept.end() < u32::MAX {
            entries.retain(|&Entry { count, .. }| kept.contains(&count));
        }
        Ok((entries, checksum))
    }

    /// The k-mer past which it may have entries that are not yet read.
    fn known_through(&self) -> Option<Kmer<W>> {
        let last = self.buffers.last().filter(|_| !self.has_ended())?;
        last.entries.last().map(Entry::kmer)
    }
}

/// A merge that goes on one round at a time.
pub(crate) struct Rounds<'a, const W: usize> {
    /// A pool of as many threads as the memory allows.
    pub pool: ThreadPool,
    cursors: Vec<BlockCursor<W>>,
    /// For each table, the counts of the entries that are used.
    kept: Vec<RangeInclusive<u32>>,
    sorter: Sorter,
    windows: ScratchStates<'a, Window<TaggedEntry<W>, ()>>,
    monitor: &'a Monitor,
}

impl<'a, const W: usize> Rounds<'a, W> {
    /// The caller takes `reserved` bytes for itself, and may keep a copy of one round's windows.
    pub fn new(set: &TableSet, reserved: usize, runtime: Runtime<'a>) -> Result<Self> {
        let thread = THREAD + THREAD_A_TABLE * set.len();
        let fixed = PROGRAM + reserved + set.memory.min(set.bytes() as usize);
        let memory = runtime.host_memory()?;
        let least = fixed + 2 * thread;
        if memory < least {
            let least = least.div_ceil(MIB);
            let warning = format!("merging may take {least} MiB, which is more than allowed");
            runtime.monitor.warn(Warning::new(warning, &[Setting::Memory]));
        }
        // A quarter is left for what the allocator keeps, and for its rounding to huge pages.
        let spare = (memory.max(least) - fixed) / 4 * 3;
        // Half of the files that may be open stay so, and a thread opens others one at a time.
        let most_threads = (spare / 2 / thread).min(system::open_file_limit() / 4);
        let threads = runtime.threads().min(most_threads).max(1);
        let wanted = (READ_A_BLOCK * set.blocks.len()).max(READ_A_THREAD * threads);
        let read = wanted.min(MOST_READ).min(spare / 6);
        let share_of_entries = read as f64 / set.bytes().max(1) as f64;
        let cursor = |(table, block): &(u32, Arc<Block>)| {
            let share = (share_of_entries.min(2.0) * block.len() as f64) as usize;
            BlockCursor::new(*table, block.clone(), share)
        };
        let pool = pipeline::pool(threads)?;
        let check = |(_, block): &(u32, Arc<Block>)| block.check_if_unpaged(runtime.monitor);
        let checked: Vec<_> = pool.install(|| set.blocks.par_iter().map(check).collect());
        checked.into_iter().collect::<Result<()>>()?;
        Ok(Self {
            pool,
            cursors: set.blocks.iter().map(cursor).collect(),
            kept: set.kept.clone(),
            sorter: Sorter { is_sorted: false, names: Some(set.names.clone()) },
            windows: ScratchStates::new(|| Ok(Window::default())),
            monitor: runtime.monitor,
        })
    }

    /// What `work` makes of each window of the next round, in order, or `None` at the end. A
    /// window's entries are sorted by k-mer and then by table, and it has all those of its k-mers.
    /// The bytes of the entries that are read count as progress.
    pub fn next<R: Default + Send>(
        &mut self,
        work: impl Fn(&[TaggedEntry<W>]) -> Result<R> + Sync,
    ) -> Result<Option<Vec<R>>> {
        self.monitor.advance((self.refill()? * size_of::<Entry<W>>()) as u64);
        if self.cursors.iter().all(|cursor| cursor.buffers.is_empty()) {
            return Ok(None);
        }
        let windows = self.cut();
        let work_on = |index| {
            let mut result = R::default();
            self.windows.lend(|window| {
                self.gather(index, &mut window.entries);
                self.sorter.sort(window)?;
                work(&window.entries).map(|made| result = made)
            })?;
            Ok(result)
        };
        let results: Vec<Result<R>> = self
            .pool
            .install(|| (0..windows).into_par_iter().with_max_len(1).map(work_on).collect());
        results.into_iter().collect::<Result<_>>().map(Some)
    }

    /// Returns the number of entries read. Of several errors, that of the first table wins.
    fn refill(&mut self) -> Result<usize> {
        let refill = |cursor: &mut BlockCursor<W>| {
            cursor.refill(&self.kept[cursor.table as usize], self.monitor)
        };
        let read: Vec<_> = self.pool.install(|| self.cursors.par_iter_mut().map(refill).collect());
        read.into_iter().sum()
    }

    /// Divides the round into windows, and returns their number.
    fn cut(&mut self) -> usize {
        let known_through = self.cursors.iter().filter_map(BlockCursor::known_through).min();
        let last_bound = known_through.unwrap_or([u64::MAX; W]);
        let mut buffers =
            Vec::from_iter(self.cursors.iter_mut().flat_map(|cursor| &mut cursor.buffers));
        self.pool.install(|| {
            let mut sample: Vec<_> = buffers
                .par_iter_mut()
                .enumerate()
                .flat_map_iter(|(index, buffer)| buffer.take_through(last_bound, index as u64))
                .collect();
            sample.par_sort_unstable();
            let window = (WINDOW_A_BUFFER * buffers.len()).clamp(*WINDOW.start(), *WINDOW.end());
            let sampled_a_window = window / size_of::<TaggedEntry<W>>() / SAMPLED;
            let mut bounds = Vec::from_iter(sample.into_iter().step_by(sampled_a_window).skip(1));
            bounds.push(last_bound);
            bounds.dedup();
            buffers.par_iter_mut().for_each(|buffer| buffer.cut(&bounds));
            bounds.len()
        })
    }

    /// Replaces `entries` with those of a window, table after table.
    fn gather(&self, index: usize, entries: &mut Vec<TaggedEntry<W>>) {
        let mut parts = Vec::with_capacity(2 * self.cursors.len());
        for BlockCursor { table, buffers, .. } in &self.cursors {
            let own = buffers.iter().map(|buffer| (*table, buffer.window(index)));
            parts.extend(own.filter(|(_, part)| !part.is_empty()));
        }
        entries.clear();
        for (at, &(table, part)) in parts.iter().enumerate() {
            // Among thousands of tables a part is too short for the processor to see it coming.
            if let Some((_, later)) = parts.get(at + AHEAD) {
                let bytes: &[u8] = bytemuck::cast_slice(later);
                bytes.iter().step_by(64).take(8).for_each(|byte| prefetch(byte));
            }
            entries.extend(part.iter().map(|&Entry { kmer, count }| TaggedEntry {
                kmer,
                count,
                table,
            }));
        }
    }
}
