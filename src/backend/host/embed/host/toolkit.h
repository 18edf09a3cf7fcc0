/* The headers that nvcc includes before a source, as a plain C++ compiler sees them. */
#pragma once

#include <channel_descriptor.h>
#include <crt/host_config.h>
#include <cuda_runtime_api.h>
#include <driver_functions.h>
#include <library_types.h>
#include <vector_functions.h>

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>
#include <utility>

/* This one keeps its templates, such as cudaMemcpyToSymbol's, for nvcc. The guards hold back the
 * device's functions and variables, which it would bring with them. */
#define __CUDACC__ 1
#define __COMMON_FUNCTIONS_H__
#define __DEVICE_FUNCTIONS_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#include <cuda_runtime.h>

#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)

/* The prelude has its own. */
#undef __host__
#undef __device__
#undef __global__
#undef __constant__
#undef __managed__
#undef __shared__
#undef __noinline__
#undef __forceinline__
#undef __inline_hint__
#undef __grid_constant__
#undef __launch_bounds__
#undef __cluster_dims__
#undef __maxnreg__

inline float exp10(float a) { return exp10f(a); }
