// Counting for k up to 32.
#include "count.cuh"

COUNT(1)
