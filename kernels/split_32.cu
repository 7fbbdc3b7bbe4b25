// Splitting for m up to 16.
#include "split.cuh"

SPLIT(split_32, 256, 6, u32)
