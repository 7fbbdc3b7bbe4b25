// Tells the k-mers of low complexity. This mirrors `src/dna/simple.rs`.
#pragma once
#include "block.cuh"

// `bases_from` gives the 16 bases from an offset in the k-mer on, the first in the high bits.
template <class Bases> __device__ bool is_simple(u32 k, Bases bases_from) {
  constexpr u32 IN_A_WORD = 14;
  u32 limit = min(k / 2, 15u);
  u64 seen = 0;
  for (u32 offset = 0; offset + 2 < k; offset += IN_A_WORD) {
    u32 bases = bases_from(offset);
#pragma unroll
    for (u32 place = 0; place < IN_A_WORD; place++)
      seen |= u64(offset + place + 2 < k) << (bases << 2 * place >> 26);
    if (u32(__popcll(seen)) > limit)
      return false;
  }
  return true;
}
