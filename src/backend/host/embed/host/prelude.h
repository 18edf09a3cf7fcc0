/* What NVRTC or nvcc gives every source without an #include, for a C++ compiler and one CPU thread.
 * This comes before the job's macros. What is expanded or included after them uses only reserved
 * names, since a parameter may be called N or x. It is C++11, and for speed includes no standard
 * header unless the program is a whole one, written for nvcc. */
#pragma once
#pragma GCC system_header

#ifdef __KS_WHOLE
#include "toolkit.h"
#else
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __align__(__bytes) __attribute__((__aligned__(__bytes)))
#define __builtin_align__(__bytes) __align__(__bytes)

#ifndef NULL
#define NULL __null
#endif
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;

extern "C" {
int printf(const char *, ...);
void *malloc(size_t) noexcept;
void free(void *) noexcept;
void *memcpy(void *, const void *, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
}

#include "vectors.h"
#endif

#define __CUDACC__ 1
#define __CUDA_ARCH__ __KS_ARCH
#define __KSWEEP_HOST__ 1

#define __grid_constant__
#define __forceinline__ inline
#define __inline_hint__
#define __maxnreg__(...)
#ifndef __clang__
#define __builtin_assume(...) ((void)0)
#endif
/* These outlive the preprocessor, for backend/host/rewrite.c. */
#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#define __constant__ __constant__
#define __managed__ __managed__
#define __shared__ __shared__
#define __noinline__ __noinline__
#define __launch_bounds__ __launch_bounds__
#define __cluster_dims__ __cluster_dims__

/* A call that survives optimisation fails the build, so unused code may hold anything. */
#define __KS_CANNOT(__what) __attribute__((__error__("the host device cannot run " __what)))

#include "abi.h"

static ks_host_module __ks_module;

namespace __ks
{
template <class T> struct same {
    typedef T type;
};

template <class To, class From> inline To bits(const From &from)
{
    To to = To();
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}
} // namespace __ks

#include "functions.h"
#include "intrinsics.h"
#include "launch.h"
#include "threads.h"

#ifdef __KS_TEXTURES
#include "textures.h"
#endif
#ifdef __KS_WHOLE
#include "runtime.h"
#include "runtime_memory.h"

#include "runtime_arrays.h"
#include "runtime_calls.h"
#include "runtime_device.h"
#endif
