// What all kernels share: indices, loads, and sums and scans across a warp and a block.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL extern "C" __global__ void

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;
// The threads of a block, in a kernel that has a thread for each item.
constexpr u32 EACH_THREADS = 256;

__device__ inline u32 lane() { return threadIdx.x % WARP; }
__device__ inline u32 warp() { return threadIdx.x / WARP; }
__device__ inline u64 thread_index() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline u64 thread_count() { return u64(gridDim.x) * blockDim.x; }

// Every lane gets the sum of all lanes.
template <class T> __device__ T warp_sum(T value) {
#pragma unroll
  for (u32 distance = WARP / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

// Every lane gets the sum of itself and the lanes before it.
template <class T> __device__ T warp_scan(T value) {
#pragma unroll
  for (u32 distance = 1; distance < WARP; distance *= 2) {
    T before = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane() >= distance)
      value += before;
  }
  return value;
}

// Given each warp's sum in its last lane, every thread gets the sum of the warps before its own,
// and the block's total. Two calls need a barrier between them.
template <u32 THREADS, class T> __device__ T scan_warps(T warp_total, T &total) {
  // Aligned, so that a wide load of these takes in no other variable.
  __shared__ __align__(16) T totals[THREADS / WARP];
  if (lane() == WARP - 1)
    totals[warp()] = warp_total;
  __syncthreads();
  T before = 0;
  total = 0;
#pragma unroll
  for (u32 other = 0; other < THREADS / WARP; other++) {
    if (other == warp())
      before = total;
    total += totals[other];
  }
  return before;
}

// Every thread gets the sum of the integers of the threads before it, and the block's total.
template <u32 THREADS, class T> __device__ T block_scan(T value, T &total) {
  T inclusive = warp_scan(value);
  return scan_warps<THREADS>(inclusive, total) + inclusive - value;
}

// A place in a list for each thread that calls.
__device__ inline u32 take_place(u32 *length) { return atomicAdd(length, 1u); }

// What one instruction loads or stores.
template <class T> struct alignas(16) Vector {
  static constexpr u32 SIZE = 16 / sizeof(T);
  T items[SIZE];
};

__device__ inline bool is_aligned(const void *address) { return u64(address) % 16 == 0; }

// Starts to bring an address into the L2 cache.
__device__ inline void prefetch(const void *address) {
  asm volatile("prefetch.L2 [%0];" ::"l"(address));
}

// Spreads the items over the grid, with several loads in flight for each thread.
template <class T, class Visit>
__device__ void for_each_item(const T *items, u64 count, Visit visit) {
  constexpr u32 LOADS = 4;
  for (u64 first = thread_index(); first < count; first += LOADS * thread_count()) {
    T loaded[LOADS];
#pragma unroll
    for (u32 load = 0; load < LOADS; load++)
      loaded[load] = items[min(first + load * thread_count(), count - 1)];
#pragma unroll
    for (u32 load = 0; load < LOADS; load++)
      if (first + load * thread_count() < count)
        visit(loaded[load]);
  }
}

// The first index below `count` that fails a test, given that all later ones fail it too.
template <class Test> __device__ u32 partition_point(u32 count, Test test) {
  u32 low = 0, high = count;
  while (low < high) {
    u32 middle = low + (high - low) / 2;
    if (test(middle))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}
