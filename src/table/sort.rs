//! Sorts entries on the CPU.

use super::entry::Keyed;
use crate::buckets::{buckets, distribute};

/// A bucket of no more is left to insertion.
const FEW: usize = 24;

/// Fills `sorted` with the entries in the order of their k-mers, and leaves `entries` in disorder.
pub(crate) fn sort<const W: usize, T: Keyed<W>>(entries: &mut [T], sorted: &mut [T]) {
    let mut low = u64::MAX;
    let mut high = 0;
    for entry in entries.iter() {
        low = low.min(entry.kmer()[0]);
        high = high.max(entry.kmer()[0]);
    }
    if low >= high {
        sorted.copy_from_slice(entries);
        return sorted.sort_unstable_by_key(T::kmer);
    }
    // A bucket for each entry while all fit a cache; past that, few enough to write as streams.
    let bits = if entries.len() <= 1 << 16 { entries.len().ilog2() + 1 } else { 10 };
    let shift = ((high - low).ilog2() + 1).saturating_sub(bits);
    let mut ends = vec![0; ((high - low) >> shift) as usize + 1];
    distribute(entries, sorted, &mut ends, |entry| ((entry.kmer()[0] - low) >> shift) as usize);
    for bucket in buckets(&ends).filter(|bucket| bucket.len() > FEW) {
        let own = &mut sorted[bucket.clone()];
        let spare = &mut entries[bucket];
        spare.copy_from_slice(own);
        sort(spare, own);
    }
    for index in 1..sorted.len() {
        let entry = sorted[index];
        let mut at = index;
        while at > 0 && entry.kmer() < sorted[at - 1].kmer() {
            sorted[at] = sorted[at - 1];
            at -= 1;
        }
        sorted[at] = entry;
    }
}
