// CUDA's keywords, types and built-in functions, for a host compiler.
#pragma once
#include "threads.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
// The scheduler swaps these in and out with their block.
#define __shared__ static

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

namespace stand_in {

template <class To, class From> To same_bits(From from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

inline unsigned lane() { return threadIdx.x % 32; }

template <class T> T shuffle(unsigned mask, T value, unsigned source_lane) {
  uint64_t bits = same_bits<uint64_t>(value);
  return same_bits<T>(hand_over(join_warp(Collective::SHUFFLE, mask, bits, source_lane)));
}

// Threads switch only in collectives, so any update is atomic.
template <class T> T replace(T *address, T value) {
  T old = *address;
  *address = value;
  return old;
}

// Keeps an argument out of template deduction, so that it converts as it does for an overload.
template <class T> using Same = typename std::remove_cv<T>::type;

} // namespace stand_in

// Barriers and collectives.

inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return stand_in::hand_over(stand_in::join_block(vote != 0, line));
}
inline void __syncthreads(int line = __builtin_LINE()) { __syncthreads_count(0, line); }
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote, line) != 0;
}
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(!vote, line) == 0;
}
inline void __syncwarp(unsigned mask = ~0u) {
  stand_in::hand_over(stand_in::join_warp(stand_in::Collective::SYNC, mask, 0, 0));
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return stand_in::hand_over(stand_in::join_warp(stand_in::Collective::BALLOT, mask, vote != 0, 0));
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class T> unsigned __match_any_sync(unsigned mask, T value) {
  uint64_t bits = stand_in::same_bits<uint64_t>(value);
  return stand_in::hand_over(stand_in::join_warp(stand_in::Collective::MATCH, mask, bits, 0));
}
template <class T> auto __shfl_sync(unsigned mask, T value, unsigned source, unsigned width = 32) {
  return stand_in::shuffle(mask, +value, (stand_in::lane() & -width) | (source & (width - 1)));
}
template <class T> auto __shfl_up_sync(unsigned mask, T value, unsigned by, unsigned width = 32) {
  unsigned lane = stand_in::lane();
  return stand_in::shuffle(mask, +value, (lane & (width - 1)) >= by % 32 ? lane - by % 32 : lane);
}
template <class T> auto __shfl_down_sync(unsigned mask, T value, unsigned by, unsigned width = 32) {
  unsigned lane = stand_in::lane();
  unsigned source = lane + by % 32;
  return stand_in::shuffle(mask, +value, source <= (lane | (width - 1)) ? source : lane);
}
template <class T> auto __shfl_xor_sync(unsigned mask, T value, unsigned by, unsigned width = 32) {
  unsigned lane = stand_in::lane();
  unsigned source = lane ^ by % 32;
  return stand_in::shuffle(mask, +value, source <= (lane | (width - 1)) ? source : lane);
}
inline void __nanosleep(unsigned) { stand_in::hand_over(stand_in::fall_asleep()); }
inline void __threadfence() {}
inline void __threadfence_block() {}

// Arithmetic.

template <class A, class B> auto min(A a, B b) {
  using T = decltype(a + b);
  if constexpr (std::is_floating_point_v<T>)
    return T(fmin(a, b));
  else
    return T(a) < T(b) ? T(a) : T(b);
}
template <class A, class B> auto max(A a, B b) {
  using T = decltype(a + b);
  if constexpr (std::is_floating_point_v<T>)
    return T(fmax(a, b));
  else
    return T(a) > T(b) ? T(a) : T(b);
}
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(uint64_t a, uint64_t b) { return __uint128_t(a) * b >> 64; }
inline long long __double_as_longlong(double value) {
  return stand_in::same_bits<long long>(value);
}
inline double __longlong_as_double(long long bits) { return stand_in::same_bits<double>(bits); }

// Bits and bytes.

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(uint64_t bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline unsigned long long __brevll(uint64_t bits) {
  bits = (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
  bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
  bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0f) | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
  return __builtin_bswap64(bits);
}
inline unsigned __brev(unsigned bits) { return __brevll(bits) >> 32; }
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) >> min(shift, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  uint64_t bytes = uint64_t(high) << 32 | low;
  auto chosen = [=](unsigned at) {
    return unsigned(bytes >> 8 * (selectors >> 4 * at & 7) & 0xff) << 8 * at;
  };
  return chosen(0) | chosen(1) | chosen(2) | chosen(3);
}

// Each byte of the result is all ones where the comparison of those bytes holds.
#define COMPARE_BYTES(name, comparison)                                                            \
  inline unsigned name(unsigned a, unsigned b) {                                                   \
    typedef unsigned char Bytes __attribute__((vector_size(4)));                                   \
    return unsigned(Bytes(a) comparison Bytes(b));                                                 \
  }
COMPARE_BYTES(__vcmpeq4, ==)
COMPARE_BYTES(__vcmpne4, !=)
COMPARE_BYTES(__vcmpltu4, <)
COMPARE_BYTES(__vcmpleu4, <=)
COMPARE_BYTES(__vcmpgtu4, >)
COMPARE_BYTES(__vcmpgeu4, >=)
#undef COMPARE_BYTES

// Memory.

template <class T> T __ldg(const T *address) { return *address; }
template <class T> void __stwb(T *address, stand_in::Same<T> value) { *address = value; }

#define ATOMIC(name, updated)                                                                      \
  template <class T> T name(T *address, stand_in::Same<T> value) {                                 \
    return stand_in::replace<T>(address, updated);                                                 \
  }
ATOMIC(atomicAdd, *address + value)
ATOMIC(atomicSub, *address - value)
ATOMIC(atomicAnd, value &*address)
ATOMIC(atomicOr, *address | value)
ATOMIC(atomicXor, *address ^ value)
ATOMIC(atomicMin, min(*address, value))
ATOMIC(atomicMax, max(*address, value))
ATOMIC(atomicExch, value)
#undef ATOMIC
template <class T> T atomicCAS(T *address, stand_in::Same<T> expected, stand_in::Same<T> value) {
  return stand_in::replace<T>(address, *address == expected ? value : *address);
}

// `asm volatile("prefetch...")` changes no result and is dropped. Other PTX does not compile.
#define asm
#define volatile(...)                                                                              \
  static_assert(__builtin_strncmp(#__VA_ARGS__, "\"prefetch", 9) == 0, "PTX cannot run on the "    \
                                                                       "host")
