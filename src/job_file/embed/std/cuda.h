// Stands in for <cuda.h> under NVRTC. A kernel cannot call the Driver API, but may count on what
// its header brings along.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
