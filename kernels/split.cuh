// Cuts a batch into runs of k-mers with one minimizer, in order and in one pass.
//
// A thread holds one word: the 16 k-mers that start in it, and the first of the next word for
// comparison. The last threads of a block only supply m-mers to the others.
#pragma once
#include "dna.cuh"
#include "look_back.cuh"

// `table[at][thread]` is free of bank conflicts. The spare columns let every thread read ahead.
template <u32 THREADS, class Rank> using Table = Rank[16][THREADS + 32];

// For each k-mer, the minimum of its m-mers from word `nearer` on. The window ends `past` places
// into that word for the first k-mer. Branching once on `past` makes every address a constant.
template <u32 THREADS, u32 LOW = 0, u32 HIGH = 16, class Rank>
__device__ void window_ends(const Table<THREADS, Rank> &table, u32 nearer, u32 past,
                            Rank (&ends)[17]) {
  if constexpr (HIGH - LOW > 1) {
    if (past < (LOW + HIGH) / 2)
      window_ends<THREADS, LOW, (LOW + HIGH) / 2>(table, nearer, past, ends);
    else
      window_ends<THREADS, (LOW + HIGH) / 2, HIGH>(table, nearer, past, ends);
  } else {
    // Volatile keeps the compiler from merging the branches again.
    const volatile Rank *column = &table[0][threadIdx.x + nearer];
#pragma unroll
    for (u32 at = 0; at <= 16; at++) {
      ends[at] = column[(LOW + at) % 16 * (THREADS + 32) + (LOW + at) / 16];
      if (LOW + at >= 16)
        ends[at] = min(ends[at], ends[15 - LOW]);
    }
  }
}

// A window of 17 or more is the rest of its first word, whole words, and the start of its last.
template <u32 THREADS, class Rank>
__device__ void wide_minima(Table<THREADS, Rank> &table, const Rank (&ranks)[16], u32 window,
                            Rank (&minima)[17]) {
  Rank prefix = ~Rank(0);
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    table[at][threadIdx.x] = prefix = min(prefix, ranks[at]);
  __syncthreads();
  u32 nearer = (window - 1) / 16;
  window_ends<THREADS>(table, nearer, (window - 1) % 16, minima);
  Rank suffix = ~Rank(0);
#pragma unroll 1
  for (u32 word = 1; word < nearer; word++)
    suffix = min(suffix, table[15][threadIdx.x + word]);
#pragma unroll
  for (int at = 16; at >= 0; at--) {
    if (at < 16)
      suffix = min(suffix, ranks[at % 16]);
    minima[at] = min(minima[at], suffix);
  }
}

