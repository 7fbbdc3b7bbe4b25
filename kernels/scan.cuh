// Device-wide prefix sums in one pass: warp shuffles, a block scan, and look-back across blocks.
//
// A warp holds ROWS consecutive rows. In a row, each lane holds one vector.
#pragma once
#include "look_back.cuh"

constexpr u32 THREADS = 256, ITEMS = 32;

template <class T>
__device__ void scan(const T *from, T *to, u64 count, bool exclusive, u64 *states, T *total) {
  constexpr u32 SIZE = Vector<T>::SIZE, ROWS = ITEMS / SIZE, ROW = WARP * SIZE,
                TILE = THREADS * ITEMS;
  u64 first = u64(blockIdx.x) * TILE + warp() * ROWS * ROW + lane() * SIZE;
  bool whole = u64(blockIdx.x + 1) * TILE <= count && is_aligned(from) && is_aligned(to);
  u32 left = min(count - min(first, count), u64(TILE));
  from += first, to += first;

  Vector<T> rows[ROWS];
  if (whole) {
#pragma unroll
    for (u32 row = 0; row < ROWS; row++)
      rows[row] = *reinterpret_cast<const Vector<T> *>(from + row * ROW);
  } else {
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
      u32 at = item / SIZE * ROW + item % SIZE;
      rows[item / SIZE].items[item % SIZE] = at < left ? from[at] : T(0);
    }
  }

  // 1. Sums within the warp.
  T warp_total = 0;
#pragma unroll
  for (u32 row = 0; row < ROWS; row++) {
    T sum = 0;
#pragma unroll
    for (u32 item = 0; item < SIZE; item++) {
      T before = sum;
      sum += rows[row].items[item];
      rows[row].items[item] = exclusive ? before : sum;
    }
    T inclusive = warp_scan(sum), earlier = __shfl_up_sync(ALL_LANES, inclusive, 1);
    earlier = lane() == 0 ? warp_total : warp_total + earlier;
    warp_total += __shfl_sync(ALL_LANES, inclusive, WARP - 1);
#pragma unroll
    for (u32 item = 0; item < SIZE; item++)
      rows[row].items[item] += earlier;
  }

  // 2. What the warps and blocks before add.
  T block_total, earlier_warps = scan_warps<THREADS>(warp_total, block_total);
  announce(states, block_total);
  T earlier_blocks = look_back(states, block_total), earlier = earlier_blocks + earlier_warps;
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0)
    *total = earlier_blocks + block_total;
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++)
    rows[item / SIZE].items[item % SIZE] += earlier;

  if (whole) {
#pragma unroll
    for (u32 row = 0; row < ROWS; row++)
      *reinterpret_cast<Vector<T> *>(to + row * ROW) = rows[row];
  } else {
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++)
      if (u32 at = item / SIZE * ROW + item % SIZE; at < left)
        to[at] = rows[item / SIZE].items[item % SIZE];
  }
}

#define SCAN(name, T)                                                                              \
  KERNEL __launch_bounds__(THREADS, 16 / sizeof(T))                                                \
      name(const T *from, T *to, u64 count, u32 exclusive, u64 *states, T *total) {                \
    scan(from, to, count, exclusive, states, total);                                               \
  }
