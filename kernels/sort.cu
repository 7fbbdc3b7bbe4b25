// What comes before and after the passes of a sort.
#include "sort.cuh"

// Adds to `counts[pass][digit]`.
KERNEL count_digits(const u64 *keys, u64 count, u32 passes, u64 *counts) {
  __shared__ u32 own[8][DIGITS];
  for (u32 pass = 0; pass < passes; pass++)
    own[pass][threadIdx.x] = 0;
  __syncthreads();
  for_each_item(keys, count, [&](u64 key) {
#pragma unroll
    for (u32 pass = 0; pass < 8; pass++)
      if (pass < passes)
        atomicAdd(&own[pass][digit_of(key, pass)], 1u);
  });
  __syncthreads();
  for (u32 pass = 0; pass < passes; pass++)
    atomicAdd(&counts[pass * DIGITS + threadIdx.x], u64(own[pass][threadIdx.x]));
}

// A block for each pass turns its counts into where each digit starts.
KERNEL start_digits(u64 *counts) {
  u64 all;
  counts[thread_index()] = block_scan<THREADS>(counts[thread_index()], all);
}

// Turns doubles into keys of the same order, or with `undo` back.
KERNEL order_doubles(u64 *items, u64 count, u32 undo) {
  if (u64 at = thread_index(); at < count)
    items[at] ^= (items[at] >> 63) != undo ? ~0ull : 1ull << 63;
}
