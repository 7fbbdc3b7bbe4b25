// A byte for each entry of an index says how often its k-mer was found. This mirrors
// `src/table/index/copies.rs`.
#pragma once
#include "block.cuh"

// The low bits count up to this many copies.
constexpr u32 MOST_COPIES = 5;
// Set if it was found since the last sweep.
constexpr u32 RECENT = 128;

__device__ inline void add_copy(u32 *copies, u32 position) {
  u32 *word = copies + position / 4;
  u32 shift = 8 * (position % 4);
  for (u32 before = *word;;) {
    u32 byte = min((before >> shift & (RECENT - 1)) + 1, MOST_COPIES) | RECENT;
    u32 after = (before & ~(0xffu << shift)) | byte << shift;
    u32 found = after == before ? before : atomicCAS(word, before, after);
    if (found == before)
      return;
    before = found;
  }
}
