//! A thread's counting: a bin is cut into groups that fit a cache, and each is counted alone.

use bytemuck::Zeroable;

use super::hash_table::{ActiveSlots, HashTable};
use super::sections::SLAB;
use crate::buckets::{add_sizes, buckets, scatter, sizes_to_starts};
use crate::count::bins::{BinCollector, GROUPS_A_BIN, RecordBuffer, SlabPart};
use crate::count::record::Record;
use crate::count::rule::CountRange;
use crate::count::tally::Tally;
use crate::count::task::Task;
use crate::dna::{Kmer, LANES};
use crate::error::Result;
use crate::simd::Level;
use crate::spill::{SpillFile, SpillableChain};
use crate::table::{Block, Entry, Histogram, sort};

/// The records in a typical group, if the hash table has room for their k-mers.
const GROUP: usize = 384;
/// The k-mers that are extracted from records before any of them is added.
const LISTED: usize = 512;
/// The most k-mers in a record, rounded up to whole vectors.
const LONGEST_RECORD: usize = 64;
/// The most bytes of deferred records that are sorted by bin at once.
const DEFERRED: usize = 16 << 20;
/// The entries of a block, if memory allows. Small blocks need small buffers, but a large table
/// would have too many of them to merge at once.
const SMALL_BLOCK: usize = 1 << 19;
const LARGE_BLOCK: usize = 1 << 21;
/// Once all threads together have made this many blocks, they make large ones.
const SMALL_BLOCKS: usize = 256;

/// What a load's k-mers become at this level: final counts, or records for the next.
#[derive(Clone, Copy)]
pub(super) struct Outcome<'a, const W: usize> {
    pub deferred: &'a [BinCollector<W>],
    pub salt: u64,
    /// Whether a load has every record of its groups. Otherwise all of its k-mers are deferred.
    pub is_whole: bool,
}

/// A thread's hash tables and buffers, and what the thread has counted so far.
pub(super) struct GroupCounter<'a, const W: usize> {
    task: &'a Task<'a, W>,
    spill_file: &'a SpillFile,
    buffer: Vec<Record<W>>,
    grouped: Vec<Record<W>>,
    /// Overlapping reads repeat whole records, and each is expanded only once.
    records: HashTable<Record<W>>,
    distinct: Vec<(Record<W>, u32)>,
    /// The next k-mers to be added, with their weights and their columns.
    listed: Vec<Kmer<W>>,
    weights: Vec<u32>,
    columns: Vec<u8>,
    kmers: HashTable<Kmer<W>>,
    /// With several columns, `kmers` only numbers the k-mers, and these are the counts of each.
    counts: Vec<u32>,
    /// The first `kept` entries wait to be sorted.
    entries: Vec<Entry<W>>,
    kept: usize,
    sorted: Vec<Entry<W>>,
    /// Deferred records, on their way to the next level.
    pub outgoing: RecordBuffer<W>,
    tally: Tally,
    blocks: Vec<Block>,
    /// The blocks that earlier passes have made.
    earlier_blocks: usize,
}

impl<'a, const W: usize> GroupCounter<'a, W> {
    /// The most records in a load, with this many bytes to work in.
    pub fn capacity(share: usize) -> usize {
        (share / 2 / size_of::<Record<W>>()).clamp(1, u32::MAX as usize)
    }

    pub fn new(
        task: &'a Task<'a, W>,
        spill_file: &'a SpillFile,
        share: usize,
        earlier_blocks: usize,
    ) -> Self {
        let kmers = HashTable::new((share / 16).min(W << 22));
        let columns = task.rule.columns().len();
        let entries =
            (share / 8 / size_of::<Entry<W>>()).min(LARGE_BLOCK).max(kmers.capacity() + 1);
        Self {
            task,
            spill_file,
            buffer: Vec::new(),
            grouped: Vec::new(),
            records: HashTable::new((share / 32).min(W << 21)),
            distinct: Vec::new(),
            listed: vec![[0; W]; LISTED + LONGEST_RECORD],
            weights: vec![0; LISTED + LONGEST_RECORD],
            columns: vec![0; LISTED + LONGEST_RECORD],
            counts: vec![0; if columns > 1 { columns * kmers.capacity() } else { 0 }],
            kmers,
            entries: bytemuck::zeroed_vec(entries),
            kept: 0,
            sorted: Vec::new(),
            outgoing: RecordBuffer::new((share / 16).min(DEFERRED)),
            tally: Tally::new(task.rule),
            blocks: Vec::new(),
            earlier_blocks,
        }
    }

