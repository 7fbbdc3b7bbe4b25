//! Sorts entries on the CPU.

use super::entry::Keyed;
use crate::buckets::{add_sizes, buckets, scatter, sizes_to_starts};
use crate::simd::Level;

/// A bucket of no more is left to insertion.
const FEW: usize = 24;
/// So many entries fit a cache, and get a bucket each.
const CACHED: usize = 1 << 16;
/// More entries get buckets of this many bits, which are few enough to write as streams.
const STREAM_BITS: u32 = 10;

/// Fills `sorted` with the entries in the order of their k-mers, and leaves `entries` in disorder.
pub(crate) fn sort<const W: usize, T: Keyed<W>>(entries: &mut [T], sorted: &mut [T]) {
    Level::best().run(
        #[inline(always)]
        || sort_by_buckets(entries, sorted),
    );
}

#[inline(always)]
fn sort_by_buckets<const W: usize, T: Keyed<W>>(entries: &mut [T], sorted: &mut [T]) {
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
    let is_cached = entries.len() <= CACHED;
    let bits = if is_cached { entries.len().ilog2() + 1 } else { STREAM_BITS };
    let shift = ((high - low).ilog2() + 1).saturating_sub(bits);
    let bucket_of = |entry: &T| ((entry.kmer()[0] - low) >> shift) as usize;
    let mut ends = vec![0; ((high - low) >> shift) as usize + 1];
    add_sizes(entries, &mut ends, bucket_of);
    let largest = ends.iter().fold(0, |largest, &size| size.max(largest)) as usize;
    sizes_to_starts(&mut ends);
    scatter(entries, sorted, &mut ends, bucket_of);

    let few = if is_cached { FEW } else { 1 };
    if largest > few {
        for bucket in buckets(&ends).filter(|bucket| bucket.len() > few) {
            let own = &mut sorted[bucket.clone()];
            let spare = &mut entries[bucket];
            spare.copy_from_slice(own);
            sort(spare, own);
        }
    }
    if is_cached {
        insert_each(sorted);
    }
}

/// Insertion sort, for entries of which most are in their places.
#[inline(always)]
fn insert_each<const W: usize, T: Keyed<W>>(entries: &mut [T]) {
    for index in 1..entries.len() {
        let entry = entries[index];
        if entry.kmer() >= entries[index - 1].kmer() {
            continue;
        }
        let mut at = index;
        while at > 0 && entry.kmer() < entries[at - 1].kmer() {
            entries[at] = entries[at - 1];
            at -= 1;
        }
        entries[at] = entry;
    }
}
