// c = a b for row-major matrices: a is rows x depth, and b is depth x columns.
//
// Rows and columns are each split four ways: blocks, a thread's repeats across its block's tile,
// threads, and a thread's adjacent elements. The depth is split three ways: stages in shared
// memory, steps within a stage, and an unrolled run.

constexpr int rows = ROWS, columns = COLUMNS, depth = DEPTH;

constexpr int threads_x = block_size_x, repeats_x = outer_x, run_x = inner_x;
constexpr int threads_y = block_size_y, repeats_y = outer_y, run_y = inner_y;
constexpr int stage_depth = stage_k, run_k = inner_k, stages = buffers;
constexpr int a_lanes = a_vector, b_lanes = b_vector;

constexpr int threads = threads_x * threads_y;
constexpr int own_x = repeats_x * run_x, own_y = repeats_y * run_y;
constexpr int tile_x = threads_x * own_x, tile_y = threads_y * own_y;

template <int lanes> struct __align__(4 * lanes) Vector {
    float lane[lanes];
};

// Where a thread's element number i lies in the block's tile.
template <int count, int run> __device__ __forceinline__ int place(int thread, int i)
{
    return (i / run * count + thread) * run + i % run;
}

// A row's length is a multiple of the lanes, so a vector is wholly inside the matrix or outside.
template <int lanes, int height, int width>
__device__ __forceinline__ Vector<lanes> load(const float *__restrict__ matrix, int y, int x)
{
    Vector<lanes> loaded = {};
    if (y < height && x < width)
        loaded = *reinterpret_cast<const Vector<lanes> *>(matrix + y * width + x);
    return loaded;
}

extern "C" __global__ void __launch_bounds__(threads)
    gemm(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b)
{
#if transpose_a
    __shared__ __align__(16) float a_tile[stages][stage_depth][tile_y + padding];
#else
    __shared__ __align__(16) float a_tile[stages][tile_y][stage_depth + padding];
#endif
    __shared__ __align__(16) float b_tile[stages][stage_depth][tile_x];
    const int thread = threadIdx.y * threads_x + threadIdx.x;
    const int left = blockIdx.x * tile_x, top = blockIdx.y * tile_y;
    float sums[own_y][own_x] = {};

#pragma unroll 1
    for (int start = 0; start < depth; start += stage_depth) {
        const int stage = start / stage_depth % stages;
#pragma unroll 4
        for (int i = thread * a_lanes; i < tile_y * stage_depth; i += threads * a_lanes) {
            const int y = i / stage_depth, k = i % stage_depth;
            const Vector<a_lanes> loaded = load<a_lanes, rows, depth>(a, top + y, start + k);
#pragma unroll
            for (int v = 0; v < a_lanes; v++)
#if transpose_a
                a_tile[stage][k + v][y] = loaded.lane[v];
#else
                a_tile[stage][y][k + v] = loaded.lane[v];
#endif
        }
#pragma unroll 4
        for (int i = thread * b_lanes; i < stage_depth * tile_x; i += threads * b_lanes) {
            const int k = i / tile_x, x = i % tile_x;
            *reinterpret_cast<Vector<b_lanes> *>(&b_tile[stage][k][x]) =
                load<b_lanes, depth, columns>(b, start + k, left + x);
        }
        __syncthreads();

#pragma unroll 1
        for (int step = 0; step < stage_depth; step += run_k)
#pragma unroll
            for (int r = 0; r < run_k; r++)
#pragma unroll
                for (int i = 0; i < own_y; i++) {
                    const int k = step + r, y = place<threads_y, run_y>(threadIdx.y, i);
#if transpose_a
                    const float factor = a_tile[stage][k][y];
#else
                    const float factor = a_tile[stage][y][k];
#endif
#pragma unroll
                    for (int j = 0; j < own_x; j++)
                        sums[i][j] +=
                            factor * b_tile[stage][k][place<threads_x, run_x>(threadIdx.x, j)];
                }
#if buffers == 1
        __syncthreads();
#endif
    }

#pragma unroll
    for (int i = 0; i < own_y; i++)
#pragma unroll
        for (int j = 0; j < own_x; j++) {
            const int y = top + place<threads_y, run_y>(threadIdx.y, i);
            const int x = left + place<threads_x, run_x>(threadIdx.x, j);
            if (y < rows && x < columns)
                c[y * columns + x] = sums[i][j];
        }
}
