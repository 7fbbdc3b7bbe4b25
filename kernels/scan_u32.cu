#include "scan.cuh"

SCAN(scan_u32, u32)
