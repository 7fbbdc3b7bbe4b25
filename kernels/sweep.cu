// Tallies the entries of an index by their copies and their count.
#include "copies.cuh"

// The lowest counts, which most k-mers have, are first tallied in shared memory.
constexpr u32 SHARED_LEVELS = 512;

// `levels` are the counts that occur, rising. There is a tally for each level and each number of
// copies from 1, and then one of the recent entries with a count of `solid` or more. None is recent
// afterwards.
KERNEL sweep(const u32 *entries, u32 count, u32 size, u8 *copies, const u32 *levels,
             u32 level_count, u32 solid, u64 *tallies) {
  __shared__ u32 own[SHARED_LEVELS * MOST_COPIES];
  for (u32 at = threadIdx.x; at < SHARED_LEVELS * MOST_COPIES; at += blockDim.x)
    own[at] = 0;
  __syncthreads();
  u32 recent_solid = 0;
  for (u64 position = thread_index(); position < count; position += thread_count()) {
    u32 byte = copies[position];
    if (byte == 0)
      continue;
    copies[position] = byte & ~RECENT;
    u32 own_count = entries[position * size + size - 1];
    recent_solid += byte >= RECENT && own_count >= solid;
    u32 level = partition_point(level_count, [&](u32 at) { return levels[at] < own_count; });
    u64 tally = u64(level) * MOST_COPIES + (byte & ~RECENT) - 1;
    if (level < SHARED_LEVELS)
      atomicAdd(&own[tally], 1u);
    else
      atomicAdd(&tallies[tally], 1ull);
  }
  recent_solid = warp_sum(recent_solid);
  if (lane() == 0)
    atomicAdd(&tallies[u64(level_count) * MOST_COPIES], u64(recent_solid));
  __syncthreads();
  for (u32 at = threadIdx.x; at < SHARED_LEVELS * MOST_COPIES; at += blockDim.x)
    if (own[at] > 0)
      atomicAdd(&tallies[at], u64(own[at]));
}
