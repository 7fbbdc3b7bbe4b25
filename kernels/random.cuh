// Philox 4x32-10 and its transforms. These mirror `src/numeric/random.rs` operation by operation,
// and are built without fused multiply-adds, so that both devices give the same bits.
#pragma once
#include "block.cuh"

enum Distribution : u32 { UNIFORM, NORMAL, LOGNORMAL };

// Two numbers between 0 and 1, both excluded.
__device__ inline Vector<double> uniform_pair(u64 seed, u64 pair) {
  u32 a = u32(pair), b = u32(pair >> 32), c = 0, d = 0, low = u32(seed), high = u32(seed >> 32);
#pragma unroll
  for (u32 round = 0; round < 10; round++, low += 0x9E3779B9u, high += 0xBB67AE85u) {
    u64 first = u64(a) * 0xD2511F53u, second = u64(c) * 0xCD9E8D57u;
    a = u32(second >> 32) ^ b ^ low, b = u32(second);
    c = u32(first >> 32) ^ d ^ high, d = u32(first);
  }
  auto unit = [](u32 high, u32 low) {
    return (double((u64(high) << 32 | low) >> 12) + 0.5) * 0x1p-52;
  };
  return {unit(a, b), unit(c, d)};
}

// `1 + x * factor(1) * (1 + x * factor(2) * (...))`
template <int TERMS, class Factor> __device__ double series(double x, Factor factor) {
  double sum = 1;
#pragma unroll
  for (int term = TERMS; term > 0; term--)
    sum = 1 + x * factor(double(term)) * sum;
  return sum;
}

__device__ inline double series_log(double x) {
  i64 bits = __double_as_longlong(x), exponent = (bits - 0x3FE6A09E667F3BCDll) >> 52;
  double near_one = __longlong_as_double(bits - exponent * (1ll << 52));
  double s = (near_one - 1) / (near_one + 1);
  double sum = series<10>(s * s, [](double n) { return (2 * n - 1) / (2 * n + 1); });
  return double(int(exponent)) * 0.693147180559945309 + 2 * s * sum;
}

__device__ inline double series_exp(double x) {
  double power = series<13>(x / 32, [](double n) { return 1 / n; });
#pragma unroll
  for (u32 doubling = 0; doubling < 5; doubling++)
    power *= power;
  return power;
}

__device__ inline Vector<double> random_pair(u32 distribution, u64 seed, u64 pair) {
  Vector<double> uniform = uniform_pair(seed, pair);
  if (distribution == UNIFORM)
    return uniform;
  // Box and Muller's method, from a quarter of the angle.
  double radius = sqrt(-2 * series_log(uniform.items[0]));
  double angle = (uniform.items[1] - 0.5) * 1.57079632679489662, square = angle * angle;
  double x = series<8>(square, [](double n) { return -1 / (2 * n * (2 * n - 1)); });
  double y = angle * series<8>(square, [](double n) { return -1 / (2 * n * (2 * n + 1)); });
  double twice_x = x * x - y * y, twice_y = 2 * x * y;
  x = radius * (twice_x * twice_x - twice_y * twice_y), y = radius * (2 * twice_x * twice_y);
  if (distribution == NORMAL)
    return {x, y};
  return {series_exp(x), series_exp(y)};
}
