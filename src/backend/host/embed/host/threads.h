/* Barriers, warp functions and atomics. A thread runs until it waits, so nothing here locks. */
#pragma once

inline void __syncthreads() { __ks_module.services.barrier(0); }
inline int __syncthreads_count(int vote) { return __ks_module.services.barrier(vote); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { __ks_module.services.meet(mask, 0); }
inline void __nanosleep(unsigned) { __ks_module.services.yield(); }
inline void __threadfence() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

/* The line stands for the place in the code: lanes in different branches do not meet. */
#define __activemask() (__ks_module.services.meet(0, __LINE__).lanes)

namespace __ks
{
inline size_t volume(dim3 size) { return size_t(size.x) * size.y * size.z; }
inline size_t rank_in(dim3 size, dim3 at) { return (size_t(at.z) * size.y + at.y) * size.x + at.x; }

inline dim3 cluster_size() { return bits<uint3>(__ks_module.cluster_size); }
#define __KS_BY_CLUSTER(name, whole, op)                                                           \
    inline dim3 name()                                                                             \
    {                                                                                              \
        dim3 size = cluster_size();                                                                \
        return {whole.x op size.x, whole.y op size.y, whole.z op size.z};                          \
    }
__KS_BY_CLUSTER(clusters_in_grid, gridDim, /)
__KS_BY_CLUSTER(cluster_index, blockIdx, /)
__KS_BY_CLUSTER(index_in_cluster, blockIdx, %)

inline void *map_shared(const void *address, unsigned rank)
{
    size_t blocks = volume(cluster_size());
    if (rank >= blocks)
        __KS_STOP(KS_HOST_CRASHED, "map_shared_rank: a cluster of %zu blocks has no rank %u",
                  blocks, rank);
    void *mapped = blocks == 1 ? (void *)address : __ks_module.services.map_shared(address, rank);
    if (!mapped)
        __KS_STOP(KS_HOST_CRASHED, "map_shared_rank: the address is not in the block's own shared "
                                   "memory");
    return mapped;
}

inline int lane() { return __ks_module.running % 32; }

template <class T> inline ks_host_meeting meet(unsigned mask, T value)
{
    static_assert(sizeof(T) <= 8, "a warp function takes at most 8 bytes");
    return __ks_module.services.meet(mask, bits<unsigned long long>(value));
}

/* What an absent lane gives is undefined on a GPU. In practice it is zero. */
template <class T> inline T shuffle(unsigned mask, T value, int from)
{
    ks_host_meeting met = meet(mask, value);
    return bits<T>(met.lanes >> from & 1 ? met.values[from] : 0);
}

inline unsigned lanes_with(ks_host_meeting met, unsigned long long value)
{
    unsigned found = 0;
    for (int i = 0; i < 32; i++)
        found |= unsigned(met.values[i] == value) << i;
    return found & met.lanes;
}

template <class T, class Join> inline T reduce(unsigned mask, T value, Join join)
{
    ks_host_meeting met = meet(mask, value);
    for (int i = 0; i < 32; i++)
        if (met.lanes >> i & 1 && i != lane())
            value = join(value, bits<T>(met.values[i]));
    return value;
}
} // namespace __ks

template <class T> inline T __shfl_sync(unsigned mask, T value, int from, int width = 32)
{
    return __ks::shuffle(mask, value, (__ks::lane() & -width) | (from & (width - 1)));
}

template <class T> inline T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32)
{
    int lane = __ks::lane(), from = lane - int(by % 32);
    return __ks::shuffle(mask, value, from < (lane & -width) ? lane : from);
}

template <class T> inline T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32)
{
    int lane = __ks::lane(), from = lane + int(by % 32);
    return __ks::shuffle(mask, value, from > (lane | (width - 1)) ? lane : from);
}

template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32)
{
    int lane = __ks::lane(), from = lane ^ (flip & 31);
    return __ks::shuffle(mask, value, from > (lane | (width - 1)) ? lane : from);
}

inline unsigned __ballot_sync(unsigned mask, int vote)
{
    return __ks::lanes_with(__ks::meet(mask, vote != 0), 1);
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T> inline unsigned __match_any_sync(unsigned mask, T value)
{
    return __ks::lanes_with(__ks::meet(mask, value), __ks::bits<unsigned long long>(value));
}

template <class T> inline unsigned __match_all_sync(unsigned mask, T value, int *all)
{
    ks_host_meeting met = __ks::meet(mask, value);
    *all = __ks::lanes_with(met, __ks::bits<unsigned long long>(value)) == met.lanes;
    return *all ? mask : 0;
}

inline int __uni_sync(unsigned mask, int vote)
{
    int all;
    __match_all_sync(mask, vote != 0, &all);
    return all;
}

#define __KS_REDUCE(name, result)                                                                  \
    template <class T> inline T __reduce_##name##_sync(unsigned mask, T value)                     \
    {                                                                                              \
        return __ks::reduce(mask, value, [](T a, T b) { return result; });                         \
    }

__KS_REDUCE(add, a + b)
__KS_REDUCE(min, a < b ? a : b)
__KS_REDUCE(max, a > b ? a : b)
__KS_REDUCE(and, (a & b))
__KS_REDUCE(or, a | b)
__KS_REDUCE(xor, a ^ b)

namespace __ks
{
template <class T> inline T sum(T a, T b) { return a + b; }
inline float2 sum(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float4 sum(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
} // namespace __ks

/* An update that changes nothing may be one turn of a loop that waits for another thread. */
#define __KS_ATOMIC(name, result, ...)                                                             \
    template <class T> inline T name(T *at, __VA_ARGS__)                                           \
    {                                                                                              \
        T old = *at;                                                                               \
        *at = result;                                                                              \
        static unsigned idle;                                                                      \
        if (__builtin_memcmp(at, &old, sizeof old) == 0 && ++idle % 4096 == 0)                     \
            __ks_module.services.yield();                                                          \
        return old;                                                                                \
    }
#define __KS_OPERAND(name) typename __ks::same<T>::type name
#define __KS_ATOMICS(scope)                                                                        \
    __KS_ATOMIC(atomicAdd##scope, __ks::sum(old, v), __KS_OPERAND(v))                              \
    __KS_ATOMIC(atomicSub##scope, old - v, __KS_OPERAND(v))                                        \
    __KS_ATOMIC(atomicExch##scope, v, __KS_OPERAND(v))                                             \
    __KS_ATOMIC(atomicMin##scope, v < old ? v : old, __KS_OPERAND(v))                              \
    __KS_ATOMIC(atomicMax##scope, v > old ? v : old, __KS_OPERAND(v))                              \
    __KS_ATOMIC(atomicAnd##scope, (old & v), __KS_OPERAND(v))                                      \
    __KS_ATOMIC(atomicOr##scope, old | v, __KS_OPERAND(v))                                         \
    __KS_ATOMIC(atomicXor##scope, old ^ v, __KS_OPERAND(v))                                        \
    __KS_ATOMIC(atomicInc##scope, old >= v ? 0 : old + 1, __KS_OPERAND(v))                         \
    __KS_ATOMIC(atomicDec##scope, old == 0 || old > v ? v : old - 1, __KS_OPERAND(v))              \
    __KS_ATOMIC(atomicCAS##scope, old == expected ? v : old, __KS_OPERAND(expected),               \
                __KS_OPERAND(v))

__KS_ATOMICS()
__KS_ATOMICS(_block)
__KS_ATOMICS(_system)
