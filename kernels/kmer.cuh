// K-mers as words of 32 bases. This mirrors `src/dna/kmer.rs`.
#pragma once
#include "dna.cuh"

// Drops fewer than 32 bases from the start of some words, and adds as many A at the end.
template <u32 WORDS> __device__ void drop_bases(u64 (&words)[WORDS], u32 bases) {
#pragma unroll
  for (u32 word = 0; word + 1 < WORDS; word++)
    words[word] = words[word] << 2 * bases | words[word + 1] >> 1 >> (63 - 2 * bases);
  words[WORDS - 1] <<= 2 * bases;
}

// Bases from the high bits of the first word on, then zeros. `WORDS` is the least power of two that
// holds k bases, so with one or two words the last base lies in the last.
template <u32 WORDS> struct Kmer {
  u64 words[WORDS];

  __device__ bool operator<(const Kmer &other) const {
    bool is_less = false;
#pragma unroll
    for (u32 word = WORDS; word-- > 0;)
      is_less = words[word] == other.words[word] ? is_less : words[word] < other.words[word];
    return is_less;
  }

  __device__ bool operator==(const Kmer &other) const {
    bool is_equal = true;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      is_equal &= words[word] == other.words[word];
    return is_equal;
  }

  // Clears all bases after the first k.
  __device__ void truncate(u32 k) {
    if constexpr (WORDS <= 2) {
      words[WORDS - 1] &= ~0ull << (64 * WORDS - 2 * k);
    } else {
#pragma unroll
      for (u32 word = 0; word < WORDS; word++)
        if (k < 32 * word + 32)
          words[word] &= k > 32 * word ? ~(~0ull >> 2 * (k - 32 * word)) : 0;
    }
  }

  __device__ Kmer reverse_complement(u32 k) const {
    Kmer reverse;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      reverse.words[word] = ::reverse_complement(words[WORDS - 1 - word]);
    u32 unused = 32 * WORDS - k;
    for (; WORDS > 2 && unused >= 32; unused -= 32) {
#pragma unroll
      for (u32 word = 0; word < WORDS; word++)
        reverse.words[word] = word + 1 < WORDS ? reverse.words[(word + 1) % WORDS] : 0;
    }
    drop_bases(reverse.words, unused);
    return reverse;
  }

  // The form in which the k-mer is counted: itself if `forward`, and otherwise its canonical form,
  // the smaller of itself and its reverse complement.
  __device__ Kmer counted(u32 k, bool forward) const {
    Kmer reverse = reverse_complement(k), chosen;
    bool is_reverse = reverse < *this && !forward;
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      chosen.words[word] = is_reverse ? reverse.words[word] : words[word];
    return chosen;
  }
};
