//! Splits batches into super-k-mers on the card, and packs those into records.

use super::gather::BatchGatherer;
use super::records::{Grouper, PassCollector, count_records, pack};
use crate::count::record::Record;
use crate::dna::{Packed, Params};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Scan, Sums};
use crate::input::CardBatch;
use crate::split::Run;
use crate::split::gpu::{CardRuns, GpuSplit};

/// The most positions that are gathered.
const LARGEST: usize = 1 << 24;

/// A thread's stream and buffers for turning batches into records.
pub(super) struct RecordPacker<const W: usize> {
    split: GpuSplit,
    gather: BatchGatherer,
    params: Params,
    /// The positions to gather.
    size: usize,
    /// The weight at each position, if the gathered batches have any.
    weights: Buffer<u32>,
    is_weighted: bool,
    /// The number of each run's first record.
    firsts: Buffer<u32>,
    scan: Scan,
    records: Buffer<Record<W>>,
    grouper: Grouper<W>,
    /// The k-mers read without weights, and the sum of the weights of the others.
    kmers: Buffer<u64>,
    /// The number of k-mers that were read with weights.
    weighted: u64,
}

impl<const W: usize> RecordPacker<W> {
    /// A packer within about `share` bytes of the card, even with a record for every position.
    pub fn new(gpu: &'static Gpu, params: Params, share: usize) -> Result<Self> {
        let split = GpuSplit::new(gpu)?;
        let kmers = Buffer::new(gpu, 2)?;
        split.stream.zero(kmers.all())?;
        Ok(Self {
            split,
            gather: BatchGatherer::default(),
            params,
            size: Self::positions_within(share),
            weights: Buffer::empty(gpu),
            is_weighted: false,
            firsts: Buffer::empty(gpu),
            scan: Scan::new(gpu),
            records: Buffer::empty(gpu),
            grouper: Grouper::new(gpu),
            kmers,
            weighted: 0,
        })
    }

    pub fn positions_within(share: usize) -> usize {
        (share / (size_of::<Run>() + 2 * size_of::<Record<W>>() + 12)).min(LARGEST)
    }

    /// Packs a batch that the card has parsed, which is large enough to be packed alone. The packer
    /// may take no batches from the host.
    pub fn add_from_card(&mut self, batch: &CardBatch, collector: &PassCollector<W>) -> Result<()> {
        self.split.copy(batch)?;
        self.pack(collector)
    }

    /// Gathers a batch from the host, after packing those before it if they leave no room.
    pub fn add(
        &mut self,
        batch: Packed,
        weights: Option<&[u32]>,
        collector: &PassCollector<W>,
    ) -> Result<()> {
        if !self.gather.has_room(&self.split, batch) || weights.is_some() != self.is_weighted {
            self.pack(collector)?;
            self.is_weighted = weights.is_some();
            self.gather.clear(&mut self.split, self.size.max(batch.positions()))?;
            self.weights.fit(if self.is_weighted { self.split.room() } else { 0 })?;
        }
        let start = self.gather.append(&mut self.split, batch)?;
        if let Some(weights) = weights {
            self.split.stream.upload(weights, self.weights.span(start..self.weights.len()))?;
        }
        if batch.positions() > LARGEST {
            // One very long read must not leave the buffers as large as it was.
            self.pack(collector)?;
            self.split.stream.finish()?;
            let gpu = self.split.stream.gpu;
            self.split = GpuSplit::new(gpu)?;
            self.gather = BatchGatherer::default();
            self.weights = Buffer::empty(gpu);
            self.firsts = Buffer::empty(gpu);
            self.records = Buffer::empty(gpu);
            self.grouper = Grouper::new(gpu);
        }
        Ok(())
    }

    /// Packs what is left. Returns the k-mers read, with their weights and without.
    pub fn finish(&mut self, collector: &PassCollector<W>) -> Result<(u64, u64)> {
        self.pack(collector)?;
        let [plain, weights]: [u64; 2] = self.split.stream.first(self.kmers.all().cast())?;
        Ok((plain + weights, plain + self.weighted))
    }

    fn pack(&mut self, collector: &PassCollector<W>) -> Result<()> {
        if self.split.words == 0 {
            return Ok(());
        }
        self.gather.flush(&mut self.split)?;
        self.split.split(self.params)?;
        self.split.words = 0;
        let k = self.params.k as u32;
        let weights = self.is_weighted.then(|| self.weights.all());
        let longest = if self.is_weighted { 1 } else { Record::<W>::longest(self.params.k) as u32 };
        let CardRuns { stream, runs, packed } = self.split.runs();
        let run_count = runs.len() as u32;
        let firsts = self.firsts.fit(runs.len())?;
        // SAFETY: there is a number for each run.
        unsafe {
            count_records(stream, Grid::each(runs.len()), runs, run_count, k, longest, firsts)
        }?;
        let total = self.scan.run(stream, firsts, firsts, Sums::Exclusive)?;
        let records = self.records.fit(stream.first(total)? as usize)?;
        let kmers = self.kmers.span(usize::from(self.is_weighted)..2);
        self.weighted += u64::from(self.is_weighted) * records.len() as u64;
        let grid = Grid::each(records.len());
        let count = records.len() as u32;
        // SAFETY: the scan counted these records, a batch's padding covers the bases read past a
        // run, and a batch with weights has one for each position of its rows.
        unsafe {
            pack(
                stream, grid, packed, weights, runs, firsts, run_count, k, longest, records, count,
                kmers,
            )
        }?;
        collector.add(stream, &mut self.grouper, records)
    }
}
