// The GPU's side of checks.h. NVRTC compiles it once for each rank.
#include "checks.h"

__device__ inline ks_u64 first_index()
{
    return blockIdx.x * (ks_u64)blockDim.x + threadIdx.x;
}

__device__ inline ks_u64 stride()
{
    return gridDim.x * (ks_u64)blockDim.x;
}

template <typename T> __device__ inline T warp_sum(T value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(~0u, value, distance);
    return value;
}

__device__ inline ks_u64 warp_max(ks_u64 value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value = max(value, __shfl_down_sync(~0u, value, distance));
    return value;
}

extern "C" __global__ void ks_poison(ks_comparison comparison)
{
#pragma unroll 1
    for (ks_u64 i = first_index(); i < comparison.count; i += stride())
        ks_check_poison(&comparison, i);
}

extern "C" __global__ void ks_compare(ks_comparison comparison, ks_difference *total)
{
    ks_difference own = {};
#pragma unroll 1
    for (ks_u64 i = first_index(); i < comparison.count + comparison.beyond; i += stride())
        ks_check_compare(&comparison, i, &own);
    ks_u64 wrong = warp_sum(own.wrong);
    ks_u64 first_from_end = warp_max(own.first_from_end);
    // Doubles that are not negative are in the order of their bits.
    ks_u64 max_error = warp_max(__double_as_longlong(own.max_error));
    double squared_error = warp_sum(own.squared_error);
    ks_u64 unchecked = warp_sum(own.unchecked);
    if (threadIdx.x % 32 == 0 && unchecked != 0)
        atomicAdd(&total->unchecked, unchecked);
    if (threadIdx.x % 32 != 0 || max_error == 0)
        return;
    atomicAdd(&total->wrong, wrong);
    atomicMax(&total->first_from_end, first_from_end);
    atomicMax((ks_u64 *)&total->max_error, max_error);
    // Before sm_60 there is no atomic sum of doubles.
#if __CUDA_ARCH__ >= 600
    atomicAdd(&total->squared_error, squared_error);
#else
    ks_u64 *sum = (ks_u64 *)&total->squared_error;
    for (ks_u64 seen = *sum, before = ~seen; seen != before;) {
        before = seen;
        seen = atomicCAS(sum, before, __double_as_longlong(ks_check_double(before) + squared_error));
    }
#endif
}

extern "C" __global__ void ks_gather(ks_gathering gathering)
{
#pragma unroll 1
    for (ks_u64 i = first_index(); i < gathering.count; i += stride())
        ks_check_gather(&gathering, i);
}

// Row y of the grid sums region y.
extern "C" __global__ void ks_checksum(ks_region_batch batch, ks_u64 *checksums)
{
    ks_region region = batch.regions[blockIdx.y];
    ks_u64 words = ks_check_word_count(region);
    ks_u64 sum = 0;
#pragma unroll 1
    for (ks_u64 i = first_index(); i < words; i += stride())
        sum += ks_check_word(region, i);
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0 && sum != 0)
        atomicAdd(&checksums[blockIdx.y], sum);
}

__device__ unsigned ks_sink;

// Reads a buffer, which brings it into the L2 cache. A large one pushes all else out.
extern "C" __global__ void ks_sweep(const uint4 *buffer, ks_u64 bytes)
{
    unsigned sum = 0;
    for (ks_u64 i = first_index(); i < bytes / sizeof(uint4); i += stride()) {
        uint4 four = buffer[i];
        sum += four.x ^ four.y ^ four.z ^ four.w;
    }
    if (sum == 0x9e3779b9) // so that the loads stay
        ks_sink = sum;
}

__device__ inline ks_u64 now_ns()
{
    ks_u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// Holds its stream until the host writes `open` to the gate, or its patience runs out.
extern "C" __global__ void ks_hold(const volatile unsigned *gate, unsigned open, ks_u64 patience_ns)
{
    for (ks_u64 start = now_ns(); *gate != open && now_ns() - start < patience_ns;) {
    }
}
