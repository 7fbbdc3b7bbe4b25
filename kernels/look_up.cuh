// Looks up every k-mer of a batch.
#pragma once
#include "copies.cuh"
#include "index.cuh"

// A thread for each position before `end` writes its count, which is 0 for a broken k-mer too.
// `copies` may be null.
template <u32 WORDS>
__device__ void look_up(Index index, const u32 *packed, const u32 *breaks, u32 end, u32 *counts,
                        u32 *copies) {
  u32 position = thread_index();
  if (position >= end)
    return;
  u32 found = ABSENT;
  if (is_whole(breaks, position, index.k))
    found = index.find(load_kmer<WORDS>(packed, position, index.k).counted(index.k, index.forward));
  counts[position] = found == ABSENT ? 0 : index.count_at<WORDS>(found);
  if (found != ABSENT && copies)
    add_copy(copies, found);
}

#define LOOK_UP(name, WORDS)                                                                       \
  KERNEL name(Index index, const u32 *packed, const u32 *breaks, u32 end, u32 *counts,             \
              u32 *copies) {                                                                       \
    look_up<WORDS>(index, packed, breaks, end, counts, copies);                                    \
  }
