#include "sort.cuh"

SORT_PASS(sort_pairs, true)
