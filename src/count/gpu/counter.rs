//! Counts a round's records, in waves so small that no list of results can overflow.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Room;
use super::records::{Grouper, PassCollector};
use super::table;
use crate::buckets::buckets;
use crate::count::Task;
use crate::count::bins::GROUPS_A_BIN;
use crate::count::record::{Record, salt};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Span, Stream, constant, kernels};
use crate::spill::SpillFile;
use crate::table::{Block, Entry, Histogram};

kernels! {
    const MODULES = ["count_1", "count_2"];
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

const THREADS: usize = constant!("count.cuh", THREADS);
/// The most records that one block takes. A heavier group is counted in parts.
const SLICE: usize = 1 << 13;
/// In a slice's start, this marks a part of a group.
const PARTIAL: u32 = constant!("count.cuh", PARTIAL) as u32;
/// The kernel lists the counts from here on, instead of adding them to its histogram.
const LARGE: usize = constant!("count.cuh", LARGE);

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Lengths {
    entries: u32,
    deferred: u32,
    large: u32,
}

pub(super) struct Pass<'a, const W: usize> {
    pub bins: Range<usize>,
    pub number: usize,
    pub kmers_a_record: f64,
    /// Whether a load has every record of its bins.
    pub is_whole: bool,
    pub deferred: &'a PassCollector<'a, W>,
}

pub(super) struct Counter<'a, const W: usize> {
    task: &'a Task<'a, W>,
    spill_file: &'a SpillFile,
    pub stream: Stream,
    pub grouper: Grouper<W>,
    /// Sorts deferred records that go to the host, while `grouper` holds a round's.
    spare_grouper: Grouper<W>,
    starts: Buffer<u32>,
    entries: Buffer<Entry<W>>,
    deferred: Buffer<Record<W>>,
    large: Buffer<u32>,
    filled: Lengths,
    lengths: Buffer<Lengths>,
    dense: Buffer<u64>,
    histogram: Histogram,
    blocks: Vec<Block>,
}

impl<'a, const W: usize> Counter<'a, W> {
    /// The k-mers in a typical group: about half of the slots of the kernel's table.
    const GROUP: f64 = if W == 1 { 2000.0 } else { 1200.0 };

    /// There are at most `kmers` k-mers to count, weights aside.
    pub fn new(
        task: &'a Task<'a, W>,
        gpu: &'static Gpu,
        spill_file: &'a SpillFile,
        room: Room,
        kmers: u64,
    ) -> Result<Self> {
        let slice = SLICE * Record::<W>::longest(task.shape.k);
        let length = |most: usize| 2 * slice + most.min(kmers as usize).min(1 << 30);
        let deferred = length((room.deferred / (size_of::<Record<W>>() + 4)).min(1 << 27));
        let entries = if task.kept.is_empty() {
            0
        } else {
            length(room.entries / table::bytes_an_entry::<W>())
        };
        let (stream, dense) = (Stream::new(gpu)?, Buffer::new(gpu, LARGE)?);
        stream.zero(dense.all())?;
        Ok(Self {
            task,
            spill_file,
            stream,
            grouper: Grouper::new(gpu),
            spare_grouper: Grouper::new(gpu),
            starts: Buffer::empty(gpu),
            entries: Buffer::new(gpu, entries)?,
            deferred: Buffer::new(gpu, deferred)?,
            large: Buffer::new(gpu, deferred)?,
            filled: Lengths::default(),
            lengths: Buffer::new(gpu, 1)?,
            dense,
            histogram: Histogram::default(),
            blocks: Vec::new(),
        })
    }

    /// Counts what these lists have of the pass's bins, which is at most `size` records.
    pub fn count(&mut self, lists: &[Span<Record<W>>], size: usize, pass: &Pass<W>) -> Result<()> {
        let groups = (size as f64 * pass.kmers_a_record / Self::GROUP) as usize;
        let groups = groups.clamp(1, pass.bins.len() * GROUPS_A_BIN);
        let ends = self.grouper.run(&mut self.stream, lists, pass.bins.clone(), groups)?;
        let mut starts = Vec::with_capacity(groups + 1);
        for group in buckets(&ends) {
            let mark = if pass.is_whole && group.len() <= SLICE { 0 } else { PARTIAL };
            starts.extend(group.step_by(SLICE).map(|start| start as u32 | mark));
        }
        starts.push(ends[groups - 1]);
        self.stream.upload(&starts, self.starts.fit(starts.len())?)?;

        let longest = if pass.number == 0 { Record::<W>::longest(self.task.shape.k) } else { 1 };
        let mut first = 0;
        while first + 1 < starts.len() {
            self.task.observer.check()?;
            let most = self.make_room(SLICE * longest, pass.deferred)? / longest;
            let end = (starts[first] & !PARTIAL) as usize + most;
            let slices =
                starts[first..].partition_point(|start| (start & !PARTIAL) as usize <= end) - 1;
            self.wave(first..first + slices, pass.number)?;
            first += slices;
        }
        Ok(())
    }

    /// Empties the lists that are nearly full. Returns the room in each, which is `least` or more.
    fn make_room(&mut self, least: usize, deferred: &PassCollector<W>) -> Result<usize> {
        if self.filled.deferred as usize > self.deferred.len() / 2 {
            self.hand_over(deferred)?;
        }
        let room = self.deferred.len() - self.filled.deferred as usize;
        if self.task.kept.is_empty() {
            return Ok(room);
        }
        if self.entries.len() - (self.filled.entries as usize) < least.max(self.entries.len() / 16)
        {
            let entries = self.entries.span(0..std::mem::take(&mut self.filled.entries) as usize);
            let sorted = table::sort(&self.stream, entries, self.task.shape.k)?;
            let block = table::move_to_host::<W>(
                &mut self.stream,
                sorted.all().cast(),
                self.spill_file,
                self.task.memory.working,
            )?;
            self.blocks.push(block);
        }
        Ok(room.min(self.entries.len() - self.filled.entries as usize))
    }

    fn wave(&mut self, slices: Range<usize>, pass: usize) -> Result<()> {
        let (stream, shape, kept) = (&mut self.stream, self.task.shape, &self.task.kept);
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
        let mut counts = Vec::new();
        for large in
            self.large.span(0..std::mem::take(&mut self.filled.large) as usize).chunks(1 << 18)
        {
            stream.download(large, &mut counts)?;
            counts.iter().for_each(|&count| self.histogram.add(count, 1));
        }
        Ok(())
    }

    /// Moves the records that were deferred so far to their collector.
    pub fn hand_over(&mut self, collector: &PassCollector<W>) -> Result<()> {
        let records = self.deferred.span(0..std::mem::take(&mut self.filled.deferred) as usize);
        collector.add(&mut self.stream, &mut self.spare_grouper, records)
    }

    /// The last block stays on the card.
    pub fn finish(self) -> Result<(Histogram, Vec<Block>)> {
        let Self { mut stream, mut histogram, mut blocks, .. } = self;
        let mut dense = Vec::new();
        stream.download(self.dense.all(), &mut dense)?;
        (0..).zip(dense).for_each(|(count, kmers)| histogram.add(count, kmers));
        if self.filled.entries > 0 {
            let entries = self.entries.span(0..self.filled.entries as usize);
            let sorted = table::sort(&stream, entries, self.task.shape.k)?;
            blocks.push(Block::on_card::<W>(sorted, stream));
        }
        Ok((histogram, blocks))
    }
}
