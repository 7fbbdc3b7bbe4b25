//! The records of one pass: on the card while there is room, and on the host after that.

use std::ops::Range;
use std::sync::Mutex;

use super::growing_list::GrowingList;
use super::plan::ListRoom;
use crate::count::bins::{BINS, BinCollector, BinnedRecords, GROUPS_A_BIN, RecordBuffer};
use crate::count::record::Record;
use crate::count::task::Task;
use crate::error::{Error, Result};
use crate::gpu::{Buffer, Copiers, Gpu, Grid, Scan, Span, Stream, Sums, constant, kernels};
use crate::pipeline::lock;
use crate::split::Run;

kernels! {
    pub(super) const MODULES = ["records"];
    pub(super) fn count_records(runs: Span<Run>, count: u32, k: u32, longest: u32, records: Span<u32>);
    pub(super) fn pack<const W: usize>(
        packed: Span<u8>,
        weights: Option<Span<u32>>,
        runs: Span<Run>,
        firsts: Span<u32>,
        run_count: u32,
        k: u32,
        longest: u32,
        records: Span<Record<W>>,
        count: u32,
        kmers_read: Span<u64>,
    ) = ["pack_1", "pack_2"][W - 1];
    fn group<const W: usize>(
        from: Span<Record<W>>,
        count: u32,
        lowest: u32,
        span: u32,
        scale: u64,
        places: Span<u32>,
        to: Option<Span<Record<W>>>,
    ) = ["group_1", "group_2"][W - 1];
    fn count_bins<const W: usize>(records: Span<Record<W>>, count: u32, sizes: Span<u64>)
        = ["count_bins_1", "count_bins_2"][W - 1];
}

const THREADS: usize = constant!("block.cuh", EACH_THREADS = 256);
const _: () = assert!(BINS == constant!("records.cu", BINS = 1024));
/// The most bytes of records in one list on the host. A batch's records fill one for each copier.
const SLAB: usize = 2 << 20;
/// The most bytes of records that are sorted by bin at once.
const TRANSIT: usize = 1 << 28;

/// Brings the records of each group together by a counting sort: a histogram, a scan and a scatter.
pub(super) struct Grouper<const W: usize> {
    places: Buffer<u32>,
    scan: Scan,
    pub grouped: Buffer<Record<W>>,
}

impl<const W: usize> Grouper<W> {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { places: Buffer::empty(gpu), scan: Scan::new(gpu), grouped: Buffer::empty(gpu) }
    }

    /// A grouper that takes no more memory for up to this many records and groups.
    pub fn with_room(gpu: &'static Gpu, records: usize, groups: usize) -> Result<Self> {
        Ok(Self {
            places: Buffer::new(gpu, groups)?,
            scan: Scan::with_room(gpu, groups)?,
            grouped: Buffer::new(gpu, records)?,
        })
    }

    /// Fills `grouped` with the records of these bins, in `groups` even shares of their groups.
    /// Returns where each share ends. The stream is idle afterwards.
    pub fn run(
        &mut self,
        stream: &mut Stream,
        lists: &[Span<Record<W>>],
        bins: Range<usize>,
        groups: usize,
    ) -> Result<Vec<u32>> {
        let places = self.places.fit(groups)?;
        stream.zero(places)?;
        Self::launch(stream, lists, &bins, places, None)?;
        let total = self.scan.run(stream, places, places, Sums::Exclusive)?;
        let grouped = self.grouped.fit(stream.first(total)? as usize)?;
        Self::launch(stream, lists, &bins, places, Some(grouped))?;
        let mut ends = Vec::new();
        stream.download(places, &mut ends).map(|()| ends)
    }

    fn launch(
        stream: &Stream,
        lists: &[Span<Record<W>>],
        bins: &Range<usize>,
        places: Span<u32>,
        to: Option<Span<Record<W>>>,
    ) -> Result<()> {
        let lowest = (bins.start * GROUPS_A_BIN) as u32;
        let span = (bins.len() * GROUPS_A_BIN) as u32;
        let scale = ((places.len() as u64) << 32) / u64::from(span);
        lists.iter().try_for_each(|&list| {
            let grid = Grid::each(list.len());
            // SAFETY: the scale rounds down, so every group has a place. `to` comes only with places
            // that were found by counting these same records.
            unsafe { group(stream, grid, list, list.len() as u32, lowest, span, scale, places, to) }
        })
    }
}

/// Takes the records of a pass from any number of threads.
pub(super) struct PassCollector<const W: usize> {
    card: Mutex<GrowingList<Record<W>>>,
    host: BinCollector<W>,
    copiers: Mutex<Copiers>,
    /// The most records that a thread sorts by bin at once, on their way to the host.
    transit: usize,
    /// The most records in one list on the host.
    slab: usize,
}