    /// Sorts a load's records by group, with a counting sort, and counts each group.
    pub fn count(&mut self, load: &[SlabPart<W>], outcome: Outcome<W>) -> Result<()> {
        let len: usize = load.iter().map(SlabPart::len).sum();
        // A group whose k-mers might not fit is deferred, which takes several times as long.
        let fitting = self.kmers.capacity() / 2 / Record::<W>::longest(self.task.shape.k);
        let groups = len.div_ceil(fitting.clamp(1, GROUP)).min(GROUPS_A_BIN);
        let group_of = |record: &Record<W>| record.group() % GROUPS_A_BIN * groups / GROUPS_A_BIN;
        let mut ends = vec![0; groups];
        for part in load {
            add_sizes(part.read(&mut self.buffer)?, &mut ends, group_of);
        }
        sizes_to_starts(&mut ends);
        let mut grouped = std::mem::take(&mut self.grouped);
        grouped.resize(grouped.len().max(len), Record::zeroed());
        for part in load {
            scatter(part.read(&mut self.buffer)?, &mut grouped, &mut ends, group_of);
        }
        for group in buckets(&ends) {
            let is_whole = outcome.is_whole && group.len() <= self.records.capacity();
            for slice in grouped[group].chunks(self.records.capacity()) {
                Level::best().run(
                    #[inline(always)]
                    || self.count_slice(slice, Outcome { is_whole, ..outcome }),
                )?;
            }
        }
        self.grouped = grouped;
        Ok(())
    }

    /// Counts a group, or as much of one as the table of records holds.
    #[inline(always)]
    fn count_slice(&mut self, slice: &[Record<W>], outcome: Outcome<W>) -> Result<()> {
        let mut distinct = std::mem::take(&mut self.distinct);
        let mut kmers = 0;
        let mut records = self.records.fill(slice.len());
        slice.iter().for_each(|&record| records.add(record, 1));
        distinct.clear();
        records.drain(|record, copies| {
            kmers += record.content().0;
            distinct.push((record, copies));
        });
        let capacity = self.kmers.capacity();
        let is_whole = outcome.is_whole && kmers <= capacity;
        let most = if kmers <= capacity {
            usize::MAX
        } else {
            capacity / Record::<W>::longest(self.task.shape.k)
        };
        for records in distinct.chunks(most) {
            self.expand(records, kmers.min(capacity), Outcome { is_whole, ..outcome })?;
        }
        self.distinct = distinct;
        Ok(())
    }

