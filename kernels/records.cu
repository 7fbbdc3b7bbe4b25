// Packs runs into records of a fixed size, and brings the records of each group together.
#include "record.cuh"

constexpr u32 THREADS = EACH_THREADS;

// The records that each run needs, if one holds `longest` k-mers.
KERNEL count_records(const Run *runs, u32 count, u32 k, u32 longest, u32 *records) {
  if (u32 index = thread_index(); index < count)
    records[index] = (runs[index].end - runs[index].start - k) / longest + 1;
}

// A thread for each record, so that one long run is no slower than many short ones. `firsts` has
// each run's first record. With `weights`, by position, `longest` is 1.
template <u32 WORDS>
__device__ void pack(const u32 *packed, const u32 *weights, const Run *runs, const u32 *firsts,
                     u32 run_count, u32 k, u32 longest, Record<WORDS> *records, u32 count,
                     u64 *kmers_read) {
  u32 index = thread_index();
  u64 read = 0, in_block;
  if (index < count) {
    u32 own = partition_point(run_count, [&](u32 run) { return firsts[run] <= index; }) - 1;
    Run run = runs[own];
    u32 start = run.start + (index - firsts[own]) * longest;
    u32 kmers = min(longest, run.end - k + 1 - start), words32[4 * WORDS];
#pragma unroll
    for (u32 at = 0; at + 1 < 4 * WORDS; at++)
      words32[at] = Mmers<u32>(packed, start / 16 + at).from(start % 16);
    read = kmers;
    if (weights != nullptr)
      read = words32[4 * WORDS - 2] = weights[start], kmers = 0;
    words32[4 * WORDS - 1] = tag_of(mix(run.minimizer), kmers);
    Record<WORDS> record;
#pragma unroll
    for (u32 word = 0; word < 2 * WORDS; word++)
      record.words[word] = u64(words32[2 * word]) << 32 | words32[2 * word + 1];
    records[index] = record;
  }
  block_scan<THREADS>(read, in_block);
  if (threadIdx.x == 0)
    atomicAdd(kmers_read, in_block);
}

// The tags' groups from `lowest` up to `lowest + span` are merged into fewer, by `scale` / 2^32.
// Without `to`, this adds each merged group's records to `places`. With, it moves them there.
template <u32 WORDS>
__device__ void group(const Record<WORDS> *from, u32 count, u32 lowest, u32 span, u64 scale,
                      u32 *places, Record<WORDS> *to) {
  constexpr u32 NONE = ~0u;
  u64 index = thread_index();
  Record<WORDS> record = from[min(index, u64(count) - 1)];
  u32 offset = (u32(record.words[2 * WORDS - 1]) >> LENGTH_BITS) - lowest;
  u32 own = index < count && offset < span ? u32(offset * scale >> 32) : NONE;
  // One lane acts for all of a group, so that a heavy group does not queue at one address.
  u32 lanes = __match_any_sync(ALL_LANES, own), leader = __ffs(lanes) - 1, place = 0;
  if (own != NONE && lane() == leader)
    place = atomicAdd(&places[own], u32(__popc(lanes)));
  place = __shfl_sync(ALL_LANES, place, leader) + __popc(lanes & ((1u << lane()) - 1));
  if (own != NONE && to != nullptr)
    to[place] = record;
}

// A bin is the highest bits of a group.
constexpr u32 BINS = 1024;

// Adds the records of each bin to `sizes`. Bins are so few that global sums would queue.
template <u32 WORDS>
__device__ void count_bins(const Record<WORDS> *records, u32 count, u64 *sizes) {
  __shared__ u32 own[BINS];
  for (u32 bin = threadIdx.x; bin < BINS; bin += THREADS)
    own[bin] = 0;
  __syncthreads();
  for_each_item(records, count, [&](const Record<WORDS> &record) {
    u32 group = u32(record.words[2 * WORDS - 1]) >> LENGTH_BITS;
    atomicAdd(&own[group / ((1u << GROUP_BITS) / BINS)], 1u);
  });
  __syncthreads();
  for (u32 bin = threadIdx.x; bin < BINS; bin += THREADS)
    atomicAdd(&sizes[bin], u64(own[bin]));
}

#define FOR_WIDTH(WORDS)                                                                           \
  KERNEL __launch_bounds__(THREADS) pack_##WORDS(                                                  \
      const u32 *packed, const u32 *weights, const Run *runs, const u32 *firsts, u32 run_count,    \
      u32 k, u32 longest, Record<WORDS> *records, u32 count, u64 *kmers_read) {                    \
    pack(packed, weights, runs, firsts, run_count, k, longest, records, count, kmers_read);        \
  }                                                                                                \
  KERNEL group_##WORDS(const Record<WORDS> *from, u32 count, u32 lowest, u32 span, u64 scale,      \
                       u32 *places, Record<WORDS> *to) {                                           \
    group(from, count, lowest, span, scale, places, to);                                           \
  }                                                                                                \
  KERNEL count_bins_##WORDS(const Record<WORDS> *records, u32 count, u64 *sizes) {                 \
    count_bins(records, count, sizes);                                                             \
  }

FOR_WIDTH(1)
FOR_WIDTH(2)
