// Splitting for m above 16.
#include "split.cuh"

SPLIT(split_64, 128, 4, u64)
