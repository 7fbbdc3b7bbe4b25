//! A thread's counting: a bin is cut into groups that fit a cache, and each is counted alone.

use bytemuck::Zeroable;

use super::hash_table::HashTable;
use super::sections::SLAB;
use crate::buckets::{buckets, scatter, sizes_to_starts};
use crate::count::bins::{BinCollector, GROUPS_A_BIN, RecordBuffer, SlabPart};
use crate::count::record::Record;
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
/// would have too many of them to merge in one pass.
const SMALL_BLOCK: usize = 1 << 19;
const LARGE_BLOCK: usize = 1 << 21;
/// Once all threads together have made this many blocks, they make large ones.
const SMALL_BLOCKS: usize = 256;

/// What a load's k-mers become in this pass: final counts, or records for the next.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a, const W: usize> {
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
    /// The next k-mers to be added, and their weights.
    listed: Vec<Kmer<W>>,
    weights: Vec<u32>,
    kmers: HashTable<Kmer<W>>,
    /// The first `kept` entries wait to be sorted.
    entries: Vec<Entry<W>>,
    kept: usize,
    sorted: Vec<Entry<W>>,
    /// Deferred records, on their way to the next pass.
    pub outgoing: RecordBuffer<W>,
    histogram: Histogram,
    blocks: Vec<Block>,
}

impl<'a, const W: usize> GroupCounter<'a, W> {
    /// The most records in a load, with this many bytes to work in.
    pub fn capacity(share: usize) -> usize {
        (share / 2 / size_of::<Record<W>>()).clamp(1, u32::MAX as usize)
    }

    pub fn new(task: &'a Task<'a, W>, spill_file: &'a SpillFile, share: usize) -> Self {
        let kmers = HashTable::new((share / 16).min(W << 22));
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
            kmers,
            entries: bytemuck::zeroed_vec(entries),
            kept: 0,
            sorted: Vec::new(),
            outgoing: RecordBuffer::new((share / 16).min(DEFERRED)),
            histogram: Histogram::default(),
            blocks: Vec::new(),
        }
    }

    /// Sorts a load's records by group, with a counting sort, and counts each group.
    pub fn count(&mut self, load: &[SlabPart<W>], pass: Pass<W>) -> Result<()> {
        let len: usize = load.iter().map(SlabPart::len).sum();
        // A group whose k-mers might not fit is deferred, which takes several times as long.
        let fitting = self.kmers.capacity() / 2 / Record::<W>::longest(self.task.shape.k);
        let groups = len.div_ceil(fitting.clamp(1, GROUP)).min(GROUPS_A_BIN);
        let group_of = |record: &Record<W>| record.group() % GROUPS_A_BIN * groups / GROUPS_A_BIN;
        let mut ends = vec![0; groups];
        for part in load {
            part.read(&mut self.buffer)?.iter().for_each(|record| ends[group_of(record)] += 1);
        }
        sizes_to_starts(&mut ends);
        let mut grouped = std::mem::take(&mut self.grouped);
        grouped.resize(grouped.len().max(len), Record::zeroed());
        for part in load {
            scatter(part.read(&mut self.buffer)?, &mut grouped, &mut ends, group_of);
        }
        for group in buckets(&ends) {
            let is_whole = pass.is_whole && group.len() <= self.records.capacity();
            for slice in grouped[group].chunks(self.records.capacity()) {
                Level::best().run(
                    #[inline(always)]
                    || self.count_slice(slice, Pass { is_whole, ..pass }),
                )?;
            }
        }
        self.grouped = grouped;
        Ok(())
    }

    /// Counts a group, or as much of one as the table of records holds.
    #[inline(always)]
    fn count_slice(&mut self, slice: &[Record<W>], pass: Pass<W>) -> Result<()> {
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
        let is_whole = pass.is_whole && kmers <= capacity;
        let most = if kmers <= capacity {
            usize::MAX
        } else {
            capacity / Record::<W>::longest(self.task.shape.k)
        };
        for records in distinct.chunks(most) {
            self.expand(records, kmers.min(capacity), Pass { is_whole, ..pass })?;
        }
        self.distinct = distinct;
        Ok(())
    }

    /// Counts the k-mers of distinct records, of which there are at most `most`.
    #[inline(always)]
    fn expand(&mut self, records: &[(Record<W>, u32)], most: usize, pass: Pass<W>) -> Result<()> {
        if self.kept + most >= self.block_size() {
            self.finish_block()?;
        }
        let shape = self.task.shape;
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
                len += count;
            }
            for (&kmer, &weight) in self.listed[..len].iter().zip(&self.weights) {
                kmers.add(kmer, weight);
            }
        }
        if !pass.is_whole {
            let mut outcome = Ok(());
            kmers.drain(|kmer, count| {
                if outcome.is_ok() {
                    outcome =
                        self.outgoing.push(Record::deferred(kmer, count, pass.salt), pass.deferred);
                }
            });
            return outcome;
        }
        let (lowest, highest) = self.task.kept.clone().into_inner();
        let entries = &mut self.entries[..];
        let mut kept = self.kept;
        kmers.drain(|kmer, count| {
            self.histogram.add(count, 1);
            entries[kept] = Entry { kmer, count };
            kept += usize::from((lowest <= count) & (count <= highest));
        });
        self.kept = kept;
        Ok(())
    }

    fn block_size(&self) -> usize {
        let is_small = self.blocks.len() * self.task.memory.threads < SMALL_BLOCKS;
        self.entries.len().min(if is_small { SMALL_BLOCK } else { LARGE_BLOCK })
    }

    /// Sorts the entries so far into a block.
    fn finish_block(&mut self) -> Result<()> {
        let entries = &mut self.entries[..std::mem::take(&mut self.kept)];
        if entries.is_empty() {
            return Ok(());
        }
        self.sorted.reserve_exact(entries.len().saturating_sub(self.sorted.len()));
        self.sorted.resize(entries.len(), Entry::zeroed());
        sort(entries, &mut self.sorted);
        let mut chain = SpillableChain::default();
        for list in self.sorted.chunks(SLAB / size_of::<Entry<W>>()) {
            chain.push(&mut list.to_vec(), self.spill_file)?;
        }
        self.blocks.push(Block::on_host::<W>(chain));
        Ok(())
    }

    /// Hands over all that has been counted.
    pub fn finish(&mut self) -> Result<(Histogram, Vec<Block>)> {
        self.finish_block()?;
        Ok((std::mem::take(&mut self.histogram), std::mem::take(&mut self.blocks)))
    }
}
