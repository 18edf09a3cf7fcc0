// The squared distance between two vectors: by `subtract` and then `sum_squares`, or by `fused`.
// Every kernel strides over the vectors with whatever grid it is given.

#define FOR_EACH(i, n)                                                                             \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

// One atomic addition for each warp.
__device__ void add_to(double *total, double sum)
{
    for (int half = 16; half > 0; half /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, half);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

extern "C" __global__ void subtract(float *difference, const float *a, const float *b, int n)
{
    FOR_EACH(i, n)
        difference[i] = a[i] - b[i];
}

extern "C" __global__ void sum_squares(double *total, const float *difference, int n)
{
    float sum = 0.0f;
    FOR_EACH(i, n)
        sum += difference[i] * difference[i];
    add_to(total, sum);
}

extern "C" __global__ void fused(double *total, const float *a, const float *b, int n)
{
    float sum = 0.0f;
    FOR_EACH(i, n)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    add_to(total, sum);
}
