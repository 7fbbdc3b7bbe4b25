// Packed bases, the ranks of m-mers, and runs. These mirror `src/dna`.
#pragma once
#include "block.cuh"

// Consecutive k-mers with one minimizer, as the positions of their bases in the batch.
struct alignas(16) Run {
  u32 start, end;
  u64 minimizer;
};

enum Order : u32 { LEX, HASH, SIGNATURE };

// Sixteen bases of a batch, the first in the high bits.
__device__ inline u32 load_bases(const u32 *packed, u32 word) {
  return __byte_perm(packed[word], 0, 0x0123);
}

__device__ inline u32 reverse_complement(u32 bases) {
  u32 bits = __brev(~bases);
  return (bits >> 1 & 0x55555555u) | (bits & 0x55555555u) << 1;
}

__device__ inline u64 reverse_complement(u64 bases) {
  return u64(reverse_complement(u32(bases))) << 32 | reverse_complement(u32(bases >> 32));
}

template <class Rank> struct Hash;
template <> struct Hash<u32> {
  static constexpr u32 XOR = 0x2545F491u, MULTIPLIER = 0x9E3779B1u, INVERSE = 0x0E8B2F51u;
};
template <> struct Hash<u64> {
  static constexpr u64 XOR = 0x2545F4914F6CDD1Dull, MULTIPLIER = 0x9E3779B97F4A7C15ull,
                       INVERSE = 0xF1DE83E19937733Dull;
};

// An m-mer's value, or all ones if KMC does not allow it as a signature.
__device__ inline u32 signature(u32 value, u32 m) {
  u32 is_a = ~(value | value >> 1) & 0x55555555u;
  bool has_aa = (is_a & is_a >> 2 & ((1u << (2 * m - 4)) - 1)) != 0;
  bool starts_aca = value >> (2 * m - 6) == 0x04;
  bool ends_badly = (value & 0x3f) == 0x3b || (value & 0x3c) == 0x3c;
  return has_aa || starts_aca || ends_badly ? ~0u : value;
}

// The bases from each position of one word of a batch on. `reversed_from` has the other strand of
// the m-mer there instead. Both begin in the high bits.
template <class Rank> struct Mmers;

template <> struct Mmers<u32> {
  u32 first, second;
  __device__ Mmers(const u32 *packed, u32 word)
      : first(load_bases(packed, word)), second(load_bases(packed, word + 1)) {}
  __device__ u32 from(u32 at) const { return __funnelshift_l(second, first, 2 * at); }
  __device__ u32 reversed_from(u32 at, u32 m, u32 absent) const {
    u64 reverse = reverse_complement(u64(first) << 32 | second) << 2 * (17 - m);
    return __funnelshift_l(u32(reverse) | absent, u32(reverse >> 32) | absent, 2 * (15 - at));
  }
};

template <> struct Mmers<u64> {
  u64 first;
  u32 second;
  __device__ Mmers(const u32 *packed, u32 word)
      : first(u64(load_bases(packed, word)) << 32 | load_bases(packed, word + 1)),
        second(load_bases(packed, word + 2)) {}
  __device__ u64 from(u32 at) const { return first << 2 * at | u64(second) >> (32 - 2 * at); }
  __device__ u64 reversed_from(u32 at, u32 m, u64 absent) const {
    u64 later = u64(reverse_complement(second)) << 32 << (32 - 2 * at);
    return (reverse_complement(first) >> 2 * at | later) << (64 - 2 * m) | absent;
  }
};

// The ranks of the 16 m-mers that start in a word. Breaks count as A.
template <class Rank>
__device__ void rank_word(Mmers<Rank> mmers, u32 m, u32 order, bool forward, Rank (&ranks)[16]) {
  u32 unused = 8 * sizeof(Rank) - 2 * m;
  // With one strand, the other is all ones: never smaller, and never allowed as a signature.
  Rank absent = forward ? ~Rank(0) : 0;
  if (sizeof(Rank) == 4 && order == SIGNATURE) {
#pragma unroll
    for (u32 at = 0; at < 16; at++)
      ranks[at] = min(signature(mmers.from(at) >> unused, m),
                      signature(mmers.reversed_from(at, m, absent) >> unused, m));
    return;
  }
#pragma unroll
  for (u32 at = 0; at < 16; at++)
    ranks[at] = min(mmers.from(at), mmers.reversed_from(at, m, absent)) >> unused;
  if (order == HASH) {
#pragma unroll
    for (u32 at = 0; at < 16; at++)
      ranks[at] = (ranks[at] ^ Hash<Rank>::XOR) * Hash<Rank>::MULTIPLIER;
  }
}

// The value of the m-mer with this rank, or 4^m for no signature.
template <class Rank> __device__ u64 value_of(Rank rank, u32 m, u32 order) {
  if (order == HASH)
    return Rank(rank * Hash<Rank>::INVERSE) ^ Hash<Rank>::XOR;
  return order == SIGNATURE && rank == ~Rank(0) ? u64(1) << 2 * m : rank;
}

// Bit i, up to 16, says that the k-mer at position i of a word has no break.
__device__ inline u32 whole_kmers(const u16 *breaks, u32 word, u32 k) {
  u32 own = breaks[word];
  if (k <= 16) {
    u32 broken = own | u32(breaks[word + 1]) << 16;
    for (u32 covered = 1; covered < k; covered += min(covered, k - covered))
      broken |= broken >> min(covered, k - covered);
    return ~broken & 0x1ffff;
  }
  // Whole k-mers start after the word's last break, and end before the next one.
  u32 later = 1, bits;
#pragma unroll 1
  while ((bits = breaks[word + later] | u32(breaks[word + later + 1]) << 16) == 0 &&
         16 * later + 16 < k)
    later += 2;
  u32 next_break = min(k + 16, bits == 0 ? ~0u : 16 * later + __ffs(bits) - 1);
  return next_break < k ? 0 : ((2u << (next_break - k)) - 1) & ~0u << (32 - __clz(own));
}
