// CUB's times for the lines of `primitives.rs`, taken in the same way.
//
//   nvcc -O3 -std=c++17 -arch=native benches/cub.cu -o cub && ./cub
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cub/cub.cuh>
#include <string>
#include <vector>

#include "../kernels/record.cuh"

#include "../kernels/random.cuh"

constexpr int ITEMS = 1 << 28, MOST = 900 << 20, RUNS = 9;

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

template <class T> T *allocate(size_t count) {
  T *items;
  check(cudaMalloc(&items, count * sizeof(T)));
  return items;
}

__global__ void fill_keys(u64 *keys) { keys[thread_index()] = mix(thread_index()) >> 2; }

__global__ void fill_singles(float *singles) {
  singles[thread_index()] = float(mix(thread_index()) >> 40) / (1 << 24);
}

__global__ void fill_normal(Vector<double> *pairs) {
  pairs[thread_index()] = random_pair(NORMAL, 42, thread_index());
}

// `work` takes CUB's scratch memory and its size. `prepare` is not timed.
template <class Prepare, class Work>
void time(const std::string &name, Prepare prepare, Work work) {
  size_t size = 0;
  check(work(nullptr, size));
  char *scratch = allocate<char>(size);
  std::vector<double> times;
  for (int run = 0; run <= RUNS; run++) {
    prepare();
    check(cudaDeviceSynchronize());
    auto started = std::chrono::steady_clock::now();
    check(work(scratch, size));
    check(cudaDeviceSynchronize());
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  }
  std::sort(times.begin() + 1, times.end());
  printf("%s\t%.3f\n", name.c_str(), 1e3 * times[1 + RUNS / 2]);
  check(cudaFree(scratch));
}

template <class T> void time_scan(const char *name, void *from, void *to) {
  time(
      name, [] {},
      [=](void *scratch, size_t &size) {
        return cub::DeviceScan::InclusiveSum(scratch, size, (T *)from, (T *)to, ITEMS);
      });
}

template <class T> void time_sum(const char *name, void *from, void *to) {
  time(
      name, [] {},
      [=](void *scratch, size_t &size) {
        return cub::DeviceReduce::Sum(scratch, size, (T *)from, (T *)to, ITEMS);
      });
}

int main() {
  u64 *from = allocate<u64>(MOST), *to = allocate<u64>(MOST);
  u32 *values = allocate<u32>(2 * size_t(ITEMS));
  printf("CUB %d\tms\n", CUB_VERSION);

  auto keys = [=] { fill_keys<<<ITEMS / 256, 256>>>(from); };
  keys();
  time_scan<u32>("scan u32", from, to);
  time_scan<u64>("scan i64", from, to);
  time_sum<i64>("sum i64", from, to);
  time("sort 62 bits", keys, [=](void *scratch, size_t &size) {
    cub::DoubleBuffer<u64> both(from, to);
    return cub::DeviceRadixSort::SortKeys(scratch, size, both, ITEMS, 0, 62);
  });
  time("sort 62 bits with u32", keys, [=](void *scratch, size_t &size) {
    cub::DoubleBuffer<u64> both(from, to);
    cub::DoubleBuffer<u32> both_values(values, values + ITEMS);
    return cub::DeviceRadixSort::SortPairs(scratch, size, both, both_values, ITEMS, 0, 62);
  });

  fill_singles<<<ITEMS / 256, 256>>>((float *)from);
  time_sum<float>("sum f32", from, to);

  auto normal = [=] { fill_normal<<<MOST / 512, 256>>>((Vector<double> *)from); };
  normal();
  time_scan<double>("scan f64", from, to);
  time_sum<double>("sum f64", from, to);
  for (int count : {100 << 20, MOST})
    time("sort " + std::to_string(count >> 20) + " Mi doubles", normal,
         [=](void *scratch, size_t &size) {
           cub::DoubleBuffer<double> both((double *)from, (double *)to);
           return cub::DeviceRadixSort::SortKeys(scratch, size, both, count);
         });
}
