//! Records on the host. A *bin* is a range of groups, and a *slab* a list of records sorted by bin.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::record::{GROUP_BITS, Record};
use crate::buckets::{add_sizes, distribute_among};
use crate::error::Result;
use crate::pipeline::lock;
use crate::spill::{SpillFile, SpillPolicy, SpillableList};

pub(super) const BINS: usize = 1024;
pub(super) const GROUPS_A_BIN: usize = (1 << GROUP_BITS) / BINS;
/// The most bytes in a `SlabPart`.
const PART: usize = 1 << 18;

#[inline(always)]
fn bin_of<const W: usize>(record: &Record<W>) -> usize {
    record.group() / GROUPS_A_BIN
}

struct RecordSlab<const W: usize> {
    records: SpillableList<Record<W>>,
    /// Where each bin ends.
    ends: Vec<u32>,
}

impl<const W: usize> RecordSlab<W> {
    /// The places of the records of these bins.
    fn range(&self, bins: &Range<usize>) -> Range<usize> {
        let start = |bin: usize| bin.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        start(bins.start)..start(bins.end)
    }
}

/// Takes slabs from any number of threads.
pub(super) struct BinCollector<const W: usize> {
    spill_file: SpillFile,
    slabs: Mutex<Vec<RecordSlab<W>>>,
}

impl<const W: usize> BinCollector<W> {
    pub fn new(spill: &Arc<SpillPolicy>) -> Self {
        Self { spill_file: SpillFile::new(spill), slabs: Mutex::default() }
    }

    /// Adds a slab, whose bins end at `ends`. `records` may be taken, and left empty.
    pub fn add(&self, records: &mut Vec<Record<W>>, ends: Vec<u32>) -> Result<()> {
        let records = self.spill_file.put(records)?;
        lock(&self.slabs).push(RecordSlab { records, ends });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.slabs).is_empty()
    }

    pub fn close(self) -> BinnedRecords<W> {
        BinnedRecords { slabs: std::mem::take(&mut lock(&self.slabs)) }
    }
}

/// A thread's records on their way to collectors, each of which takes an equal range of bins. The
/// number of collectors is a power of two.
pub(super) struct RecordBuffer<const W: usize> {
    pending: Vec<Record<W>>,
    /// The pending records of each bin, which are counted while they are cached.
    sizes: [u32; BINS],
    capacity: usize,
}

impl<const W: usize> RecordBuffer<W> {
    /// A buffer for this many bytes of records. A flush takes as many again for the new slabs.
    pub fn new(bytes: usize) -> Self {
        let capacity = (bytes / size_of::<Record<W>>()).max(1);
        Self { pending: Vec::with_capacity(capacity), sizes: [0; BINS], capacity }
    }

    #[inline(always)]
    pub fn push(&mut self, record: Record<W>, collectors: &[BinCollector<W>]) -> Result<()> {
        self.push_all(&[record], |&record| record, collectors)
    }

    /// Adds the record of each item.
    #[inline(always)]
    pub fn push_all<T>(
        &mut self,
        mut items: &[T],
        record_of: impl Fn(&T) -> Record<W>,
        collectors: &[BinCollector<W>],
    ) -> Result<()> {
        while !items.is_empty() {
            let before = self.pending.len();
            let (fitting, rest) = items.split_at(items.len().min(self.capacity - before));
            self.pending.extend(fitting.iter().map(&record_of));
            add_sizes(&self.pending[before..], &mut self.sizes, bin_of);
            if self.pending.len() == self.capacity {
                self.flush(collectors)?;
            }
            items = rest;
        }
        Ok(())
    }

    /// Gives each collector one new slab, unless that would be empty.
    pub fn flush(&mut self, collectors: &[BinCollector<W>]) -> Result<()> {
        let bins_a_slab = BINS / collectors.len();
        let mut own_ends = std::mem::replace(&mut self.sizes, [0; BINS]);
        let mut slabs = distribute_among(&self.pending, bins_a_slab, &mut own_ends, bin_of);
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

/// All slabs of a collector, to be read by bin.
pub(super) struct BinnedRecords<const W: usize> {
    slabs: Vec<RecordSlab<W>>,
}

/// Consecutive records of one slab, which may lie in a scratch file.
pub(super) struct SlabPart<'a, const W: usize> {
    slab: &'a SpillableList<Record<W>>,
    range: Range<usize>,
}

impl<const W: usize> SlabPart<'_, W> {
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// The records, by way of `buffer` if they lie in a file.
    pub fn read<'a>(&'a self, buffer: &'a mut Vec<Record<W>>) -> Result<&'a [Record<W>]> {
        self.slab.read(self.range.clone(), buffer)
    }
}

impl<const W: usize> BinnedRecords<W> {
    /// The number of records in each bin.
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

    /// Ranges of bins with their numbers of records: at most `capacity`, unless one bin has more.
    pub fn rounds(&self, capacity: usize) -> Vec<(Range<usize>, usize)> {
        let mut rounds = Vec::<(Range<usize>, usize)>::new();
        for (bin, size) in self.sizes().into_iter().enumerate().filter(|&(_, size)| size > 0) {
            match rounds.last_mut() {
                Some((bins, records)) if *records + size <= capacity => {
                    bins.end = bin + 1;
                    *records += size;
                }
                _ => rounds.push((bin..bin + 1, size)),
            }
        }
        rounds
    }

    /// The records of these bins, in as few *loads*, or lists of parts, as hold `most` records each.
    pub fn loads(&self, bins: Range<usize>, most: usize) -> Vec<Vec<SlabPart<'_, W>>> {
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
                let part = SlabPart { slab: &slab.records, range: left.start..left.start + len };
                loads.last_mut().expect("a load was begun").push(part);
                left.start += len;
                room -= len;
            }
        }
        loads
    }
}
