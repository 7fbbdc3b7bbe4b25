//! Keeps the records of each range of bins, a *section*, in slabs of their own.
//!
//! A section is freed once its bins are counted, and the table grows into its memory. With all bins
//! in every slab, all records of a pass and their entries would be held at once.

use std::sync::Arc;

use crate::count::bins::{BinCollector, BinnedRecords, RecordBuffer, SlabPart};
use crate::spill::SpillPolicy;

const MOST_SECTIONS: usize = 4;
/// The bytes of a typical slab. Lists of a table that are no larger fit where slabs were. mimalloc
/// rounds sizes above 2 MiB up by as much as an eighth.
pub(super) const SLAB: usize = 1920 << 10;

/// The collectors of all sections, which take records from any number of threads.
pub(super) struct Sections<const W: usize> {
    /// A collector for each section. The number of sections is a power of two.
    pub collectors: Vec<BinCollector<W>>,
    /// The bytes of a thread's buffer, which becomes a slab in each section.
    buffer_bytes: usize,
}

impl<const W: usize> Sections<W> {
    /// Makes as many sections as a thread's buffer of at most this many bytes gives full slabs.
    pub fn new(spill: &Arc<SpillPolicy>, bytes: usize) -> Self {
        let buffer_bytes = bytes.min(MOST_SECTIONS * SLAB);
        // Smaller slabs would make the index of what is spilled large.
        let sections = 1 << (buffer_bytes / SLAB).max(1).ilog2();
        Self {
            collectors: (0..sections).map(|_| BinCollector::new(spill)).collect(),
            buffer_bytes: buffer_bytes.min(sections * SLAB),
        }
    }

    /// A new buffer for one thread's records.
    pub fn buffer(&self) -> RecordBuffer<W> {
        RecordBuffer::new(self.buffer_bytes)
    }

    /// The bins that have records, in order.
    pub fn close(self) -> Vec<FilledBin<W>> {
        self.collectors.into_iter().flat_map(FilledBin::all_of).collect()
    }
}

/// A bin that has records. A section is freed with the last of its bins.
pub(super) struct FilledBin<const W: usize> {
    section: Arc<BinnedRecords<W>>,
    number: usize,
    pub records: usize,
}

impl<const W: usize> FilledBin<W> {
    /// The bins that have records, in order.
    pub fn all_of(collector: BinCollector<W>) -> Vec<Self> {
        let section = Arc::new(collector.close());
        let sizes = section.sizes().into_iter().enumerate();
        let filled = sizes.filter(|&(_, records)| records > 0);
        filled.map(|(number, records)| Self { section: section.clone(), number, records }).collect()
    }

    /// The bin's records, in as few lists of parts as hold at most `most` records each.
    pub fn loads(&self, most: usize) -> Vec<Vec<SlabPart<'_, W>>> {
        self.section.loads(self.number..self.number + 1, most)
    }

    /// The bin's records as one load.
    pub fn parts(&self) -> Vec<SlabPart<'_, W>> {
        self.loads(self.records).pop().expect("a bin has records")
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::count::bins::{BINS, GROUPS_A_BIN};
    use crate::count::record::{Record, Tag};
    use crate::spill::SpillFile;

    const RECORDS: usize = 100_000;
    const BYTES: usize = RECORDS * size_of::<Record<1>>();

    /// Random bins of records whose k-mer is their number.
    fn random_bins(spill: &Arc<SpillPolicy>, bytes: usize) -> Vec<FilledBin<1>> {
        let rng = &mut Rng::with_seed(3);
        let sections = Sections::new(spill, bytes);
        let mut buffer = RecordBuffer::new(BYTES / 3);
        for number in 0..RECORDS as u64 {
            buffer
                .push(Record::weighted([number], 1, Tag::new(rng.u64(..), 0)), &sections.collectors)
                .unwrap();
        }
        buffer.flush(&sections.collectors).unwrap();
        sections.close()
    }

    #[test]
    fn each_record_is_in_its_bin_with_any_number_of_sections() {
        let spill = SpillPolicy::new(BYTES / 2, &std::env::temp_dir());
        for slabs in 0..=MOST_SECTIONS + 1 {
            let bins = random_bins(&spill, slabs * SLAB);
            assert!(bins.iter().map(|bin| bin.number).eq(0..BINS), "{slabs} slabs");
            let mut numbers = Vec::new();
            for bin in &bins {
                for part in bin.parts() {
                    for record in part.read(&mut Vec::new()).unwrap() {
                        assert_eq!(record.group() / GROUPS_A_BIN, bin.number, "{slabs} slabs");
                        numbers.push(record.bases()[0][0]);
                    }
                }
            }
            numbers.sort_unstable();
            assert!(numbers.into_iter().eq(0..RECORDS as u64), "{slabs} slabs");
        }
    }

    #[test]
    fn the_memory_of_counted_bins_is_free_while_others_wait() {
        let spill = SpillPolicy::new(BYTES, &std::env::temp_dir());
        let mut bins = random_bins(&spill, usize::MAX);
        bins.drain(..BINS / 2);
        let _table = SpillFile::new(&spill).put(&mut vec![0_u8; BYTES / 5 * 2]).unwrap();
        assert_eq!(spill.spilled(), 0);
        assert_eq!(bins.len(), BINS / 2);
    }
}
