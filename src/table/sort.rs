//! Sorts entries on the CPU.

use super::Entry;
use crate::buckets::{buckets, distribute};

/// Fills `sorted` with the entries in the order of their k-mers, and leaves `entries` in disorder.
pub(crate) fn sort<const W: usize>(entries: &mut [Entry<W>], sorted: &mut [Entry<W>]) {
    /// A bucket of no more is left to insertion.
    const FEW: usize = 24;
    let firsts = entries.iter().map(|entry| { entry.kmer }[0]);
    let (low, high) =
        firsts.fold((u64::MAX, 0), |(low, high), word| (low.min(word), high.max(word)));
    if low >= high {
        sorted.copy_from_slice(entries);
        return sorted.sort_unstable_by_key(|entry| entry.kmer);
    }
    // A bucket for each entry while all fit a cache; past that, few enough to write as streams.
    let bits = if entries.len() <= 1 << 16 { entries.len().ilog2() + 1 } else { 10 };
    let shift = ((high - low).ilog2() + 1).saturating_sub(bits);
    let mut ends = vec![0; ((high - low) >> shift) as usize + 1];
    distribute(entries, sorted, &mut ends, |entry| (({ entry.kmer }[0] - low) >> shift) as usize);
    for bucket in buckets(&ends).filter(|bucket| bucket.len() > FEW) {
        let (own, spare) = (&mut sorted[bucket.clone()], &mut entries[bucket]);
        spare.copy_from_slice(own);
        sort(spare, own);
    }
    for index in 1..sorted.len() {
        let (entry, mut at) = (sorted[index], index);
        while at > 0 && { entry.kmer } < { sorted[at - 1].kmer } {
            sorted[at] = sorted[at - 1];
            at -= 1;
        }
        sorted[at] = entry;
    }
}
