/* What NVRTC gives every source without an #include, for a C++ compiler and one CPU thread.
 * This comes before the job's macros. What is expanded or included after them uses only reserved
 * names, since a parameter may be called N or x. It is C++11, and for speed includes no standard
 * header. */
#pragma once
#pragma GCC system_header

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __KSWEEP_HOST__ 1

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __maxnreg__(...)
#define __align__(__bytes) __attribute__((__aligned__(__bytes)))
#define __builtin_align__(__bytes) __align__(__bytes)
#ifndef __clang__
#define __builtin_assume(...) ((void)0)
#endif
/* These two outlive the preprocessor, for backend/host/rewrite.c. */
#define __shared__ __shared__
#define __launch_bounds__ __launch_bounds__

/* A call that survives optimisation fails the build, so unused code may hold anything. */
#define __KS_CANNOT(__what) __attribute__((__error__("the host device cannot run " __what)))

#ifndef NULL
#define NULL __null
#endif
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

extern "C" {
int printf(const char *, ...);
void *malloc(size_t) noexcept;
void free(void *) noexcept;
void *memcpy(void *, const void *, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
}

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

#include "vectors.h"

#include "functions.h"
#include "intrinsics.h"
#include "launch.h"
#include "threads.h"
