// NCHW convolution with stride 1 and zero padding that keeps the size, then bias and ReLU.
//
// Filters, rows and columns are each split four ways: blocks, a thread's repeats across its block's
// tile, threads, and a thread's adjacent elements. Channels are split three ways: stages, steps
// within a stage, and an unrolled run.

constexpr int channels = CHANNELS, height = HEIGHT, width = WIDTH;
constexpr int filters = FILTERS, window = WINDOW, taps = window * window;

constexpr int threads_x = block_size_x, repeats_x = outer_x, run_x = inner_x;
constexpr int threads_y = block_size_y, repeats_y = outer_y, run_y = inner_y;
constexpr int threads_f = block_size_z, repeats_f = outer_f, run_f = inner_f;
constexpr int stage_channels = stage_c, run_c = inner_c;

constexpr int threads = threads_x * threads_y * threads_f;
constexpr int own_x = repeats_x * run_x, own_y = repeats_y * run_y, own_f = repeats_f * run_f;
constexpr int tile_x = threads_x * own_x, tile_y = threads_y * own_y, tile_f = threads_f * own_f;
constexpr int filter_tiles = (filters + tile_f - 1) / tile_f;

// Where a thread's element number i lies in the block's tile.
template <int count, int run> __device__ __forceinline__ int place(int thread, int i)
{
    return (i / run * count + thread) * run + i % run;
}

// Rows and columns count from the corner of the padded image.
__device__ __forceinline__ float padded(const float *__restrict__ image, int c, int y, int x)
{
    const int row = y - window / 2, column = x - window / 2;
    const bool inside = row >= 0 && row < height && column >= 0 && column < width;
    return inside ? image[(c * height + row) * width + column] : 0.0f;
}

// A tile that overhangs the last filter repeats it, and stores nothing there.
__device__ __forceinline__ const float *filter_at(const float *weights, int f, int c)
{
    return weights + (min(f, filters - 1) * channels + c) * taps;
}

#if weight_vector
constexpr int lanes = weight_vector;

struct __align__(4 * lanes) Vector {
    float lane[lanes];
};
#endif

extern "C" __global__ void __launch_bounds__(threads)
    conv2d(float *__restrict__ output, const float *__restrict__ input,
           const float *__restrict__ weights, const float *__restrict__ bias)
{
    const int left = blockIdx.x * tile_x, top = blockIdx.y * tile_y;
    const int first_f = blockIdx.z % filter_tiles * tile_f, n = blockIdx.z / filter_tiles;
    const float *image = input + n * channels * height * width;
#if stage_input || weight_vector
    const int thread = (threadIdx.z * threads_y + threadIdx.y) * threads_x + threadIdx.x;
#endif
#if stage_input
    constexpr int patch_x = tile_x + window - 1, patch_y = tile_y + window - 1;
    __shared__ float patch[stage_channels][patch_y][patch_x];
#endif
#if weight_vector && transpose_weights
    __shared__ __align__(16) float staged[stage_channels * taps][tile_f];
#elif weight_vector
    __shared__ __align__(16) float staged[tile_f][stage_channels * taps];
#endif
    float sums[own_f][own_y][own_x] = {};

#pragma unroll 1
    for (int stage = 0; stage < channels; stage += stage_channels) {
#if stage_input
#pragma unroll 4
        for (int i = thread; i < stage_channels * patch_y * patch_x; i += threads) {
            const int x = i % patch_x, y = i / patch_x % patch_y, c = i / (patch_x * patch_y);
            patch[c][y][x] = padded(image, stage + c, top + y, left + x);
        }
#endif
#if weight_vector
#pragma unroll 4
        for (int i = thread * lanes; i < tile_f * stage_channels * taps; i += threads * lanes) {
            const int tap = i % (stage_channels * taps), f = i / (stage_channels * taps);
            const Vector loaded =
                *reinterpret_cast<const Vector *>(filter_at(weights, first_f + f, stage) + tap);
#if transpose_weights
#pragma unroll
            for (int v = 0; v < lanes; v++)
                staged[tap + v][f] = loaded.lane[v];
#else
            *reinterpret_cast<Vector *>(&staged[f][tap]) = loaded;
#endif
        }
#endif
#if stage_input || weight_vector
        __syncthreads();
#endif

#pragma unroll 1
        for (int step = 0; step < stage_channels; step += run_c) {
#if unroll_window
#pragma unroll
#else
#pragma unroll 1
#endif
            for (int tap = 0; tap < taps; tap++) {
#pragma unroll
                for (int r = 0; r < run_c; r++) {
                    const int c = step + r;
                    float pixels[own_y][own_x];
#pragma unroll
                    for (int i = 0; i < own_y; i++)
#pragma unroll
                        for (int j = 0; j < own_x; j++) {
                            const int y = place<threads_y, run_y>(threadIdx.y, i) + tap / window;
                            const int x = place<threads_x, run_x>(threadIdx.x, j) + tap % window;
#if stage_input
                            pixels[i][j] = patch[c][y][x];
#else
                            pixels[i][j] = padded(image, stage + c, top + y, left + x);
#endif
                        }
#pragma unroll
                    for (int k = 0; k < own_f; k++) {
                        const int f = place<threads_f, run_f>(threadIdx.z, k);
#if weight_vector && transpose_weights
                        const float weight = staged[c * taps + tap][f];
#elif weight_vector
                        const float weight = staged[f][c * taps + tap];
#else
                        const float weight = filter_at(weights, first_f + f, stage + c)[tap];
#endif
#pragma unroll
                        for (int i = 0; i < own_y; i++)
#pragma unroll
                            for (int j = 0; j < own_x; j++)
                                sums[k][i][j] += pixels[i][j] * weight;
                    }
                }
            }
        }
#if stage_input || weight_vector
        __syncthreads();
#endif
    }

#pragma unroll
    for (int k = 0; k < own_f; k++)
#pragma unroll
        for (int i = 0; i < own_y; i++)
#pragma unroll
            for (int j = 0; j < own_x; j++) {
                const int f = first_f + place<threads_f, run_f>(threadIdx.z, k);
                const int y = top + place<threads_y, run_y>(threadIdx.y, i);
                const int x = left + place<threads_x, run_x>(threadIdx.x, j);
                if (f < filters && y < height && x < width)
                    output[((n * filters + f) * height + y) * width + x] =
                        fmaxf(sums[k][i][j] + bias[f], 0.0f);
            }
}