    /// Counts the k-mers of distinct records, of which there are at most `most`.
    #[inline(always)]
    fn expand(
        &mut self,
        records: &[(Record<W>, u32)],
        most: usize,
        outcome: Outcome<W>,
    ) -> Result<()> {
        if self.kept + most >= self.block_size() {
            self.finish_block()?;
        }
        let (shape, rule) = (self.task.shape, self.task.rule);
        let columns = rule.columns().len();
        let mut kmers = self.kmers.fill(most);
        let mut records = records.iter();
        while records.len() > 0 {
            // One long loop of additions has none of the mispredicted ends of a loop for each record.
            let mut len = 0;
            while len < LISTED
                && let Some((record, copies)) = records.next()
            {
                let (count, weight) = record.content();
                shape.list(record.bases(), count, &mut self.listed[len..]);
                let weights = self.weights[len..].as_chunks_mut::<LANES>().0;
                weights[..count.div_ceil(LANES)].fill([weight.saturating_mul(*copies); LANES]);
                if columns > 1 {
                    self.columns[len..][..LONGEST_RECORD].fill(record.column());
                }
                len += count;
            }
            if columns == 1 {
                kmers.add_all(&self.listed[..len], &self.weights);
                continue;
            }
            let listed = self.listed[..len].iter().zip(&self.weights);
            for ((&kmer, &weight), &column) in listed.zip(&self.columns) {
                let count = &mut self.counts[kmers.number(kmer) * columns + usize::from(column)];
                *count = count.saturating_add(weight);
            }
        }

        let mut pushed = Ok(());
        let mut defer = |kmer, counts: &[u32]| {
            for (column, &count) in counts.iter().enumerate() {
                if count > 0 && pushed.is_ok() {
                    let record = Record::deferred(kmer, count, column, outcome.salt);
                    pushed = self.outgoing.push(record, outcome.deferred);
                }
            }
        };
        let (entries, tally, mut kept) = (&mut self.entries[..], &mut self.tally, self.kept);
        match (columns, outcome.is_whole) {
            (1, false) => kmers.drain(|kmer, count| defer(kmer, &[count])),
            (1, true) => {
                let room = &mut entries[kept..];
                let in_range =
                    drain_alone(kmers, &mut tally.spectra[0], rule.columns()[0].kept, room);
                kept += tally.sift(rule, shape.k, &mut room[..in_range]);
            }
            _ => {
                let mut rows = self.counts.chunks_exact_mut(columns);
                kmers.drain(|kmer, _| {
                    let counts = rows.next().expect("each k-mer has a row");
                    match outcome.is_whole {
                        true => {
                            let count = tally.judge(rule, kmer, shape.k, counts);
                            entries[kept] = Entry { kmer, count };
                            kept += usize::from(count != 0);
                        }
                        false => defer(kmer, counts),
                    }
                    counts.fill(0);
                });
            }
        }
        self.kept = kept;
        pushed
    }

    fn block_size(&self) -> usize {
        let is_small =
            self.earlier_blocks + self.blocks.len() * self.task.memory.threads < SMALL_BLOCKS;
        self.entries.len().min(if is_small { SMALL_BLOCK } else { LARGE_BLOCK })
    }

    /// Makes a block of the entries so far.
    fn finish_block(&mut self) -> Result<()> {
        let entries = &mut self.entries[..std::mem::take(&mut self.kept)];
        if entries.is_empty() {
            return Ok(());
        }
        if self.task.sorts {
            self.sorted.reserve_exact(entries.len().saturating_sub(self.sorted.len()));
            self.sorted.resize(entries.len(), Entry::zeroed());
            sort(entries, &mut self.sorted);
        }
        let entries = if self.task.sorts { &self.sorted[..] } else { entries };
        let mut chain = SpillableChain::default();
        for list in entries.chunks(SLAB / size_of::<Entry<W>>()) {
            chain.push(&mut list.to_vec(), self.spill_file)?;
        }
        self.blocks.push(Block::on_host::<W>(chain));
        Ok(())
    }

    /// Hands over all that has been counted.
    pub fn finish(&mut self) -> Result<(Tally, Vec<Block>)> {
        self.finish_block()?;
        Ok((
            std::mem::replace(&mut self.tally, Tally::new(self.task.rule)),
            std::mem::take(&mut self.blocks),
        ))
    }
}

/// Empties a table of one column into its spectrum. The k-mers with `kept` counts go to the start of
/// `entries`, and their number is returned. As a function of its own, the loop stays in registers.
#[inline(never)]
fn drain_alone<const W: usize>(
    kmers: ActiveSlots<Kmer<W>>,
    spectrum: &mut Histogram,
    kept: CountRange,
    entries: &mut [Entry<W>],
) -> usize {
    let mut len = 0;
    kmers.drain(|kmer, count| {
        spectrum.add(count, 1);
        entries[len] = Entry { kmer, count };
        len += usize::from(kept.contains(count));
    });
    len
}
