//! Counting sorts on the CPU.

use crate::simd::prefetch;

pub(crate) const CACHE_LINE: usize = 64;

/// Turns the size of each bucket into its start.
pub(crate) fn sizes_to_starts(sizes: &mut [u32]) {
    sizes.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
}

/// Copies each item to the next place of its bucket.
#[inline(always)]
pub(crate) fn scatter<T: Copy>(
    from: &[T],
    to: &mut [T],
    places: &mut [u32],
    bucket: impl Fn(&T) -> usize,
) {
    for item in from {
        let place = &mut places[bucket(item)];
        to[*place as usize] = *item;
        *place += 1;
        // The processor follows far fewer streams than there are buckets.
        prefetch(to.as_ptr().wrapping_add(*place as usize).wrapping_byte_add(CACHE_LINE));
    }
}

/// Copies items into buckets, keeping their order. `ends`, all zero, gets the end of each.
#[inline(always)]
pub(crate) fn distribute<T: Copy>(
    from: &[T],
    to: &mut [T],
    ends: &mut [u32],
    bucket: impl Fn(&T) -> usize,
) {
    from.iter().for_each(|item| ends[bucket(item)] += 1);
    sizes_to_starts(ends);
    scatter(from, to, ends, bucket);
}

/// The buckets that have these ends.
pub(crate) fn buckets(ends: &[u32]) -> impl Iterator<Item = std::ops::Range<usize>> {
    ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end as usize)..end as usize))
}
