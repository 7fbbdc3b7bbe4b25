#include "sort.cuh"

SORT_PASS(sort_keys, false)
