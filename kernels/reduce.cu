// Sum, extremes and moments in one pass. Each block leaves its totals, and one more block merges
// them. No step depends on timing, so every run gives the same bits.
#include "block.cuh"

constexpr u32 THREADS = 256, LOADS = 4;

// `Wide` is i64 or double. An integer sum is `high * 2^32 + low`, which cannot overflow before 2^32
// items. The moments are those of `(x - origin) * scale`.
template <class Wide> struct Totals {
  Wide low, high, least, most;
  double shifted, squares;

  __device__ void merge(const Totals &other) {
    low = wrapping_add(low, other.low), high += other.high;
    least = min(least, other.least), most = max(most, other.most);
    shifted += other.shifted, squares += other.squares;
  }

  __device__ Totals from_lane(u32 distance) const {
    auto fetch = [=](auto field) { return __shfl_down_sync(ALL_LANES, field, distance); };
    return {fetch(low), fetch(high), fetch(least), fetch(most), fetch(shifted), fetch(squares)};
  }

  __device__ static i64 wrapping_add(i64 a, i64 b) { return u64(a) + u64(b); }
  __device__ static double wrapping_add(double a, double b) { return a + b; }
};

__device__ void add_to_sum(Totals<i64> &totals, i64 value) {
  totals.low = u64(totals.low) + u32(value), totals.high += value >> 32;
}
__device__ void add_to_sum(Totals<double> &totals, double value) { totals.low += value; }

// Thread 0 writes the totals of all threads.
template <class Wide> __device__ void merge_block(Totals<Wide> totals, Totals<Wide> *result) {
  __shared__ Totals<Wide> of_warps[THREADS / WARP];
  for (u32 distance = WARP / 2; distance > 0; distance /= 2)
    totals.merge(totals.from_lane(distance));
  if (lane() == 0)
    of_warps[warp()] = totals;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (u32 other = 1; other < THREADS / WARP; other++)
      totals.merge(of_warps[other]);
    *result = totals;
  }
}

template <class T, class Wide>
__device__ void reduce(const T *values, u64 count, double origin, double scale,
                       Totals<Wide> *of_blocks) {
  constexpr u32 SIZE = Vector<T>::SIZE, TILE = THREADS * LOADS * SIZE;
  Totals<Wide> totals{};
  T least = values[0], most = least;
  auto add = [&](Totals<Wide> &to, T value) {
    double shifted = (double(value) - origin) * scale;
    add_to_sum(to, Wide(value));
    to.shifted += shifted, to.squares = fma(shifted, shifted, to.squares);
    least = min(least, value), most = max(most, value);
  };
  u64 tiles = is_aligned(values) ? count / TILE : 0;
  for (u64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    Vector<T> vectors[LOADS];
#pragma unroll
    for (u32 load = 0; load < LOADS; load++)
      vectors[load] =
          reinterpret_cast<const Vector<T> *>(values + tile * TILE)[load * THREADS + threadIdx.x];
    // Summing each tile apart keeps the chains of rounding short.
    Totals<Wide> of_tile{};
#pragma unroll
    for (u32 item = 0; item < LOADS * SIZE; item++)
      add(of_tile, vectors[item / SIZE].items[item % SIZE]);
    totals.merge(of_tile);
  }
  for (u64 at = tiles * TILE + thread_index(); at < count; at += thread_count())
    add(totals, values[at]);
  totals.least = least, totals.most = most;
  merge_block(totals, of_blocks + blockIdx.x);
}

template <class Wide>
__device__ void merge(const Totals<Wide> *of_blocks, u32 blocks, Totals<Wide> *result) {
  Totals<Wide> totals{0, 0, of_blocks->least, of_blocks->most, 0, 0};
  for (u32 block = threadIdx.x; block < blocks; block += THREADS)
    totals.merge(of_blocks[block]);
  merge_block(totals, result);
}

#define REDUCE(name, T, Wide)                                                                      \
  KERNEL __launch_bounds__(THREADS, 4)                                                             \
      name(const T *values, u64 count, double origin, double scale, Totals<Wide> *of_blocks) {     \
    reduce(values, count, origin, scale, of_blocks);                                               \
  }

REDUCE(reduce_u32, u32, i64)
REDUCE(reduce_i64, i64, i64)
REDUCE(reduce_f32, float, double)
REDUCE(reduce_f64, double, double)

KERNEL merge_integers(const Totals<i64> *of_blocks, u32 blocks, Totals<i64> *result) {
  merge(of_blocks, blocks, result);
}

KERNEL merge_floats(const Totals<double> *of_blocks, u32 blocks, Totals<double> *result) {
  merge(of_blocks, blocks, result);
}
