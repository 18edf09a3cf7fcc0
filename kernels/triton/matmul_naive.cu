#include <cuda_fp16.h>

// One thread for each element of c.
__global__ void matmul_naive(half *c, const half *a, const half *b, int m, int n, int k)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || column >= n)
        return;
    float sum = 0;
    for (int j = 0; j < k; j++)
        sum += __half2float(a[row * k + j]) * __half2float(b[j * n + column]);
    c[row * n + column] = __float2half(sum);
}
