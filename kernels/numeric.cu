// Random values, normal densities, and the histogram behind an ECDF.
#include "block.cuh"
#include "random.cuh"

// Values `2 * first_pair` and on of a stream.
KERNEL draw_pairs(u32 distribution, u64 seed, u64 first_pair, u64 count, double *values) {
  u64 at = 2 * thread_index();
  if (at >= count)
    return;
  Vector<double> pair = random_pair(distribution, seed, first_pair + thread_index());
  values[at] = pair.items[0];
  if (at + 1 < count)
    values[at + 1] = pair.items[1];
}

// A thread takes two vectors. `log_peak` is the logarithm of the density at `mu`.
KERNEL normal_densities(const double *values, double *results, u64 count, double mu,
                        double precision, double log_peak) {
  auto density = [=](double value) {
    double z = (value - mu) * precision;
    return exp(fma(-0.5 * z, z, log_peak));
  };
  u64 tile = 4 * u64(blockIdx.x) * blockDim.x, end = tile + 4 * blockDim.x;
  if (end > count || !is_aligned(values) || !is_aligned(results)) {
    for (u64 at = tile + threadIdx.x; at < min(end, count); at += blockDim.x)
      results[at] = density(values[at]);
    return;
  }
  auto from = reinterpret_cast<const Vector<double> *>(values + tile) + threadIdx.x;
  auto to = reinterpret_cast<Vector<double> *>(results + tile) + threadIdx.x;
  Vector<double> first = from[0], second = from[blockDim.x];
  to[0] = {density(first.items[0]), density(first.items[1])};
  to[blockDim.x] = {density(second.items[0]), density(second.items[1])};
}

// Counts each value at the first grid point that is no smaller. `scale` is points for each unit.
KERNEL count_on_grid(const double *values, u64 count, const double *grid, u32 points, double scale,
                     u64 *counts) {
  // The first points are counted in shared memory, and any others directly.
  constexpr u32 SHARED = 4096;
  __shared__ u32 own[SHARED];
  for (u32 point = threadIdx.x; point < SHARED; point += blockDim.x)
    own[point] = 0;
  __syncthreads();
  double lowest = grid[0];
  for_each_item(values, count, [&](double value) {
    u32 point = u32(fmin((value - lowest) * scale + 1, double(points - 1)));
    if (value > grid[point] || value <= grid[point - 1])
      point = partition_point(points, [&](u32 at) { return grid[at] < value; });
    if (point < SHARED)
      atomicAdd(&own[point], 1u);
    else
      atomicAdd(&counts[point], 1ull);
  });
  __syncthreads();
  for (u32 point = threadIdx.x; point < min(points, SHARED); point += blockDim.x)
    atomicAdd(&counts[point], u64(own[point]));
}
