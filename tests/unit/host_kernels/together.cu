// Blocks that wait for each other. Launched cooperatively, in the clusters that it asks for.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void __cluster_dims__(3, 1, 1) k(int *out)
{
    __shared__ int own[128];
    extern __shared__ int dynamic[];
    cg::grid_group grid = cg::this_grid();
    cg::cluster_group cluster = cg::this_cluster();
    const int t = threadIdx.x, b = blockIdx.x, all = grid.size();
    assert(cluster.block_rank() == b % 3 && cluster.num_threads() == 3 * blockDim.x);
    assert(grid.cluster_rank() == b / 3 && grid.num_clusters() == gridDim.x / 3);
    assert(own[t] == -1 && dynamic[t] == -1);

    // A thread's own memory and its block's both outlast the other blocks' turns.
    volatile int local[] = {b, t};
    own[t] = 1000 * b + t;
    for (int round = 1; round <= 3; round++) {
        atomicAdd(out + 1, 1);
        grid.sync();
        assert(out[1] == round * all);
        cg::sync(grid);
    }
    assert(local[0] == b && local[1] == t && own[t] == 1000 * b + t);

    const int next = (b + 1) % 3, before = b - b % 3 + (b + 2) % 3;
    assert(cluster.map_shared_rank(own, next)[t] == 1000 * (b - b % 3 + next) + t);
    assert(cluster.map_shared_rank(own + t, b % 3) == own + t);
    *cluster.map_shared_rank(dynamic + t, next) = b;
    cluster.sync();
    assert(dynamic[t] == before);

    // A barrier made by hand.
    if (t == 0) {
        atomicAdd(out + 2, 1);
        while (atomicAdd(out + 2, 0) < gridDim.x) {
        }
    }
    assert(__syncthreads_count(t < b) == b);
    atomicAdd(out, 1);
}
