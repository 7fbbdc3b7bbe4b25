// Splitting for m up to 16.
#include "split.cuh"

constexpr u32 BLOCK_THREADS = 256;

SPLIT(split_32, BLOCK_THREADS, 6, u32)
