extern "C" __global__ void gemm_naive(float *c, const float *a, const float *b)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= ROWS * COLUMNS)
        return;
    float sum = 0.0f;
    for (int k = 0; k < DEPTH; k++)
        sum += a[i / COLUMNS * DEPTH + k] * b[k * COLUMNS + i % COLUMNS];
    c[i] = sum;
}
