// Headers that kernels commonly include.
#include <assert.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_runtime.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <math_constants.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <cuda/std/array>
#include <cuda/std/cmath>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/type_traits>

static_assert(cuda::std::is_same<cuda::std::uint8_t, uint8_t>::value, "");

__global__ void k(int *out)
{
    cuda::std::array<float, 2> values = {FLT_MAX, INFINITY};
    assert(std::move(values[0]) == cuda::std::numeric_limits<float>::max());
    assert(values[1] == CUDART_INF_F && cuda::std::sqrt(4.0f) == 2 && INT_MAX == INT32_MAX);
    assert(std::clamp(uint(7), 1u, std::max(2u, 3u)) == 3 && isnan(NAN));
    assert(*new (&values[0]) float(3) == 3);

    namespace cg = cooperative_groups;
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    const int t = threadIdx.x;
    assert(cg::reduce(tile, t, cg::plus<int>()) == t / 8 * 64 + 28 && tile.shfl(t, 7) == (t | 7));
    assert(tile.ballot(t % 2) == 0xaa && tile.meta_group_rank() == t / 8);
    assert(cg::this_grid().thread_rank() == blockIdx.x * block.size() + t);
    assert(tile.shfl_xor(make_int4(0, 0, 0, t), 1).w == (t ^ 1));
    assert(cg::inclusive_scan(tile, 1) == t % 8 + 1 && cg::exclusive_scan(tile, 2) == t % 8 * 2);
    assert(cg::tiled_partition(block, 4).thread_rank() == t % 4);
    if (t % 4 == 1) {
        cg::coalesced_group some = cg::coalesced_threads();
        assert(some.size() == 8 && some.thread_rank() == t % 32 / 4);
        assert(some.shfl(t, 2) == t / 32 * 32 + 9);
    }
    cg::sync(block);

    if (out[1])
        printf("%d\n", out[1]);
    atomicAdd(out, 1);
}
