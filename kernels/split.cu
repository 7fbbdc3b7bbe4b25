// Cuts a batch into runs of k-mers with one minimizer, in order and in one pass.
//
// A thread holds one word: the 16 k-mers that start in it, and the first of the next word for
// comparison. The last threads of a block only supply m-mers to the others.
#include "dna.cuh"
#include "look_back.cuh"

// `table[at][thread]` is free of bank conflicts; this reads it by position from a thread's word.
template <u32 THREADS, class Rank>
__device__ Rank ahead(const Rank (&table)[16][THREADS], u32 position) {
  return table[position % 16][threadIdx.x + position / 16];
}

// A window of 17 or more is the rest of its first word, whole words, and the start of its last.
template <u32 THREADS, class Rank>
__device__ void wide_minima(Rank (&table)[16][THREADS], const Rank (&ranks)[16], u32 window,
                            bool active, Rank (&minima)[17]) {
  Rank prefix = ~Rank(0);
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    table[at][threadIdx.x] = prefix = min(prefix, ranks[at]);
  __syncthreads();
  if (!active)
    return;
  u32 nearer = (window - 1) / 16;
  Rank fewer_words = ~Rank(0);
  for (u32 word = 1; word < nearer; word++)
    fewer_words = min(fewer_words, table[15][threadIdx.x + word]);
  Rank more_words = min(fewer_words, table[15][threadIdx.x + nearer]);
  Rank suffix = ~Rank(0);
#pragma unroll
  for (int at = 16; at >= 0; at--) {
    if (at < 16)
      suffix = min(suffix, ranks[at % 16]);
    u32 last = at + window - 1;
    Rank between = last / 16 > nearer ? more_words : fewer_words;
    minima[at] = min(min(suffix, between), ahead(table, last));
  }
}

// A shorter window doubles in registers, which hold this word's ranks and the next one's.
template <u32 THREADS, class Rank>
__device__ void narrow_minima(Rank (&table)[16][THREADS], const Rank (&ranks)[16], u32 window,
                              bool active, Rank (&minima)[17]) {
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    table[at][threadIdx.x] = ranks[at];
  __syncthreads();
  if (!active)
    return;
  Rank lowest[32];
#pragma unroll
  for (u32 at = 0; at < 32; at++)
    lowest[at] = at < 16 ? ranks[at % 16] : ahead(table, at);
  // Each step widens every window by a power of two, no more than its width so far.
  u32 missing = window - 1;
  auto widen = [&](u32 step) {
#pragma unroll
    for (u32 at = 0; at + step < 32; at++)
      lowest[at] = min(lowest[at], lowest[at + step]);
    missing -= step;
  };
#pragma unroll
  for (u32 power = 0; power < 4; power++)
    if (window >= 2u << power)
      widen(1u << power);
#pragma unroll
  for (u32 power = 0; power < 3; power++)
    if (missing >> power & 1)
      widen(1u << power);
#pragma unroll
  for (u32 at = 0; at <= 16; at++)
    minima[at] = lowest[at];
}

template <u32 THREADS, class Rank>
__device__ void split(const u32 *packed, const u16 *breaks, u32 words, u32 k, u32 m, u32 order,
                      bool forward, u64 *states, Run *runs, u32 capacity, u32 *total) {
  __shared__ Rank table[16][THREADS];
  // Positions from the block's start. A block's first run may have begun in an earlier block, and
  // its last may end in a later one.
  __shared__ u16 firsts[16 * THREADS + 1], lasts[16 * THREADS];
  __shared__ bool began_earlier, ends_later;

  // 1. The minimum rank of each k-mer.
  u32 window = k - m + 1, own_words = THREADS - (window + 15) / 16;
  u32 word = blockIdx.x * own_words + threadIdx.x;
  bool active = threadIdx.x < own_words;
  u32 whole = active && word < words ? whole_kmers(breaks, word, k) : 0;
  Rank ranks[16], minima[17] = {};
  rank_word(packed, min(word, words), m, order, forward, ranks);
  if (window > 16)
    wide_minima(table, ranks, window, active, minima);
  else
    narrow_minima(table, ranks, window, active, minima);

  // 2. Bit i of `ends` says that k-mer i ends a run, and of `begins` that k-mer i + 1 begins one.
  u32 parted = ~(whole & whole >> 1);
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    parted |= u32(minima[at] != minima[at + 1]) << at;
  u32 ends = parted & whole & 0xffff, begins = parted & whole >> 1;

  // 3. List them by run. A run's number is the number of ends before it.
  u32 count, before = block_scan<THREADS>(u32(__popc(ends)), count);
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    table[at][threadIdx.x] = minima[at];
  for (u32 left = ends | begins; left != 0; left &= left - 1) {
    u32 at = __ffs(left) - 1;
    if (ends >> at & 1)
      lasts[before++] = 16 * threadIdx.x + at;
    if (begins >> at & 1)
      firsts[before] = 16 * threadIdx.x + at + 1;
  }
  if (threadIdx.x == 0)
    began_earlier = whole & 1;
  if (threadIdx.x == own_words - 1)
    ends_later = whole >> 16;

  // 4. Write the runs side by side, after those of the blocks before.
  u32 offset = look_back(states, count), origin = 16 * blockIdx.x * own_words;
  for (u32 index = threadIdx.x; index < count && offset + index < capacity; index += THREADS) {
    u32 last = lasts[index];
    u64 minimizer = value_of(table[last % 16][last / 16], m, order);
    Run &run = runs[offset + index];
    if (index == 0 && began_earlier)
      run.end = origin + last + k, run.minimizer = minimizer;
    else
      run = Run{origin + firsts[index], origin + last + k, minimizer};
  }
  if (threadIdx.x == 0) {
    if (ends_later && (count > 0 || !began_earlier) && offset + count < capacity)
      runs[offset + count].start = origin + firsts[count];
    if (blockIdx.x == gridDim.x - 1)
      *total = offset + count;
  }
}

// `total` may exceed `capacity`; the runs past it are then not written.
#define SPLIT(name, THREADS, Rank)                                                                 \
  KERNEL __launch_bounds__(THREADS)                                                                \
      name(const u32 *packed, const u16 *breaks, u32 words, u32 k, u32 m, u32 order, u32 forward,  \
           u64 *states, Run *runs, u32 capacity, u32 *total) {                                     \
    split<THREADS, Rank>(packed, breaks, words, k, m, order, forward, states, runs, capacity,      \
                         total);                                                                   \
  }

SPLIT(split_32, 256, u32)
SPLIT(split_64, 128, u64)
