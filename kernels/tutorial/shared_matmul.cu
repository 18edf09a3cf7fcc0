// c = a b for row-major n x n matrices, one element for each thread. The block must be square,
// because each thread loads one element of a's tile and one of b's.

extern "C" __global__ void shared_matmul(float *c, const float *a, const float *b, int n)
{
    __shared__ float a_tile[block_size_y][block_size_x], b_tile[block_size_y][block_size_x];
    const int x = threadIdx.x, y = threadIdx.y;
    const int column = blockIdx.x * block_size_x + x, row = blockIdx.y * block_size_y + y;
    float sum = 0.0f;
    for (int start = 0; start < n; start += block_size_x) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        b_tile[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0.0f;
        __syncthreads();
        for (int k = 0; k < block_size_x; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < n && column < n)
        c[row * n + column] = sum;
}
