// Finds k-mers among sorted entries on the card. This mirrors `src/table/index/kernel.rs`.
#pragma once
#include "kmer.cuh"

// The position of a k-mer that is not in the table.
constexpr u32 ABSENT = ~0u;

// The k-mer at a position of a batch. Breaks count as A.
template <u32 WORDS> __device__ Kmer<WORDS> load_kmer(const u32 *packed, u32 position, u32 k) {
  Kmer<WORDS> kmer;
#pragma unroll
  for (u32 word = 0; word < WORDS; word++)
    kmer.words[word] = Mmers<u64>(packed, position / 16 + 2 * word).from(position % 16);
  kmer.truncate(k);
  return kmer;
}

// Whether the k-mer at a position of a batch has no break.
__device__ inline bool is_whole(const u32 *breaks, u32 position, u32 k) {
  u32 broken = 0;
  for (u32 done = 0; done < k; done += 32) {
    const u32 *pair = breaks + (position + done) / 32;
    u32 bits = u32((u64(pair[1]) << 32 | pair[0]) >> position % 32);
    broken |= k - done < 32 ? bits << (32 - (k - done)) : bits;
  }
  return broken == 0;
}

// A sorted table under an array of buckets, which kernels take by value.
struct Index {
  // An entry is each word of its k-mer as two 32-bit words, the low one first, and then its count,
  // which is never 0.
  const u32 *entries;
  // The first position of each bucket, and then `size`. A k-mer's bucket is its first bits.
  const u32 *starts;
  u32 size;
  // The low bits of the first word that play no part in the bucket.
  u32 shift;
  u32 k, forward;

  template <u32 WORDS> __device__ Kmer<WORDS> kmer_at(u32 position) const {
    const u32 *entry = entries + u64(position) * (2 * WORDS + 1);
    Kmer<WORDS> kmer;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      kmer.words[word] = u64(__ldg(entry + 2 * word + 1)) << 32 | __ldg(entry + 2 * word);
    return kmer;
  }

  template <u32 WORDS> __device__ u32 count_at(u32 position) const {
    return __ldg(entries + u64(position) * (2 * WORDS + 1) + 2 * WORDS);
  }

  // The position of a k-mer in just this form, or `ABSENT`.
  template <u32 WORDS> __device__ u32 find(Kmer<WORDS> kmer) const {
    const u32 *bounds = starts + (kmer.words[0] >> shift);
    u32 low = __ldg(bounds), high = __ldg(bounds + 1);
    while (low < high) {
      u32 middle = low + (high - low) / 2;
      Kmer<WORDS> found = kmer_at<WORDS>(middle);
      if (found == kmer)
        return middle;
      if (found < kmer)
        low = middle + 1;
      else
        high = middle;
    }
    return ABSENT;
  }
};
