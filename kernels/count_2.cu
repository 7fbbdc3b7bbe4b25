// Counting for k from 33 to 64.
#include "count.cuh"

COUNT(2)
