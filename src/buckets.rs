//! Counting sorts on the CPU: count the items of each bucket, take the prefix sums, and scatter.

use bytemuck::Zeroable;

use crate::simd::prefetch;

const CACHE_LINE: usize = 64;
/// The bytes by which a list is fetched ahead. The processor's own fetching stops at each page.
const AHEAD: usize = 2048;

/// Adds each item to the size of its bucket.
#[inline(always)]
pub(crate) fn add_sizes<T>(items: &[T], sizes: &mut [u32], bucket: impl Fn(&T) -> usize) {
    for item in items {
        prefetch(std::ptr::from_ref(item).wrapping_byte_add(AHEAD));
        sizes[bucket(item)] += 1;
    }
}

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
    scatter_among(from, &mut [to], places, bucket, |_| 0);
}

/// Copies each item to the next place of its bucket, in the list that holds that bucket.
#[inline(always)]
fn scatter_among<T: Copy>(
    from: &[T],
    lists: &mut [impl AsMut<[T]>],
    places: &mut [u32],
    bucket_of: impl Fn(&T) -> usize,
    list_of: impl Fn(usize) -> usize,
) {
    for item in from {
        prefetch(std::ptr::from_ref(item).wrapping_byte_add(AHEAD));
        let bucket = bucket_of(item);
        let list = lists[list_of(bucket)].as_mut();
        let place = &mut places[bucket];
        let to = &mut list[*place as usize];
        *to = *item;
        *place += 1;
        // The processor follows far fewer streams than there are buckets.
        prefetch(std::ptr::from_ref(to).wrapping_add(1).wrapping_byte_add(CACHE_LINE));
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
    add_sizes(from, ends, &bucket);
    sizes_to_starts(ends);
    scatter(from, to, ends, bucket);
}

/// Distributes items into new lists, which can be freed apart. Each list takes `buckets_a_list`
/// consecutive buckets, a power of two. `ends` has the size of each bucket, and gets its end in its
/// list.
#[inline(always)]
pub(crate) fn distribute_among<T: Copy + Zeroable>(
    from: &[T],
    buckets_a_list: usize,
    ends: &mut [u32],
    bucket: impl Fn(&T) -> usize,
) -> Vec<Vec<T>> {
    let mut lists = Vec::new();
    for sizes in ends.chunks_mut(buckets_a_list) {
        lists.push(bytemuck::zeroed_vec(sizes.iter().sum::<u32>() as usize));
        sizes_to_starts(sizes);
    }
    let shift = buckets_a_list.ilog2();
    scatter_among(from, &mut lists, ends, bucket, |bucket| bucket >> shift);
    lists
}

/// The buckets that have these ends.
pub(crate) fn buckets(ends: &[u32]) -> impl Iterator<Item = std::ops::Range<usize>> {
    ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end as usize)..end as usize))
}
