// Splitting for m above 16.
#include "split.cuh"

constexpr u32 BLOCK_THREADS = 128;

SPLIT(split_64, BLOCK_THREADS, 4, u64)
