/* Blocks and tiles of up to a warp. */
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

#define __KS_TILE_SHUFFLE(__name)                                                                  \
    template <class __T> static __T __name(__T __value, int __lane)                                \
    {                                                                                              \
        return __##__name##_sync(__mask(), __value, __lane, __size);                               \
    }

template <unsigned __size, class = void> struct thread_block_tile {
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

struct grid_group {
    static void sync() __KS_CANNOT("barriers across blocks");
    static size_t num_blocks() { return size_t(gridDim.x) * gridDim.y * gridDim.z; }
    static size_t block_rank()
    {
        return (size_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static size_t thread_rank()
    {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static size_t num_threads() { return num_blocks() * thread_block::size(); }
    static size_t size() { return num_threads(); }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
template <unsigned __size> thread_block_tile<__size> tiled_partition(const thread_block &)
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
} // namespace cooperative_groups
