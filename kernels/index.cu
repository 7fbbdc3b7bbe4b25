// Builds an index. An entry has `size` halves, the last of which is its count.
#include "block.cuh"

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
  for (u32 half = 0; half < size; half++)
    merged[place * size + half] = entry[half];
}
