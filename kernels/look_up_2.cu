#include "look_up.cuh"

LOOK_UP(look_up_2, 2)
