// Counts the k-mers of each slice of records in a hash table in shared memory.
//
// A slice is a whole group, whose counts are final, or a part of one. The k-mers of a part, and any
// that find no slot, are deferred: they become weighted records, grouped by their own hash, for
// the next pass.
#pragma once
#include "kmer.cuh"
#include "record.cuh"

constexpr u32 THREADS = 256, PROBES = 64;
// The bit of a slice's start that marks a part of a group.
constexpr u32 PARTIAL = 1u << 31;
// Counts below the first are tallied in shared memory, and from the second on listed one by one.
constexpr u32 SMALL = THREADS, LARGE = 1u << 16;

// The slots of a hash table: as many as fit in 48 KiB.
template <u32 WORDS> constexpr u32 SLOTS = (WORDS == 1 ? 14 : 9) * THREADS;
// The threads that share a record.
template <u32 WORDS> constexpr u32 SHARERS = WORDS == 1 ? 2 : 8;

template <u32 WORDS> __device__ u64 hash_of(const Kmer<WORDS> &kmer) {
  u64 folded = WORDS == 1 ? kmer.words[0] : kmer.words[0] + mix(kmer.words[WORDS - 1]);
  return folded * 0x9E3779B97F4A7C15ull;
}

// The first k-mer of these bases, in its canonical form unless `forward`.
template <u32 WORDS>
__device__ Kmer<WORDS> first_kmer(const Record<WORDS> &bases, u32 k, bool forward) {
  Kmer<WORDS> kmer;
#pragma unroll
  for (u32 word = 0; word < WORDS; word++)
    kmer.words[word] = bases.words[word];
  kmer.truncate(k);
  return kmer.counted(k, forward);
}

// Counts k-mers without locks, by linear probing and compare-and-swap.
template <u32 WORDS> struct HashTable {
  u64 keys[WORDS][SLOTS<WORDS>];
  u32 counts[SLOTS<WORDS>];
  // A bit for each count that has passed 2^32 - 1.
  u32 saturated[SLOTS<WORDS> / 32];

  // Slots are never given up, so a k-mer that fails once fails every time, and one that is counted
  // is counted in full. Each word of a key is claimed in turn; `vacant` marks one that is free.
  __device__ bool add(const Kmer<WORDS> &kmer, u32 weight, u64 vacant) {
    if (kmer.words[0] == vacant || kmer.words[WORDS - 1] == vacant)
      return false;
    u32 slot = __umulhi(u32(hash_of(kmer) >> 32), SLOTS<WORDS>);
    for (u32 probe = 0; probe < PROBES; probe++) {
      bool is_ours = true;
#pragma unroll
      for (u32 word = 0; word < WORDS; word++)
        if (is_ours) {
          u64 seen = atomicCAS(&keys[word][slot], vacant, kmer.words[word]);
          is_ours = seen == vacant || seen == kmer.words[word];
        }
      if (is_ours) {
        if (atomicAdd(&counts[slot], weight) > ~weight)
          atomicOr(&saturated[slot / 32], 1u << slot % 32);
        return true;
      }
      slot = slot + 1 == SLOTS<WORDS> ? 0 : slot + 1;
    }
    return false;
  }

  __device__ u32 count(u32 slot) const {
    return saturated[slot / 32] >> slot % 32 & 1 ? ~0u : counts[slot];
  }

  // Empties a slot, and returns what it held.
  __device__ Kmer<WORDS> take(u32 slot, u64 vacant) {
    Kmer<WORDS> kmer;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      kmer.words[word] = keys[word][slot], keys[word][slot] = vacant;
    counts[slot] = 0;
    return kmer;
  }
};

template <u32 WORDS> __device__ Record<WORDS> weighted(Kmer<WORDS> kmer, u32 weight, u64 salt) {
  Record<WORDS> record = {};
#pragma unroll
  for (u32 word = 0; word < WORDS; word++)
    salt = mix(salt ^ kmer.words[word]), record.words[word] = kmer.words[word];
  record.words[2 * WORDS - 1] = u64(weight) << 32 | tag_of(salt, 0);
  return record;
}

// How much of each list is filled. The host sees to it that a launch cannot overfill any.
struct Lengths {
  u32 entries, deferred, large;
};

