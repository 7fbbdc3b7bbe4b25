//! Records on the host, in slabs that are each sorted by bin. A bin is a range of groups.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::record::{GROUP_BITS, Record};
use crate::buckets::{CACHE_LINE, sizes_to_starts};
use crate::error::Result;
use crate::pipeline::lock;
use crate::simd::prefetch;
use crate::spill::{SpillFile, SpillPolicy, SpillableList};

pub(super) const BINS: usize = 1024;
pub(super) const GROUPS_A_BIN: usize = (1 << GROUP_BITS) / BINS;
/// The most bytes in a part.
const PART: usize = 1 << 18;

struct Slab<const W: usize> {
    records: SpillableList<Record<W>>,
    /// Where each bin ends.
    ends: Vec<u32>,
}

impl<const W: usize> Slab<W> {
    fn range(&self, bins: &Range<usize>) -> Range<usize> {
        let start = |bin: usize| bin.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        start(bins.start)..start(bins.end)
    }
}

/// Takes records from any number of threads.
pub(super) struct BinCollector<const W: usize> {
    spill_file: SpillFile,
    slabs: Mutex<Vec<Slab<W>>>,
}

impl<const W: usize> BinCollector<W> {
    pub fn new(spill: &Arc<SpillPolicy>) -> Self {
        Self { spill_file: SpillFile::new(spill), slabs: Mutex::default() }
    }

    /// Adds records that are sorted by bin. The list may be taken.
    pub fn add(&self, records: &mut Vec<Record<W>>, ends: Vec<u32>) -> Result<()> {
        let records = self.spill_file.put(records)?;
        lock(&self.slabs).push(Slab { records, ends });
        Ok(())
    }

    pub fn close(self) -> BinnedRecords<W> {
        BinnedRecords { slabs: std::mem::take(&mut lock(&self.slabs)) }
    }
}

/// One thread's records on their way to collectors, each of which takes an equal range of bins. The
/// number of collectors is a power of two.
pub(super) struct RecordBuffer<const W: usize> {
    pending: Vec<Record<W>>,
    size: usize,
}

impl<const W: usize> RecordBuffer<W> {
    /// With the slabs that it becomes, it takes at most this many bytes.
    pub fn new(bytes: usize) -> Self {
        let size = ((bytes / 2).min(16 << 20) / size_of::<Record<W>>()).max(1);
        Self { pending: Vec::with_capacity(size), size }
    }

    #[inline(always)]
    pub fn push(&mut self, record: Record<W>, collectors: &[BinCollector<W>]) -> Result<()> {
        self.pending.push(record);
        if self.pending.len() == self.size { self.flush(collectors) } else { Ok(()) }
    }

    /// Gives each collector one new slab, unless that would be empty.
    pub fn flush(&mut self, collectors: &[BinCollector<W>]) -> Result<()> {
        let bins_a_slab = BINS / collectors.len();
        let (mut slabs, own_ends) = sort_by_bin(&self.pending, bins_a_slab);
        self.pending.clear();
        for (number, slab) in slabs.iter_mut().enumerate().filter(|(_, slab)| !slab.is_empty()) {
            // The bins of other collectors are empty.
            let own = number * bins_a_slab..(number + 1) * bins_a_slab;
            let mut ends = vec![slab.len() as u32; BINS];
            ends[..own.start].fill(0);
            ends[own.clone()].copy_from_slice(&own_ends[own]);
            collectors[number].add(slab, ends)?;
        }
        Ok(())
    }
}

/// The slabs, and where each bin ends in its own.
fn sort_by_bin<const W: usize>(
    records: &[Record<W>],
    bins_a_slab: usize,
) -> (Vec<Vec<Record<W>>>, [u32; BINS]) {
    let bin_of = |record: &Record<W>| record.group() / GROUPS_A_BIN;
    let mut places = [0; BINS];
    records.iter().for_each(|record| places[bin_of(record)] += 1);
    let mut slabs: Vec<Vec<Record<W>>> = Vec::new();
    for sizes in places.chunks_mut(bins_a_slab) {
        slabs.push(bytemuck::zeroed_vec(sizes.iter().sum::<u32>() as usize));
        sizes_to_starts(sizes);
    }
    let slab_shift = bins_a_slab.ilog2();
    for record in records {
        let bin = bin_of(record);
        let place = &mut slabs[bin >> slab_shift][places[bin] as usize];
        *place = *record;
        places[bin] += 1;
        prefetch(std::ptr::from_ref(place).wrapping_byte_add(CACHE_LINE));
    }
    (slabs, places)
}

pub(super) struct BinnedRecords<const W: usize> {
    slabs: Vec<Slab<W>>,
}

/// Some records of one slab.
pub(super) struct Part<'a, const W: usize> {
    slab: &'a SpillableList<Record<W>>,
    range: Range<usize>,
}

impl<const W: usize> Part<'_, W> {
    pub fn len(&self) -> usize {
        self.range.len()
    }

    pub fn read<'a>(&'a self, buffer: &'a mut Vec<Record<W>>) -> Result<&'a [Record<W>]> {
        self.slab.read(self.range.clone(), buffer)
    }
}

impl<const W: usize> BinnedRecords<W> {
    /// The records in each bin.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; BINS];
        for slab in &self.slabs {
            sizes
                .iter_mut()
                .zip(0..)
                .for_each(|(size, bin)| *size += slab.range(&(bin..bin + 1)).len());
        }
        sizes
    }

    /// The records of these bins, in as few lists of parts as hold at most `most` records each.
    pub fn loads(&self, bins: Range<usize>, most: usize) -> Vec<Vec<Part<'_, W>>> {
        let mut loads = Vec::<Vec<_>>::new();
        let mut room = 0;
        for slab in &self.slabs {
            let mut left = slab.range(&bins);
            while !left.is_empty() {
                if room == 0 {
                    loads.push(Vec::new());
                    room = most;
                }
                let len = left.len().min(room).min(PART / size_of::<Record<W>>());
                let part = Part { slab: &slab.records, range: left.start..left.start + len };
                loads.last_mut().expect("a load was begun").push(part);
                left.start += len;
                room -= len;
            }
        }
        loads
    }
}