// A shorter window doubles in registers, which hold this word's ranks and the next one's.
template <u32 THREADS, class Rank>
__device__ void narrow_minima(Table<THREADS, Rank> &table, const Rank (&ranks)[16], u32 window,
                              Rank (&minima)[17]) {
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    table[at][threadIdx.x] = ranks[at];
  __syncthreads();
  Rank lowest[32];
#pragma unroll
  for (u32 at = 0; at < 32; at++)
    lowest[at] = at < 16 ? ranks[at % 16] : table[at % 16][threadIdx.x + 1];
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
__device__ void split_block(const u32 *packed, const u16 *breaks, u32 words, u32 k, u32 m,
                            u32 order, bool forward, u64 *states, Run *runs, u32 capacity,
                            u32 *total) {
  // The bit of an entry of `lasts` which says that the next run begins at the next k-mer, and is
  // not in `firsts`.
  constexpr u32 ADJOINS = 1 << 15;
  // More words than all running blocks hold.
  constexpr u32 AHEAD = 1 << 18;
  __shared__ Table<THREADS, Rank> table;
  // Positions from the block's start. A block's first run may have begun in an earlier block, and
  // its last may end in a later one.
  __shared__ u16 firsts[16 * THREADS + 1], lasts[16 * THREADS];
  __shared__ bool began_earlier, ends_later;

  // 1. The minimum rank of each k-mer.
  u32 window = k - m + 1, own_words = THREADS - (window + 15) / 16;
  u32 word = blockIdx.x * own_words + threadIdx.x;
  bool active = threadIdx.x < own_words;
  Mmers<Rank> mmers(packed, min(word, words));
  // A block that waits for memory holds up all later ones, so their words are fetched early.
  if (u32 later = word + AHEAD; lane() == 0 && later < words)
    prefetch(packed + later), prefetch(breaks + later);
  u32 whole = active && word < words ? whole_kmers(breaks, word, k) : 0;
  Rank ranks[16], minima[17];
  rank_word(mmers, m, order, forward, ranks);
  if (window > 16)
    wide_minima<THREADS>(table, ranks, window, minima);
  else
    narrow_minima<THREADS>(table, ranks, window, minima);

  // 2. Bit i of `ends` says that k-mer i ends a run, and of `begins` that k-mer i + 1 begins one.
  u32 parted = ~(whole & whole >> 1);
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    if (minima[at] != minima[at + 1])
      parted |= 1u << at;
  u32 ends = parted & whole & 0xffff, begins = parted & whole >> 1;

  // 3. List them by run. A run's number is the number of ends before it.
  u32 count, before = block_scan<THREADS>(u32(__popc(ends)), count);
  announce(states, count);
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    table[at][threadIdx.x] = minima[at];
  for (u32 left = begins & ~ends; left != 0; left &= left - 1) {
    u32 at = __ffs(left) - 1;
    firsts[before + __popc(ends & ((1u << at) - 1))] = 16 * threadIdx.x + at + 1;
  }
  for (u32 left = ends; left != 0; left &= left - 1) {
    u32 at = __ffs(left) - 1;
    lasts[before++] = 16 * threadIdx.x + at + (begins >> at & 1) * ADJOINS;
  }
  if (threadIdx.x == 0)
    began_earlier = whole & 1;
  if (threadIdx.x == own_words - 1)
    ends_later = whole >> 16;

  // 4. Write the runs side by side, after those of the blocks before.
  u32 offset = look_back(states, count), origin = 16 * blockIdx.x * own_words;
  auto first = [&](u32 index) -> u32 {
    u32 earlier = index == 0 ? 0 : lasts[index - 1];
    return origin + (earlier >= ADJOINS ? earlier - ADJOINS + 1 : firsts[index]);
  };
#pragma unroll 1
  for (u32 index = threadIdx.x; index < count && offset + index < capacity; index += THREADS) {
    u32 last = lasts[index] % ADJOINS;
    u64 minimizer = value_of(table[last % 16][last / 16], m, order);
    Run &run = runs[offset + index];
    if (index == 0 && began_earlier)
      run.end = origin + last + k, run.minimizer = minimizer;
    else // In one instruction, which the compiler would take apart to share with the above.
      __stwb(reinterpret_cast<uint4 *>(&run),
             uint4{first(index), origin + last + k, u32(minimizer), u32(minimizer >> 32)});
  }
  if (threadIdx.x == 0) {
    if (ends_later && (count > 0 || !began_earlier) && offset + count < capacity)
      runs[offset + count].start = first(count);
    if (blockIdx.x == gridDim.x - 1)
      *total = offset + count;
  }
}

// `total` may exceed `capacity`; the runs past it are then not written.
#define SPLIT(name, THREADS, BLOCKS, Rank)                                                         \
  KERNEL __launch_bounds__(THREADS, BLOCKS)                                                        \
      name(const u32 *packed, const u16 *breaks, u32 words, u32 k, u32 m, u32 order, u32 forward,  \
           u64 *states, Run *runs, u32 capacity, u32 *total) {                                     \
    split_block<THREADS, Rank>(packed, breaks, words, k, m, order, forward, states, runs,          \
                               capacity, total);                                                   \
  }
