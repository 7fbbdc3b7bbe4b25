#include "look_up.cuh"

LOOK_UP(look_up_8, 8)
