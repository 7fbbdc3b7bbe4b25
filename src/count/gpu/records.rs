//! The records of one pass: on the card while its budget lasts, and on the host after that.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::count::bins::{BINS, BinCollector, BinnedRecords, GROUPS_A_BIN};
use crate::count::record::Record;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Grid, Scan, Span, Stream, Sums, kernels};
use crate::pipeline::lock;
use crate::spill::{Budget, Lease, SpillPolicy};
use crate::split::Run;

kernels! {
    const MODULES = ["records"];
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
}

/// The bytes that are taken from the driver at a time, unless a list needs more.
const SEGMENT: usize = 1 << 28;

/// Brings the records of each group together: a histogram, a scan and a scatter.
pub(super) struct Grouper<const W: usize> {
    places: Buffer<u32>,
    scan: Scan,
    pub grouped: Buffer<Record<W>>,
}

impl<const W: usize> Grouper<W> {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { places: Buffer::empty(gpu), scan: Scan::new(gpu), grouped: Buffer::empty(gpu) }
    }

    /// Fills `grouped` with the records of these bins, in `groups` even shares of their groups.
    /// Returns where each share ends.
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

    /// The records in each bin.
    fn sizes(&mut self, stream: &mut Stream, lists: &[Span<Record<W>>]) -> Result<Vec<u32>> {
        let (places, mut sizes) = (self.places.fit(BINS)?, Vec::new());
        stream.zero(places)?;
        Self::launch(stream, lists, &(0..BINS), places, None)?;
        stream.download(places, &mut sizes).map(|()| sizes)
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

struct Segment<const W: usize> {
    records: Buffer<Record<W>>,
    filled: usize,
    _lease: Lease,
}

/// Takes the records of a pass from any number of threads.
pub(super) struct PassCollector<'a, const W: usize> {
    budget: &'a Budget,
    segments: Mutex<Vec<Segment<W>>>,
    host: BinCollector<W>,
    /// The most records that a thread brings to the host at once.
    slab: usize,
}

impl<'a, const W: usize> PassCollector<'a, W> {
    /// A thread may use `share` bytes of the host.
    pub fn new(budget: &'a Budget, spill: &Arc<SpillPolicy>, share: usize) -> Self {
        let slab = ((share / 2).min(32 << 20) / size_of::<Record<W>>()).max(1);
        Self { budget, segments: Mutex::default(), host: BinCollector::new(spill), slab }
    }

    /// Copies records. They are safe from other streams once this one has finished.
    pub fn add(
        &self,
        stream: &mut Stream,
        grouper: &mut Grouper<W>,
        records: Span<Record<W>>,
    ) -> Result<()> {
        if records.len() == 0 || self.keep_on_card(stream, records)? {
            return Ok(());
        }
        for part in records.chunks(self.slab) {
            let ends = grouper.run(stream, &[part], 0..BINS, BINS)?;
            let mut slab = Vec::with_capacity(part.len());
            stream.download(grouper.grouped.span(0..part.len()), &mut slab)?;
            self.host.add(&mut slab, ends)?;
        }
        Ok(())
    }

    fn keep_on_card(&self, stream: &Stream, records: Span<Record<W>>) -> Result<bool> {
        let mut segments = lock(&self.segments);
        if segments.last().is_none_or(|last| last.filled + records.len() > last.records.len()) {
            // Segments double, so that a small input takes little.
            let before = segments.last().map_or(0, |last| last.records.len());
            let len = (2 * before).min(SEGMENT / size_of::<Record<W>>()).max(records.len());
            let Some(_lease) = self.budget.lease(len * size_of::<Record<W>>()) else {
                return Ok(false);
            };
            // Another program may have taken the memory since it was divided.
            let Ok(records) = Buffer::new(stream.gpu, len) else { return Ok(false) };
            segments.push(Segment { records, filled: 0, _lease });
        }
        let last = segments.last_mut().expect("there is a segment with room");
        stream.copy(records, last.records.span(last.filled..last.records.len()))?;
        last.filled += records.len();
        Ok(true)
    }

    pub fn close(self) -> PassRecords<W> {
        PassRecords { segments: std::mem::take(&mut lock(&self.segments)), host: self.host.close() }
    }
}

pub(super) struct PassRecords<const W: usize> {
    segments: Vec<Segment<W>>,
    pub host: BinnedRecords<W>,
}

impl<const W: usize> PassRecords<W> {
    pub fn len(&self) -> usize {
        self.segments.iter().map(|segment| segment.filled).chain(self.host.sizes()).sum()
    }

    /// The lists on the card, each with records of any bin.
    pub fn resident(&self) -> Vec<Span<'_, Record<W>>> {
        self.segments.iter().map(|segment| segment.records.span(0..segment.filled)).collect()
    }

    /// The records in each bin.
    pub fn sizes(&self, grouper: &mut Grouper<W>, stream: &mut Stream) -> Result<Vec<usize>> {
        let resident = grouper.sizes(stream, &self.resident())?;
        Ok(self
            .host
            .sizes()
            .iter()
            .zip(resident)
            .map(|(host, card)| host + card as usize)
            .collect())
    }
}
