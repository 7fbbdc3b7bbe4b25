// K-mers and the records that hold them. These mirror `src/count/record.rs`.
#pragma once
#include "dna.cuh"

constexpr u32 LENGTH_BITS = 6, GROUP_BITS = 26;

// A super-k-mer or a part of one, from the high bits of the first word on. The last 32 bits are the
// tag: `group << LENGTH_BITS | k-mers`. With 0 k-mers there, the record is one k-mer, and the 32
// bits before the tag are its weight.
template <u32 WORDS> struct alignas(16) Record { u64 words[2 * WORDS]; };

// A k-mer and its count, without padding. Each 64-bit word of the k-mer is two 32-bit words, the
// low one first.
template <u32 WORDS> struct Entry { u32 kmer[2 * WORDS], count; };

// The output of SplitMix64 for a state.
__device__ inline u64 mix(u64 state) {
  u64 bits = state + 0x9E3779B97F4A7C15ull;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
  return bits ^ bits >> 31;
}

__device__ inline u32 tag_of(u64 hash, u32 kmers) {
  return u32(hash >> (64 - GROUP_BITS)) << LENGTH_BITS | kmers;
}
