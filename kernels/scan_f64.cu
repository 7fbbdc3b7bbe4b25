#include "scan.cuh"

SCAN(scan_f64, double)
