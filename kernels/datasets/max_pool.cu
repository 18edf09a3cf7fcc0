// Max pooling without padding, over every plane of an NCHW tensor.
//
// Rows and columns are each split four ways: blocks, a thread's repeats across its block's tile,
// threads, and a thread's adjacent elements. Planes are split into blocks, repeats and threads.

constexpr int planes = PLANES, height = HEIGHT, width = WIDTH, window = WINDOW, stride = STRIDE;
constexpr int rows = (height - window) / stride + 1, columns = (width - window) / stride + 1;

constexpr int threads_x = block_size_x, repeats_x = outer_x, run_x = inner_x;
constexpr int threads_y = block_size_y, repeats_y = outer_y, run_y = inner_y;
constexpr int threads_p = block_size_z, repeats_p = outer_p;

constexpr int threads = threads_x * threads_y * threads_p;
constexpr int own_x = repeats_x * run_x, own_y = repeats_y * run_y;
constexpr int tile_x = threads_x * own_x, tile_y = threads_y * own_y;
constexpr int tile_p = threads_p * repeats_p;

// Where a thread's element number i lies in the block's tile.
template <int count, int run> __device__ __forceinline__ int place(int thread, int i)
{
    return (i / run * count + thread) * run + i % run;
}

#if stage_vector
constexpr int lanes = stage_vector;

struct __align__(4 * lanes) Vector {
    float lane[lanes];
};
#endif

extern "C" __global__ void __launch_bounds__(threads)
    max_pool(float *__restrict__ output, const float *__restrict__ input)
{
    const int left = blockIdx.x * tile_x, top = blockIdx.y * tile_y, front = blockIdx.z * tile_p;
#if stage_vector
    // The rows that a tile needs from one plane are one span of memory. It is loaded from the
    // aligned address at or before its start.
    constexpr int span = ((tile_y - 1) * stride + window) * width;
    constexpr int vectors = (span + 2 * (lanes - 1)) / lanes;
    __shared__ __align__(16) float staged[tile_p][vectors * lanes];
    const int thread = (threadIdx.z * threads_y + threadIdx.y) * threads_x + threadIdx.x;
#pragma unroll 4
    for (int i = thread; i < tile_p * vectors; i += threads) {
        const int p = i / vectors, v = i % vectors;
        const int from = ((front + p) * height + top * stride) * width / lanes + v;
        if (from < planes * height * width / lanes)
            reinterpret_cast<Vector *>(staged[p])[v] =
                reinterpret_cast<const Vector *>(input)[from];
    }
    __syncthreads();
#endif

#if unroll_planes
#pragma unroll
#else
#pragma unroll 1
#endif
    for (int k = 0; k < repeats_p; k++) {
        const int p = k * threads_p + threadIdx.z;
        if (front + p >= planes)
            return;
        const int start = ((front + p) * height + top * stride) * width;
#if stage_vector
        const float *source = staged[p] + start % lanes;
#else
        const float *source = input + start;
#endif
#pragma unroll
        for (int i = 0; i < own_y; i++)
#pragma unroll
            for (int j = 0; j < own_x; j++) {
                const int y = place<threads_y, run_y>(threadIdx.y, i);
                const int x = left + place<threads_x, run_x>(threadIdx.x, j);
                if (top + y >= rows || x >= columns)
                    continue;
                const float *corner = source + (y * width + x) * stride;
                float most = corner[0];
#if unroll_window
#pragma unroll
#else
#pragma unroll 1
#endif
                for (int tap = 1; tap < window * window; tap++)
                    most = fmaxf(most, corner[tap / window * width + tap % window]);
                output[((front + p) * rows + top + y) * columns + x] = most;
            }
    }
}