impl<const W: usize> PassCollector<W> {
    /// A collector to which this many threads add records at once.
    pub fn new(gpu: &'static Gpu, room: ListRoom, task: &Task<W>, threads: usize) -> Self {
        let in_records = |bytes: usize| (bytes / size_of::<Record<W>>()).max(1 << 9);
        // Each of those threads, and each copier, fills one slab at a time.
        let slab = task.memory.working / (threads + task.memory.threads);
        Self {
            card: Mutex::new(GrowingList::new(room)),
            host: BinCollector::new(task.spill),
            copiers: Mutex::new(Copiers::new(gpu, task.memory.threads)),
            transit: in_records(room.transit.min(TRANSIT)),
            slab: in_records(slab.min(SLAB)),
        }
    }

    /// Copies records. Other streams may read the copies once this stream has finished.
    pub fn add(
        &self,
        stream: &mut Stream,
        grouper: &mut Grouper<W>,
        records: Span<Record<W>>,
    ) -> Result<()> {
        let refused = lock(&self.card).append(stream, records)?;
        for part in refused.chunks(self.transit) {
            match grouper.run(stream, &[part], 0..BINS, BINS) {
                Ok(ends) => self.download(stream, grouper.grouped.span(0..part.len()), &ends)?,
                Err(Error::OutOfMemory(_)) => self.sort_on_host(stream, part)?,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Moves records that are sorted by bin to the host. One thread could not take them at the rate
    /// of the bus, so the copiers share the work, unless they are busy for another thread.
    fn download(&self, stream: &mut Stream, sorted: Span<Record<W>>, ends: &[u32]) -> Result<()> {
        let download_slab = |stream: &mut Stream, &start: &usize| {
            let end = sorted.len().min(start + self.slab);
            let mut slab = Vec::with_capacity(end - start);
            stream.download(sorted.span(start..end), &mut slab)?;
            let in_slab = |&bin_end: &u32| ((bin_end as usize).clamp(start, end) - start) as u32;
            self.host.add(&mut slab, ends.iter().map(in_slab).collect())
        };
        let starts = Vec::from_iter((0..sorted.len()).step_by(self.slab));
        match self.copiers.try_lock() {
            Ok(mut copiers) => copiers.run(&starts, download_slab).map(drop),
            Err(_) => starts.iter().try_for_each(|start| download_slab(stream, start)),
        }
    }

    /// Moves records to the host by a slower way, which takes no memory of the card.
    fn sort_on_host(&self, stream: &mut Stream, records: Span<Record<W>>) -> Result<()> {
        // The buffer and its sorted copy together take no more than a slab.
        let buffered = records.len().min(self.slab / 2);
        let mut buffer = RecordBuffer::new(buffered * size_of::<Record<W>>());
        let collectors = std::slice::from_ref(&self.host);
        stream.download_with(records, |part| {
            part.iter().try_for_each(|&record| buffer.push(record, collectors))
        })?;
        buffer.flush(collectors)
    }

    /// Frees some of the card. Every stream that has added records must have finished.
    pub fn move_some_to_host(&mut self) -> Result<()> {
        let mut card = lock(&self.card);
        if let Some(last) = card.spans().pop() {
            let parts = Vec::from_iter(last.chunks(self.slab));
            lock(&self.copiers).run(&parts, |stream, &part| self.sort_on_host(stream, part))?;
        }
        card.drop_last();
        Ok(())
    }

    pub fn bytes_on_card(&self) -> usize {
        lock(&self.card).bytes()
    }

    pub fn close(self) -> PassRecords<W> {
        let host = self.host.close();
        let card = self.card.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        PassRecords { card, host_sizes: host.sizes(), host }
    }
}

/// All records of a pass, ready to be counted.
pub(super) struct PassRecords<const W: usize> {
    /// The records on the card, which are in no order.
    pub card: GrowingList<Record<W>>,
    pub host: BinnedRecords<W>,
    /// The number of each bin's records that are on the host.
    host_sizes: Vec<usize>,
}

impl<const W: usize> PassRecords<W> {
    pub fn len(&self) -> usize {
        self.card.len() + self.host_sizes.iter().sum::<usize>()
    }

    pub fn has_host_records(&self) -> bool {
        self.len() > self.card.len()
    }

    /// The number of records in each bin. `scratch` has room for a number a bin.
    pub fn sizes(&self, stream: &mut Stream, scratch: Span<u64>) -> Result<Vec<usize>> {
        let sizes = scratch.span(0..BINS);
        stream.zero(sizes)?;
        for list in self.card.spans() {
            let grid = Grid::new(stream.gpu.blocks_for(list.len()), THREADS);
            // SAFETY: the list holds the records, and there is a size for each bin.
            unsafe { count_bins(stream, grid, list, list.len() as u32, sizes) }?;
        }
        let mut on_card = Vec::new();
        stream.download(sizes, &mut on_card)?;
        Ok(self.host_sizes.iter().zip(on_card).map(|(host, card)| host + card as usize).collect())
    }
}
