#include "scan.cuh"

SCAN(scan_u64, u64)
