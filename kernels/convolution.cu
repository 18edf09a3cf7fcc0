// Slides a FILTER x FILTER window over an image. The output is WIDTH x HEIGHT, and the input has
// FILTER - 1 more rows and columns. A thread's tile_y rows are adjacent, so they share loads.

constexpr int border = FILTER - 1;
constexpr int rows = block_size_y * tile_y, columns = block_size_x * tile_x;

__constant__ float filter[FILTER][FILTER];

// Past the edge this gives a pixel that no output uses.
__device__ inline float pixel(const float *__restrict__ input, int y, int x)
{
    return input[min(y, HEIGHT + border - 1) * (WIDTH + border) + min(x, WIDTH + border - 1)];
}

extern "C" __global__ void __launch_bounds__(block_size_x * block_size_y)
    convolution(float *__restrict__ output, const float *__restrict__ input)
{
    const int top = blockIdx.y * rows, left = blockIdx.x * columns;
#if use_shared
    __shared__ float patch[rows + border][columns + border];
    for (int y = threadIdx.y; y < rows + border; y += block_size_y)
        for (int x = threadIdx.x; x < columns + border; x += block_size_x)
            patch[y][x] = pixel(input, top + y, left + x);
    __syncthreads();
#endif

#pragma unroll 1
    for (int x = threadIdx.x; x < columns; x += block_size_x) {
        const int y = threadIdx.y * tile_y;
        float sums[tile_y] = {};
#pragma unroll
        for (int i = 0; i < tile_y + border; i++)
#pragma unroll
            for (int j = 0; j < FILTER; j++) {
#if use_shared
                const float value = patch[y + i][x + j];
#else
                const float value = pixel(input, top + y + i, left + x + j);
#endif
#pragma unroll
                for (int t = 0; t < tile_y; t++)
                    if (i - t >= 0 && i - t < FILTER)
                        sums[t] += value * filter[i - t][j];
            }
#pragma unroll
        for (int t = 0; t < tile_y; t++)
            if (top + y + t < HEIGHT && left + x < WIDTH)
                output[(top + y + t) * WIDTH + left + x] = sums[t];
    }
}
