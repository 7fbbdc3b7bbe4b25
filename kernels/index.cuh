// Finds k-mers among sorted entries on the card. This mirrors `src/table/index/card.rs`.
#pragma once
#include "dna.cuh"

// The position of a k-mer that is not in the table.
constexpr u32 ABSENT = ~0u;

// Bases from the high bits of the first word on, then zeros.
template <u32 WORDS> struct Key {
  u64 words[WORDS];

  __device__ bool operator<(const Key &other) const {
    bool is_less = false;
#pragma unroll
    for (u32 word = WORDS; word-- > 0;)
      is_less = words[word] == other.words[word] ? is_less : words[word] < other.words[word];
    return is_less;
  }

  __device__ bool operator==(const Key &other) const {
    bool is_equal = true;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      is_equal &= words[word] == other.words[word];
    return is_equal;
  }

  // Drops bases from the start, and adds as many A at the end.
  __device__ void drop_bases(u32 bases) {
    for (; WORDS > 1 && bases >= 32; bases -= 32) {
#pragma unroll
      for (u32 word = 0; word < WORDS; word++)
        words[word] = word + 1 < WORDS ? words[(word + 1) % WORDS] : 0;
    }
#pragma unroll
    for (u32 word = 0; word < WORDS; word++) {
      u64 next = word + 1 < WORDS ? words[(word + 1) % WORDS] : 0;
      words[word] = words[word] << 2 * bases | next >> 1 >> (63 - 2 * bases);
    }
  }

  // Clears all bases after the first k.
  __device__ void truncate(u32 k) {
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      if (k < 32 * word + 32)
        words[word] &= k > 32 * word ? ~(~0ull >> 2 * (k - 32 * word)) : 0;
  }

  __device__ Key other_strand(u32 k) const {
    Key turned;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      turned.words[word] = reverse_complement(words[WORDS - 1 - word]);
    turned.drop_bases(32 * WORDS - k);
    return turned;
  }
};

// The k-mer at a position of a batch. Breaks count as A.
template <u32 WORDS> __device__ Key<WORDS> load_kmer(const u32 *packed, u32 position, u32 k) {
  Key<WORDS> kmer;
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

// Kernels take it by value. Positions rise as the k-mers do.
struct Index {
  // An entry is each word of its k-mer as two halves, and then its count, which is never 0.
  const u32 *entries;
  // The first position of each bucket, and then `size`. A k-mer's bucket is its first bits.
  const u32 *starts;
  u32 size;
  // The low bits of the first word that play no part in the bucket.
  u32 shift;
  u32 k, forward;

  template <u32 WORDS> __device__ Key<WORDS> kmer_at(u32 position) const {
    const u32 *halves = entries + u64(position) * (2 * WORDS + 1);
    Key<WORDS> kmer;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      kmer.words[word] = u64(__ldg(halves + 2 * word + 1)) << 32 | __ldg(halves + 2 * word);
    return kmer;
  }

  template <u32 WORDS> __device__ u32 count_at(u32 position) const {
    return __ldg(entries + u64(position) * (2 * WORDS + 1) + 2 * WORDS);
  }

  // The spelling that the table would hold.
  template <u32 WORDS> __device__ Key<WORDS> counted(Key<WORDS> kmer) const {
    Key<WORDS> turned = kmer.other_strand(k);
    return !forward && turned < kmer ? turned : kmer;
  }

  // The position of a k-mer in just this spelling, or `ABSENT`.
  template <u32 WORDS> __device__ u32 find(Key<WORDS> kmer) const {
    const u32 *bounds = starts + (kmer.words[0] >> shift);
    u32 low = __ldg(bounds), high = __ldg(bounds + 1);
    while (low < high) {
      u32 middle = low + (high - low) / 2;
      Key<WORDS> found = kmer_at<WORDS>(middle);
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
