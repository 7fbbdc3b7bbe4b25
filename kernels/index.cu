// Builds an index, and surveys it. An entry has `size` 32-bit words, of which the count is last.
#include "simple.cuh"

__device__ inline u64 word_of(const u32 *entry, u32 word) {
  return u64(entry[2 * word + 1]) << 32 | entry[2 * word];
}

// A thread for each bucket, and one more. Each bisects, since real k-mers leave long gaps.
KERNEL start_buckets(const u32 *entries, u32 count, u32 size, u32 shift, u32 *starts) {
  u64 bucket = thread_index();
  if (bucket <= (~0ull >> shift) + 1)
    starts[bucket] = partition_point(
        count, [&](u32 at) { return word_of(entries + u64(at) * size, 0) >> shift < bucket; });
}

struct SortedBlock {
  const u32 *entries;
  u64 count;
};

__device__ inline bool precedes(const u32 *entry, const u32 *other, u32 size) {
  u32 word = 0;
  while (2 * word + 3 < size && word_of(entry, word) == word_of(other, word))
    word++;
  return word_of(entry, word) < word_of(other, word);
}

// A thread for each entry of one of the blocks, which share no k-mer, copies it to its place among
// the entries of all.
KERNEL merge_block(const SortedBlock *blocks, u32 block_count, u32 own, u32 size, u32 *merged) {
  u64 place = thread_index();
  if (place >= blocks[own].count)
    return;
  const u32 *entry = blocks[own].entries + place * size;
  for (u32 other = 0; other < block_count; other++) {
    SortedBlock block = blocks[other];
    auto is_before = [&](u32 at) { return precedes(block.entries + u64(at) * size, entry, size); };
    if (other != own && is_before(0))
      place += is_before(block.count - 1) ? block.count : partition_point(block.count, is_before);
  }
  for (u32 at = 0; at < size; at++)
    merged[place * size + at] = entry[at];
}

// Adds the number of entries whose k-mers are simple to `total`.
KERNEL count_simple(const u32 *entries, u32 count, u32 size, u32 k, u32 *total) {
  u32 simple = 0;
  for (u64 position = thread_index(); position < count; position += thread_count()) {
    const u32 *entry = entries + position * size;
    // The high half of a word has its first bases, and is stored second.
    auto sixteen = [&](u32 number) { return number + 1 < size ? entry[number ^ 1] : 0; };
    simple += is_simple(k, [&](u32 offset) {
      return __funnelshift_l(sixteen(offset / 16 + 1), sixteen(offset / 16), 2 * (offset % 16));
    });
  }
  simple = warp_sum(simple);
  if (lane() == 0 && simple > 0)
    atomicAdd(total, simple);
}