// `salt` differs from pass to pass. It is also the vacant key, so a k-mer that equals it is only
// put off until the next pass. Counts from `lowest` to `highest` become entries.
template <u32 WORDS>
__device__ void count_slices(const Record<WORDS> *records, const u32 *starts, u32 slices, u32 k,
                             bool forward, u64 salt, u32 lowest, u32 highest, Entry<WORDS> *entries,
                             Record<WORDS> *deferred, u32 *large, u64 *histogram,
                             Lengths *lengths) {
  constexpr u32 OWN_SLOTS = SLOTS<WORDS> / THREADS;
  __shared__ HashTable<WORDS> table;
  __shared__ u32 small[SMALL], block_place;
  for (u32 own = 0; own < OWN_SLOTS; own++)
    table.take(own * THREADS + threadIdx.x, salt);
  small[threadIdx.x] = 0;
  u32 singles = 0;

  for (u32 slice = blockIdx.x; slice < slices; slice += gridDim.x) {
    if (threadIdx.x < SLOTS<WORDS> / 32)
      table.saturated[threadIdx.x] = 0;
    __syncthreads();

    // 1. Fill the table.
    bool is_partial = starts[slice] & PARTIAL;
    u32 first = starts[slice] & ~PARTIAL, end = starts[slice + 1] & ~PARTIAL;
    u32 sharer = threadIdx.x % SHARERS<WORDS>;
    for (u32 at = first + threadIdx.x / SHARERS<WORDS>; at < end; at += THREADS / SHARERS<WORDS>) {
      Record<WORDS> bases = records[at];
      u32 kmers = u32(bases.words[2 * WORDS - 1]) % (1u << LENGTH_BITS);
      u32 weight = kmers == 0 ? u32(bases.words[2 * WORDS - 1] >> 32) : 1;
      drop_bases(bases.words, sharer);
      for (u32 index = sharer; index < max(kmers, 1u); index += SHARERS<WORDS>) {
        Kmer<WORDS> kmer = first_kmer(bases, k, forward);
        if (!table.add(kmer, weight, salt))
          deferred[take_place(&lengths->deferred)] = weighted(kmer, weight, salt);
        drop_bases(bases.words, SHARERS<WORDS>);
      }
    }
    __syncthreads();

    // 2. Add it to the histogram, and find where its k-mers go.
    u32 counts[OWN_SLOTS], kept = 0, all_kept;
#pragma unroll
    for (u32 own = 0; own < OWN_SLOTS; own++) {
      u32 count = counts[own] = table.count(own * THREADS + threadIdx.x);
      if (count == 0 || is_partial) {
      } else if (count == 1)
        singles++;
      else if (count < SMALL)
        atomicAdd(&small[count], 1u);
      else if (count < LARGE)
        atomicAdd(&histogram[count], 1ull);
      else
        large[take_place(&lengths->large)] = count;
      if (!is_partial && (count < lowest || count > highest))
        counts[own] = 0;
      kept += counts[own] != 0;
    }
    u32 place = block_scan<THREADS>(kept, all_kept);
    if (threadIdx.x == 0 && all_kept > 0)
      block_place = atomicAdd(is_partial ? &lengths->deferred : &lengths->entries, all_kept);
    __syncthreads();

    // 3. Empty it.
#pragma unroll
    for (u32 own = 0; own < OWN_SLOTS; own++) {
      Kmer<WORDS> kmer = table.take(own * THREADS + threadIdx.x, salt);
      if (counts[own] == 0)
        continue;
      if (is_partial) {
        deferred[block_place + place++] = weighted(kmer, counts[own], salt);
        continue;
      }
      Entry<WORDS> &entry = entries[block_place + place++];
#pragma unroll
      for (u32 index = 0; index < 2 * WORDS; index++)
        entry.kmer[index] = u32(kmer.words[index / 2] >> 32 * (index % 2));
      entry.count = counts[own];
    }
  }
  __syncthreads();
  atomicAdd(&small[1], singles);
  __syncthreads();
  if (small[threadIdx.x] > 0)
    atomicAdd(&histogram[threadIdx.x], u64(small[threadIdx.x]));
}

#define COUNT(WORDS)                                                                               \
  KERNEL __launch_bounds__(THREADS, 4)                                                             \
      count_##WORDS(const Record<WORDS> *records, const u32 *starts, u32 slices, u32 k,            \
                    u32 forward, u64 salt, u32 lowest, u32 highest, Entry<WORDS> *entries,         \
                    Record<WORDS> *deferred, u32 *large, u64 *histogram, Lengths *lengths) {       \
    count_slices(records, starts, slices, k, forward, salt, lowest, highest, entries, deferred,    \
                 large, histogram, lengths);                                                       \
  }
