//! Counts a round's records. A block of threads counts a *slice*, which is a group or a part of one.
//! A *wave* is one launch, of so few slices that no list of results can overflow.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::plan::{CountingPlan, SLICE};
use super::records::{Grouper, PassCollector};
use super::table::TableBuilder;
use crate::buckets::buckets;
use crate::count::bins::GROUPS_A_BIN;
use crate::count::record::{Record, salt};
use crate::count::task::Task;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Span, Stream, constant, kernels};
use crate::table::{Block, Entry, Histogram};

kernels! {
    pub(super) const MODULES = ["count_1", "count_2"];
    fn count_slices<const W: usize>(
        records: Span<Record<W>>,
        starts: Span<u32>,
        slices: u32,
        k: u32,
        forward: bool,
        salt: u64,
        lowest: u32,
        highest: u32,
        entries: Span<Entry<W>>,
        deferred: Span<Record<W>>,
        large: Span<u32>,
        histogram: Span<u64>,
        lengths: Span<Lengths>,
    ) = ["count_1", "count_2"][W - 1];
}

const THREADS: usize = constant!("count.cuh", THREADS = 256);
/// The bit of a slice's start that marks a part of a group.
const PARTIAL: u32 = constant!("count.cuh", PARTIAL = 1 << 31) as u32;
/// The kernel lists the counts from here on, instead of adding them to its histogram.
const LARGE: usize = constant!("count.cuh", LARGE = 1 << 16);

/// How much of each of the kernel's lists is filled.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Lengths {
    entries: u32,
    deferred: u32,
    large: u32,
}

/// The bins and the pass that a load belongs to.
pub(super) struct Pass<'a, const W: usize> {
    pub bins: Range<usize>,
    pub number: usize,
    pub kmers_a_record: f64,
    /// Whether a load has every record of its bins.
    pub is_whole: bool,
    pub deferred: &'a PassCollector<W>,
}

/// The counting kernel's buffers, and what the kernel has counted so far.
pub(super) struct GroupCounter<'a, const W: usize> {
    task: &'a Task<'a, W>,
    pub stream: Stream,
    grouper: Grouper<W>,
    /// Sorts deferred records that go to the host, while `grouper` holds a round's.
    spare_grouper: Grouper<W>,
    starts: Buffer<u32>,
    entries: Buffer<Entry<W>>,
    deferred: Buffer<Record<W>>,
    large: Buffer<u32>,
    filled: Lengths,
    lengths: Buffer<Lengths>,
    /// The histogram of the counts below `LARGE`.
    dense: Buffer<u64>,
    histogram: Histogram,
    table: TableBuilder<'a, W>,
}

impl<'a, const W: usize> GroupCounter<'a, W> {
    /// The k-mers in a typical group: about half of the slots of the kernel's table.
    const GROUP: f64 = if W == 1 { 2000.0 } else { 1200.0 };

    pub fn new(task: &'a Task<'a, W>, gpu: &'static Gpu, plan: CountingPlan) -> Result<Self> {
        let groups = Self::groups(plan.round, Record::<W>::longest(task.shape.k) as f64);
        let counter = Self {
            task,
            grouper: Grouper::with_room(gpu, plan.round, groups)?,
            spare_grouper: Grouper::new(gpu),
            starts: Buffer::new(gpu, groups + plan.round / SLICE + 1)?,
            entries: Buffer::new(gpu, if task.kept.is_empty() { 0 } else { plan.results })?,
            deferred: Buffer::new(gpu, plan.results)?,
            large: Buffer::new(gpu, plan.results)?,
            filled: Lengths::default(),
            lengths: Buffer::new(gpu, 1)?,
            dense: Buffer::new(gpu, LARGE)?,
            histogram: Histogram::default(),
            table: TableBuilder::new(task, gpu, plan.entries),
            stream: Stream::new(gpu)?,
        };
        counter.stream.zero(counter.dense.all())?;
        Ok(counter)
    }

    fn groups(records: usize, kmers_a_record: f64) -> usize {
        ((records as f64 * kmers_a_record / Self::GROUP) as usize).max(1)
    }

    /// Groups what these lists have of the pass's bins, which is at most `size` records. Returns
    /// where each group ends. The lists are not needed afterwards.
    pub fn group(
        &mut self,
        lists: &[Span<Record<W>>],
        size: usize,
        pass: &Pass<W>,
    ) -> Result<Vec<u32>> {
        let groups = Self::groups(size, pass.kmers_a_record).min(pass.bins.len() * GROUPS_A_BIN);
        self.grouper.run(&mut self.stream, lists, pass.bins.clone(), groups)
    }

