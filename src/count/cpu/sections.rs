//! Keeps the records of each range of bins, a *section*, in slabs of their own.
//!
//! A section is freed once its bins are counted, and the table grows into its memory. With all bins
//! in every slab, all records and the whole table would be held at once.

use std::sync::Arc;

use crate::count::bins::{BinCollector, BinnedRecords, Part, RecordBuffer};
use crate::spill::SpillPolicy;

const MOST_SECTIONS: usize = 8;
/// The bytes of a typical slab. Lists of a table that are no larger fit where slabs were. mimalloc
/// rounds sizes above 2 MiB up by as much as an eighth.
pub(super) const SLAB: usize = 1920 << 10;

/// Takes records from any number of threads.
pub(super) struct Sections<const W: usize> {
    /// Their number is a power of two.
    pub collectors: Vec<BinCollector<W>>,
    /// What a thread adds at once.
    batch_bytes: usize,
}

impl<const W: usize> Sections<W> {
    /// A thread's batch and the slabs that it becomes take at most this many bytes.
    pub fn new(spill: &Arc<SpillPolicy>, bytes: usize) -> Self {
        let batch_bytes = (bytes / 2).min(MOST_SECTIONS * SLAB);
        // Smaller slabs would make the index of what is spilled large.
        let sections = 1 << (batch_bytes / SLAB).max(1).ilog2();
        Self {
            collectors: (0..sections).map(|_| BinCollector::new(spill)).collect(),
            batch_bytes: batch_bytes.min(sections * SLAB),
        }
    }

    /// For one thread.
    pub fn buffer(&self) -> RecordBuffer<W> {
        RecordBuffer::new(2 * self.batch_bytes)
    }

    /// The bins that have records, in order.
    pub fn close(self) -> Vec<Bin<W>> {
        self.collectors.into_iter().flat_map(Bin::all_of).collect()
    }
}

/// A section lasts as long as any of its bins.
pub(super) struct Bin<const W: usize> {
    section: Arc<BinnedRecords<W>>,
    number: usize,
    pub records: usize,
}

impl<const W: usize> Bin<W> {
    /// The bins that have records, in order.
    pub fn all_of(collector: BinCollector<W>) -> Vec<Self> {
        let section = Arc::new(collector.close());
        let sizes = section.sizes().into_iter().enumerate();
        let filled = sizes.filter(|&(_, records)| records > 0);
        filled.map(|(number, records)| Self { section: section.clone(), number, records }).collect()
    }

    /// Its records, in as few lists of parts as hold at most `most` records each.
    pub fn loads(&self, most: usize) -> Vec<Vec<Part<'_, W>>> {
        self.section.loads(self.number..self.number + 1, most)
    }

    pub fn parts(&self) -> Vec<Part<'_, W>> {
        self.loads(self.records).pop().expect("a bin has records")
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::count::bins::{BINS, GROUPS_A_BIN};
    use crate::count::record::Record;
    use crate::spill::SpillFile;

    const RECORDS: usize = 100_000;
    const BYTES: usize = RECORDS * size_of::<Record<1>>();

    /// Each record's k-mer is its number.
    fn random_bins(spill: &Arc<SpillPolicy>, bytes: usize) -> Vec<Bin<1>> {
        let rng = &mut Rng::with_seed(3);
        let sections = Sections::new(spill, bytes);
        let mut buffer = RecordBuffer::new(2 * BYTES / 3);
        for number in 0..RECORDS as u64 {
            buffer.push(Record::weighted([number], 1, rng.u64(..)), &sections.collectors).unwrap();
        }
        buffer.flush(&sections.collectors).unwrap();
        sections.close()
    }

    #[test]
    fn each_record_is_in_its_bin_with_any_number_of_sections() {
        let spill = SpillPolicy::new(BYTES / 2, &std::env::temp_dir());
        for slabs in 1..=2 * MOST_SECTIONS + 2 {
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
