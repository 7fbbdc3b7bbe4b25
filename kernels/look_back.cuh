// The pass across blocks that turns block scans into a device-wide scan: decoupled look-back.
//
// Each block publishes its own sum at once, and the sum up to itself when it knows it. A block adds
// up its predecessors' sums back to the nearest complete one. Blocks start in the order of their
// index, so every block that is waited for is running or done.
#pragma once
#include "block.cuh"

// A block's state is one 64-bit word for each 32 bits of the sum: `status << 32 | bits`. A word is
// written whole, so no fence is needed. The host zeroes the states before each launch.
enum Status : u32 { EMPTY = 0, OWN_SUM = 1, COMPLETE = 2 };

__device__ inline u64 to_bits(u32 sum) { return sum; }
__device__ inline u64 to_bits(u64 sum) { return sum; }
__device__ inline u64 to_bits(double sum) { return __double_as_longlong(sum); }
template <class T> __device__ T from_bits(u64 bits) { return T(bits); }
template <> __device__ inline double from_bits(u64 bits) { return __longlong_as_double(bits); }

template <class T> struct States {
  static constexpr u32 WORDS = sizeof(T) / 4;
  // Each state has a 32-byte sector to itself, so that reading one does not delay writing the next.
  static constexpr u32 STRIDE = 4;
  volatile u64 *words;

  __device__ void publish(u32 block, Status status, T sum) {
#pragma unroll
    for (u32 word = 0; word < WORDS; word++)
      words[u64(block) * STRIDE + word] = u64(status) << 32 | u32(to_bits(sum) >> 32 * word);
  }

  // A sum that is half rewritten reads as EMPTY.
  __device__ u32 read(u32 block, T &sum) {
    u64 first = words[u64(block) * STRIDE], last = first;
    if (WORDS == 2)
      last = words[u64(block) * STRIDE + 1];
    sum = from_bits<T>(last << 32 | u32(first));
    return first >> 32 == last >> 32 ? u32(first >> 32) : u32(EMPTY);
  }
};

// Comes before `look_back`. The earlier it does, the less later blocks wait.
template <class T> __device__ void announce(u64 *words, T own_sum) {
  if (threadIdx.x == 0)
    States<T>{words}.publish(blockIdx.x, OWN_SUM, own_sum);
}

// Every thread gets the sum of the blocks before its own. It contains a barrier.
template <class T> __device__ T look_back(u64 *words, T own_sum) {
  // Pauses, in nanoseconds. Reading states too eagerly delays the very writes that are waited for.
  constexpr u32 FIRST_PAUSE = 400, LATER_PAUSE = 200;
  __shared__ T result;
  States<T> states{words};
  if (warp() == 0) {
    __nanosleep(FIRST_PAUSE);
    T before = 0;
    u32 completes = 0;
    for (int block = int(blockIdx.x) - 1 - int(lane()); completes == 0; block -= WARP) {
      T sum = 0;
      u32 status = COMPLETE;
      while (block >= 0 && (status = states.read(block, sum)) == EMPTY)
        __nanosleep(LATER_PAUSE);
      completes = __ballot_sync(ALL_LANES, status == COMPLETE);
      if (completes == 0 || lane() < u32(__ffs(completes)))
        before += sum;
    }
    before = warp_sum(before);
    if (lane() == 0) {
      states.publish(blockIdx.x, COMPLETE, before + own_sum);
      result = before;
    }
  }
  __syncthreads();
  return result;
}
