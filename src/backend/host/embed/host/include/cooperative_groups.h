/* Grids, clusters, blocks, and tiles of up to a warp. */
#pragma once

namespace cooperative_groups
{
struct thread_block {
    static void sync() { __syncthreads(); }
    static unsigned thread_rank() { return __ks_module.running; }
    static unsigned num_threads() { return __ks_module.thread_count; }
    static unsigned size() { return num_threads(); }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_index() { return blockIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

/* A group shuffles values that are too large for a warp function. */
template <class __T, class __Shuffle> __T __by_words(__T __value, __Shuffle __shuffle)
{
    unsigned long long __words[(sizeof(__T) + 7) / 8] = {};
    __builtin_memcpy(__words, &__value, sizeof __value);
    for (unsigned long long &__word : __words)
        __word = __shuffle(__word);
    __builtin_memcpy(&__value, __words, sizeof __value);
    return __value;
}

#define __KS_TILE_SHUFFLE(__name)                                                                  \
    template <class __T> static __T __name(__T __value, int __lane)                                \
    {                                                                                              \
        return __by_words(__value, [=](unsigned long long __word) {                                \
            return __##__name##_sync(__mask(), __word, __lane, __size);                            \
        });                                                                                        \
    }

template <unsigned __size, class = void> struct thread_block_tile {
    thread_block_tile() {}
    template <class __Parent> thread_block_tile(const thread_block_tile<__size, __Parent> &) {}
    static_assert(__size <= 32, "the host device cannot run tiles larger than a warp");
    static unsigned __first() { return __ks_module.running % 32 / __size * __size; }
    static unsigned __mask() { return ~0u >> (32 - __size) << __first(); }

    static void sync() { __syncwarp(__mask()); }
    static unsigned thread_rank() { return __ks_module.running % __size; }
    static constexpr unsigned num_threads() { return __size; }
    static constexpr unsigned size() { return __size; }
    static unsigned meta_group_rank() { return __ks_module.running / __size; }
    static unsigned meta_group_size() { return (__ks_module.thread_count + __size - 1) / __size; }
    static unsigned ballot(int __vote) { return __ballot_sync(__mask(), __vote) >> __first(); }
    static int any(int __vote) { return __any_sync(__mask(), __vote); }
    static int all(int __vote) { return __all_sync(__mask(), __vote); }
    __KS_TILE_SHUFFLE(shfl)
    __KS_TILE_SHUFFLE(shfl_up)
    __KS_TILE_SHUFFLE(shfl_down)
    __KS_TILE_SHUFFLE(shfl_xor)
};

struct coalesced_group {
    unsigned __lanes;
    void sync() const { __syncwarp(__lanes); }
    unsigned num_threads() const { return __popc(__lanes); }
    unsigned size() const { return num_threads(); }
    unsigned thread_rank() const { return __popc(__lanes & ~(~0u << __ks::lane())); }
    int any(int __vote) const { return __any_sync(__lanes, __vote); }
    int all(int __vote) const { return __all_sync(__lanes, __vote); }
    template <class __T> __T shfl(__T __value, unsigned __rank) const
    {
        unsigned __rest = __lanes;
        for (__rank %= size(); __rank; __rank--)
            __rest &= __rest - 1;
        return __by_words(__value, [=](unsigned long long __word) {
            return __shfl_sync(__lanes, __word, __ffs(__rest) - 1);
        });
    }
    template <class __T> __T shfl_up(__T __value, unsigned __by) const
    {
        return shfl(__value, thread_rank() - (thread_rank() >= __by ? __by : 0));
    }
    template <class __T> __T shfl_down(__T __value, unsigned __by) const
    {
        return shfl(__value, thread_rank() + (thread_rank() + __by < size() ? __by : 0));
    }
};

/* As for __activemask, the caller's line stands for its place in the code. */
inline coalesced_group coalesced_threads(unsigned __line = __builtin_LINE())
{
    return {__ks_module.services.meet(0, __line).lanes};
}

struct grid_group {
    static bool is_valid() { return __ks_module.is_cooperative; }
    static void sync()
    {
        if (!is_valid())
            __KS_STOP(KS_HOST_CRASHED, "a barrier for the whole grid needs a cooperative launch");
        __ks_module.services.gather(1);
    }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
    static dim3 block_index() { return blockIdx; }
    static dim3 dim_clusters() { return __ks::clusters_in_grid(); }
    static dim3 cluster_index() { return __ks::cluster_index(); }
    static size_t num_clusters() { return __ks::volume(dim_clusters()); }
    static size_t cluster_rank() { return __ks::rank_in(dim_clusters(), cluster_index()); }
    static size_t num_blocks() { return __ks::volume(gridDim); }
    static size_t block_rank() { return __ks::rank_in(gridDim, blockIdx); }
    static size_t thread_rank()
    {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static size_t num_threads() { return num_blocks() * thread_block::size(); }
    static size_t size() { return num_threads(); }
};

struct cluster_group {
    struct arrival_token {
    };
    static void sync() { __ks_module.services.gather(0); }
    /* To wait until all are waiting is to wait until all have arrived, and a little longer. */
    static arrival_token barrier_arrive() { return {}; }
    static void barrier_wait(arrival_token && = {}) { sync(); }
    static dim3 dim_blocks() { return __ks::cluster_size(); }
    static dim3 block_index() { return __ks::index_in_cluster(); }
    static unsigned num_blocks() { return __ks::volume(dim_blocks()); }
    static unsigned block_rank() { return __ks::rank_in(dim_blocks(), block_index()); }
    static unsigned thread_rank()
    {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static unsigned num_threads() { return num_blocks() * thread_block::size(); }
    static unsigned size() { return num_threads(); }
    template <class __T> static __T *map_shared_rank(__T *__address, int __rank)
    {
        return (__T *)__ks::map_shared((const void *)__address, __rank);
    }
};

/* A block, or a tile whose size is known only as the kernel runs. */
struct thread_group {
    unsigned __tile; /* 0 for a block */
    explicit thread_group(unsigned __size) : __tile(__size) {}
    thread_group(const thread_block &) : __tile(0) {}
    template <unsigned __size, class __Parent>
    thread_group(const thread_block_tile<__size, __Parent> &) : __tile(__size)
    {
    }
    unsigned num_threads() const { return __tile ? __tile : thread_block::size(); }
    unsigned size() const { return num_threads(); }
    unsigned thread_rank() const { return __ks_module.running % size(); }
    void sync() const
    {
        if (__tile)
            __syncwarp(~0u >> (32 - __tile) << (__ks::lane() & -__tile));
        else
            __syncthreads();
    }
};

inline thread_group tiled_partition(const thread_group &, unsigned __size)
{
    if (__size == 0 || __size > 32 || (__size & (__size - 1)))
        __KS_STOP(KS_HOST_CRASHED, "a tile of %u threads is not a power of two up to 32", __size);
    return thread_group(__size);
}

inline cluster_group this_cluster() { return {}; }
inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
template <unsigned __size> thread_block_tile<__size> tiled_partition(const thread_group &)
{
    return {};
}
template <class __Group> void sync(const __Group &__group) { __group.sync(); }

#define __KS_GROUP_OPERATOR(__name, __result)                                                      \
    template <class __T> struct __name {                                                           \
        __T operator()(__T __a, __T __b) const { return __result; }                                \
    };
__KS_GROUP_OPERATOR(plus, __a + __b)
__KS_GROUP_OPERATOR(less, __b < __a ? __b : __a)
__KS_GROUP_OPERATOR(greater, __a < __b ? __b : __a)
__KS_GROUP_OPERATOR(bit_and, (__a & __b))
__KS_GROUP_OPERATOR(bit_or, __a | __b)
__KS_GROUP_OPERATOR(bit_xor, __a ^ __b)

template <class __Tile, class __T, class __Join>
__T reduce(const __Tile &__tile, __T __value, __Join __join)
{
    for (unsigned __flip = __tile.size() / 2; __flip; __flip /= 2)
        __value = __join(__value, __tile.shfl_xor(__value, __flip));
    return __value;
}

template <class __Tile, class __T, class __Join = plus<__T>>
__T inclusive_scan(const __Tile &__tile, __T __value, __Join __join = {})
{
    for (unsigned __by = 1; __by < __tile.size(); __by *= 2) {
        __T __before = __tile.shfl_up(__value, __by);
        if (__tile.thread_rank() >= __by)
            __value = __join(__value, __before);
    }
    return __value;
}

template <class __Tile, class __T, class __Join = plus<__T>>
__T exclusive_scan(const __Tile &__tile, __T __value, __Join __join = {})
{
    __T __before = __tile.shfl_up(inclusive_scan(__tile, __value, __join), 1);
    return __tile.thread_rank() ? __before : __T();
}
} // namespace cooperative_groups
