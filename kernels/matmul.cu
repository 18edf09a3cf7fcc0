// c = a b for row-major n x n matrices. A block stages slices of a and b that are tile_k deep in
// shared memory, and each thread keeps tile_y x tile_x sums in registers.

constexpr int threads = block_size_x * block_size_y;
constexpr int rows = block_size_y * tile_y, columns = block_size_x * tile_x;

extern "C" __global__ void matmul(float *__restrict__ c, const float *__restrict__ a,
                                  const float *__restrict__ b, int n)
{
    __shared__ float a_slice[rows][tile_k], b_slice[tile_k][columns];
    const int thread = threadIdx.y * block_size_x + threadIdx.x;
    const int top = blockIdx.y * rows, left = blockIdx.x * columns;
    float sums[tile_y][tile_x] = {};

    for (int start = 0; start < n; start += tile_k) {
        for (int i = thread; i < rows * tile_k; i += threads) {
            const int y = i / tile_k, k = i % tile_k;
            a_slice[y][k] = top + y < n && start + k < n ? a[(top + y) * n + start + k] : 0.0f;
        }
        for (int i = thread; i < tile_k * columns; i += threads) {
            const int k = i / columns, x = i % columns;
            b_slice[k][x] = start + k < n && left + x < n ? b[(start + k) * n + left + x] : 0.0f;
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < tile_k; k++)
#pragma unroll
            for (int y = 0; y < tile_y; y++)
#pragma unroll
                for (int x = 0; x < tile_x; x++)
                    sums[y][x] += a_slice[threadIdx.y + y * block_size_y][k] *
                                  b_slice[k][threadIdx.x + x * block_size_x];
        __syncthreads();
    }

#pragma unroll
    for (int y = 0; y < tile_y; y++)
#pragma unroll
        for (int x = 0; x < tile_x; x++) {
            const int row = top + threadIdx.y + y * block_size_y;
            const int column = left + threadIdx.x + x * block_size_x;
            if (row < n && column < n)
                c[row * n + column] = sums[y][x];
        }
}
