extern "C" __global__ void subtract_naive(float *difference, const float *a, const float *b, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        difference[i] = a[i] - b[i];
}

extern "C" __global__ void sum_squares_naive(double *total, const float *difference, int n)
{
    double sum = 0.0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += pow(double(difference[i]), 2.0);
    atomicAdd(total, sum);
}

extern "C" __global__ void fused_naive(double *total, const float *a, const float *b, int n)
{
    double sum = 0.0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += pow(double(a[i]) - b[i], 2.0);
    atomicAdd(total, sum);
}