    /// Counts the records that were grouped last.
    pub fn count(&mut self, ends: &[u32], pass: &Pass<W>) -> Result<()> {
        let starts = slice_starts(ends, pass.is_whole);
        self.stream.upload(&starts, self.starts.fit(starts.len())?)?;

        let longest = if pass.number == 0 { Record::<W>::longest(self.task.shape.k) } else { 1 };
        let place = |start: &u32| (start & !PARTIAL) as usize;
        let mut first = 0;
        while first + 1 < starts.len() {
            self.task.monitor.check()?;
            let end = place(&starts[first]) + self.make_room(pass.deferred)? / longest;
            let slices = starts[first..].partition_point(|start| place(start) <= end) - 1;
            self.wave(first..first + slices, pass.number)?;
            first += slices;
        }
        Ok(())
    }

    /// Empties the lists that have begun to fill, since a wave must expect each of its k-mers to
    /// need a place. Returns the room in each, which is enough for a slice.
    fn make_room(&mut self, deferred: &PassCollector<W>) -> Result<usize> {
        let capacity = self.deferred.len();
        if self.filled.deferred as usize > capacity / 2 {
            self.hand_over(deferred)?;
        }
        if self.filled.entries as usize > capacity / 4 {
            self.keep_entries()?;
        }
        Ok(capacity - self.filled.deferred.max(self.filled.entries) as usize)
    }

    fn wave(&mut self, slices: Range<usize>, pass: usize) -> Result<()> {
        let stream = &mut self.stream;
        let Task { shape, kept, .. } = self.task;
        stream.upload(&[self.filled], self.lengths.all())?;
        let starts = self.starts.span(slices.start..slices.end + 1);
        let grid = Grid::new(slices.len().min(16 * stream.gpu.card.processors), THREADS);
        // SAFETY: the slices lie within the grouped records, and every list that may be written has
        // room for each of their k-mers.
        unsafe {
            count_slices(
                stream,
                grid,
                self.grouper.grouped.all(),
                starts,
                slices.len() as u32,
                shape.k as u32,
                shape.forward,
                salt(pass),
                *kept.start(),
                *kept.end(),
                self.entries.all(),
                self.deferred.all(),
                self.large.all(),
                self.dense.all(),
                self.lengths.all(),
            )
        }?;
        self.filled = stream.first(self.lengths.all())?;
        let large = self.large.span(0..std::mem::take(&mut self.filled.large) as usize);
        stream.download_with(large, |counts| {
            counts.iter().for_each(|&count| self.histogram.add(count, 1));
            Ok(())
        })
    }

    /// Moves the records that were deferred so far to their collector.
    pub fn hand_over(&mut self, collector: &PassCollector<W>) -> Result<()> {
        let records = self.deferred.span(0..std::mem::take(&mut self.filled.deferred) as usize);
        collector.add(&mut self.stream, &mut self.spare_grouper, records)
    }

    fn keep_entries(&mut self) -> Result<()> {
        let entries = self.entries.span(0..std::mem::take(&mut self.filled.entries) as usize);
        self.table.add(&self.stream, entries)
    }

    /// Frees the kernel's lists, and sorts the table within `room` bytes of the card.
    pub fn finish(mut self, room: usize) -> Result<(Histogram, Vec<Block>)> {
        self.keep_entries()?;
        let mut dense = Vec::new();
        self.stream.download(self.dense.all(), &mut dense)?;
        (0..).zip(dense).for_each(|(count, kmers)| self.histogram.add(count, kmers));
        drop((self.grouper, self.spare_grouper, self.entries, self.deferred, self.large));
        Ok((self.histogram, self.table.finish(self.stream, room)?))
    }
}

/// Where each slice of these groups starts, with its mark, and then where the last ends.
fn slice_starts(ends: &[u32], is_whole: bool) -> Vec<u32> {
    let mut starts = Vec::with_capacity(ends.len() + 1);
    for group in buckets(ends).filter(|group| !group.is_empty()) {
        match is_whole && group.len() <= SLICE {
            true => starts.push(group.start as u32),
            false => starts.extend(group.step_by(SLICE).map(|start| start as u32 | PARTIAL)),
        }
    }
    starts.extend(ends.last());
    starts
}
